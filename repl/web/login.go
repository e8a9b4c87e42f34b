package web

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/dosh-db/dosh/repl/server/auth"
)

const (
	// pageHeader identifies the page's own requests. A cookie is accepted only with it, because SameSite does not
	// distinguish ports, and a cross-origin page cannot add a header.
	pageHeader = "X-Dosh-Page"
	// loginIdleTimeout is how long a login lasts after its latest request.
	loginIdleTimeout = 12 * time.Hour
	maxLogins        = 1000
)

// loginStore holds the last use of each browser login, by the hash of its token.
type loginStore struct {
	mu       sync.Mutex
	lastUsed map[[sha256.Size]byte]time.Time
}

// addToken returns a new token. At maxLogins, it evicts the least recently used login.
func (s *loginStore) addToken(now time.Time) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastUsed == nil {
		s.lastUsed = map[[sha256.Size]byte]time.Time{}
	}
	if len(s.lastUsed) >= maxLogins {
		oldest := now
		for _, usedAt := range s.lastUsed {
			if usedAt.Before(oldest) {
				oldest = usedAt
			}
		}
		maps.DeleteFunc(s.lastUsed, func(_ [sha256.Size]byte, usedAt time.Time) bool { return !usedAt.After(oldest) })
	}
	token := rand.Text()
	s.lastUsed[sha256.Sum256([]byte(token))] = now
	return token
}

// renewToken reports whether token is logged in, and if so resets its idle timeout.
func (s *loginStore) renewToken(token string, now time.Time) bool {
	hash := sha256.Sum256([]byte(token))
	s.mu.Lock()
	defer s.mu.Unlock()
	usedAt, ok := s.lastUsed[hash]
	if ok = ok && now.Sub(usedAt) < loginIdleTimeout; ok {
		s.lastUsed[hash] = now
	}
	return ok
}

func (s *loginStore) removeToken(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.lastUsed, sha256.Sum256([]byte(token)))
}

// loadCookie returns the login cookie, with the request's token if it has one. Its name includes the port, so that two
// servers on one host have separate logins.
func (h *handler) loadCookie(r *http.Request) *http.Cookie {
	c := &http.Cookie{
		Name: "dosh" + (&url.URL{Host: r.Host}).Port(), Path: "/",
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: h.guard.TLS,
	}
	if sent, err := r.Cookie(c.Name); err == nil {
		c.Value = sent.Value
	}
	return c
}

func (h *handler) checkPassword(r *http.Request, user, password string) error {
	if err := h.guard.Login(r.RemoteAddr, user, password); err != nil {
		return newErrorResponse(auth.HTTPStatus(err), err)
	}
	return nil
}

func (h *handler) handleLogin(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r, maxLoginBodyBytes)
	if err != nil {
		return err
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return httpErrorf(http.StatusBadRequest, "the body must be a form with a user and a password")
	}
	if err := h.checkPassword(r, form.Get("user"), form.Get("password")); err != nil {
		return err
	}
	c := h.loadCookie(r)
	c.Value = h.logins.addToken(h.runtime.Host.Now())
	http.SetCookie(w, c)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (h *handler) handleLogout(w http.ResponseWriter, r *http.Request) error {
	c := h.loadCookie(r)
	h.logins.removeToken(c.Value)
	c.Value, c.MaxAge = "", -1
	http.SetCookie(w, c)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// servePrivate forwards a request that is authenticated by the page's cookie or by Basic authentication.
func (h *handler) servePrivate(w http.ResponseWriter, r *http.Request) (err error) {
	switch user, password, hasCredentials := r.BasicAuth(); {
	case r.Header.Get(pageHeader) != "":
		if !h.logins.renewToken(h.loadCookie(r).Value, h.runtime.Host.Now()) {
			return httpErrorf(http.StatusUnauthorized, "log in first") // no WWW-Authenticate, or the browser would show its own dialog
		}
	case hasCredentials:
		err = h.checkPassword(r, user, password)
	default:
		err = httpErrorf(http.StatusUnauthorized, "log in first: send the user %s and the server's password by Basic authentication", auth.User)
	}
	if err != nil {
		w.Header().Set("WWW-Authenticate", `Basic realm="dosh", charset="UTF-8"`)
		return err
	}
	h.private.ServeHTTP(w, r)
	return nil
}
