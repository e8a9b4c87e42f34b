// Package auth controls access to a server: its password, the rate limit on failed logins, and the Host and Origin
// checks of HTTP requests.
package auth

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// User is the only user.
const User = "admin"

// The errors of Login.
var (
	ErrWrongPassword = errors.New("the user name or password is incorrect")
	ErrTooManyLogins = errors.New("too many failed logins; try again in a minute")
)

// A client may fail maxFailures logins within failurePeriod of its first failure.
const (
	maxFailures   = 10
	failurePeriod = time.Minute
	// maxClients bounds the size of Guard.failures. Further clients share one entry.
	maxClients = 10_000
)

// Guard checks logins and requests. It is safe for concurrent use once its fields are set.
type Guard struct {
	Password *Password
	// Hosts are the allowed Host names, in addition to localhost and any IP address.
	Hosts []string
	// Origins are the other sites, such as https://example.com, whose pages may call the server.
	Origins []string
	// TLS is set if all connections are encrypted.
	TLS bool
	// Clock is time.Now if nil.
	Clock func() time.Time

	mu       sync.Mutex
	failures map[netip.Prefix]failureRecord
}

type failureRecord struct {
	count     int
	expiresAt time.Time
}

// Login checks the password of the client at remote, an address such as Request.RemoteAddr. A client that has reached
// maxFailures is rejected even with the correct password.
func (g *Guard) Login(remote, user, password string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	if g.Clock != nil {
		now = g.Clock()
	}
	key := g.computeClientKey(remote, now)
	record := g.failures[key]
	if !now.Before(record.expiresAt) {
		record = failureRecord{expiresAt: now.Add(failurePeriod)}
	}
	if record.count >= maxFailures {
		return ErrTooManyLogins
	}
	if g.Password.matches(password) && user == User {
		return nil // keep the count: a valid login must not reset the failures of another client with this key
	}
	if record.count++; g.failures == nil {
		g.failures = map[netip.Prefix]failureRecord{}
	}
	g.failures[key] = record
	return ErrWrongPassword
}

// computeClientKey returns the key under which the failures of remote are counted. One machine can own an entire IPv6
// /64, and owns all loopback addresses.
func (g *Guard) computeClientKey(remote string, now time.Time) netip.Prefix {
	address, _ := netip.ParseAddrPort(remote) // clients without an address share the zero key
	ip, bits := address.Addr().Unmap(), 32
	if ip.Is6() {
		bits = 64
	} else if ip.IsLoopback() {
		bits = 8
	}
	key, _ := ip.Prefix(bits)
	if _, known := g.failures[key]; !known && len(g.failures) >= maxClients {
		maps.DeleteFunc(g.failures, func(_ netip.Prefix, f failureRecord) bool { return !now.Before(f.expiresAt) })
		if len(g.failures) >= maxClients {
			return netip.Prefix{}
		}
	}
	return key
}

// CheckRequest rejects a request whose Host is not allowed, as after DNS rebinding, or whose Origin is another site.
func (g *Guard) CheckRequest(r *http.Request) error {
	name := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(name); err != nil && !strings.EqualFold(name, "localhost") && !containsFold(g.Hosts, name) {
		return fmt.Errorf("host %q is not allowed; to allow it, start the server with --allow-host", name)
	}
	origin := r.Header.Get("Origin")
	// A reverse proxy may terminate TLS for a server without it.
	sameOrigin := strings.EqualFold(origin, "https://"+r.Host) || !g.TLS && strings.EqualFold(origin, "http://"+r.Host)
	if origin != "" && !sameOrigin && !containsFold(g.Origins, origin) {
		return fmt.Errorf("origin %q is not allowed; to allow it, start the server with --allow-origin", origin)
	}
	return nil
}

func containsFold(list []string, s string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, s) })
}

// HTTPStatus returns the HTTP status for an error of Login.
func HTTPStatus(err error) int {
	if errors.Is(err, ErrTooManyLogins) {
		return http.StatusTooManyRequests
	}
	return http.StatusUnauthorized
}

// CheckScriptLogin is Login for the credentials that a script passes to login, which have no client address.
func (g *Guard) CheckScriptLogin(user, password string) error { return g.Login("", user, password) }
