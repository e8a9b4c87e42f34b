package server

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

var errLoginRequired = errors.New("log in first: this server requires authentication")

// protocolVersion is the DolphinDB version reported before login. Clients use it to select the subscription protocol.
const protocolVersion = "3.00.0"

// login sets the session's user if password is correct.
func (c *conn) login(user, password string) error {
	if err := c.server.Guard.Login(c.clientAddr.String(), user, password); err != nil {
		return err
	}
	identity := c.session.State().Identity()
	identity.User = user
	c.session.State().SetIdentity(identity)
	c.syncLoginState()
	return nil
}

// syncLoginState updates the connection after a login or a logout.
func (c *conn) syncLoginState() {
	loggedIn := c.session.State().Identity().User != interp.Guest
	switch wasLoggedIn := c.loggedIn.Swap(loggedIn); {
	case loggedIn && !wasLoggedIn:
		c.loginTimer.Stop()
		select {
		case c.loginSignal <- struct{}{}:
		default:
		}
	case wasLoggedIn && !loggedIn:
		c.subscriptions.stopAll()
		c.loginTimer.Reset(c.server.LoginTimeout)
	}
}

// handleConnect handles a connect request. Its text is empty, or has the lines "login", a user, a password and,
// optionally, whether those are encrypted.
func (c *conn) handleConnect(text string) error {
	lines := strings.Split(text, "\n")
	switch {
	case text == "":
		return nil
	case lines[0] != "login" || len(lines) < 3:
		return errors.New("connect must be followed by nothing, or by login, a user and a password")
	case len(lines) > 3 && lines[3] == "true":
		return c.loginEncrypted(lines[1], lines[2])
	default:
		return c.login(lines[1], lines[2])
	}
}

// handleHandshake handles the functions that clients call before login. None runs a script.
func (c *conn) handleHandshake(function string, args []value.Value) (x value.Value, handled bool, err error) {
	switch {
	case function == "login" && len(args) == 3 && args[2].Long() == 1:
		return value.NewBool(true), true, c.loginEncrypted(args[0].Text(), args[1].Text())
	case function == "login" && (len(args) == 2 || len(args) == 3):
		return value.NewBool(true), true, c.login(args[0].Text(), args[1].Text())
	case function == "getDynamicPublicKey":
		x, err = c.encodePublicKey()
		return x, true, err
	case function == "scramClientFirst":
		// Clients match this text, and then fall back to the plain login.
		return x, true, errors.New("Can't recognize function name scramClientFirst") //nolint:staticcheck // as above
	case function == "isNodeInitialized":
		return value.NewBool(true), true, nil
	case function == "version" && !c.loggedIn.Load():
		return value.NewString(protocolVersion), true, nil
	}
	return x, false, nil
}

// parseLeadingLogin returns the credentials if the first statement calls login with two string literals.
func parseLeadingLogin(stmts []lang.Stmt) (user, password string, ok bool) {
	if len(stmts) == 0 {
		return "", "", false
	}
	var call *lang.Call
	if first, isExpr := stmts[0].(*lang.ExprStmt); isExpr {
		call, _ = first.X.(*lang.Call)
	}
	if call == nil || len(call.Args) != 2 {
		return "", "", false
	}
	if fn, isName := call.Fn.(*lang.Ident); !isName || fn.Name != "login" {
		return "", "", false
	}
	arguments := map[string]string{}
	for i, parameter := range []string{"userId", "password"} {
		if text, isText := call.Args[i].Value.(*lang.Literal); isText && (text.Kind == lang.StringLiteral || text.Kind == lang.CharLiteral) {
			arguments[cmp.Or(call.Args[i].Name, parameter)] = text.Text
		}
	}
	user, hasUser := arguments["userId"]
	password, hasPassword := arguments["password"]
	return user, password, hasUser && hasPassword
}

func newLoginKey() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) }

func (c *conn) encodePublicKey() (value.Value, error) {
	key, err := c.server.loginKey()
	if err != nil {
		return value.Null(), err
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	return value.NewString(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))), err
}

func (c *conn) loginEncrypted(user, password string) error {
	key, err := c.server.loginKey()
	if err != nil {
		return err
	}
	// A decryption failure counts as a wrong password, so that the response is not a padding oracle.
	decrypt := func(text string) string {
		ciphertext, _ := base64.StdEncoding.DecodeString(text)
		plaintext, _ := rsa.DecryptPKCS1v15(nil, key, ciphertext) //nolint:staticcheck // the clients use this padding
		return string(plaintext)
	}
	return c.login(decrypt(user), decrypt(password))
}
