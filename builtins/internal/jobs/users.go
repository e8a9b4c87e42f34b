package jobs

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func userBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "login", Params: "userId, password", Traits: interp.Effect, Fn: login, Doc: "Set the session's user. Only a server checks the password.",
			Returns: types.NullResult},
		{Name: "logout", Params: "[userId], [sessionOnly=true]", Traits: interp.Effect, Fn: logout, Doc: "Make the session's user guest again.",
			Returns: types.NullResult},
		{Name: "isLoggedIn", Params: "userId", Traits: interp.Effect, Doc: "Whether this session is logged in as a user.",
			Returns: types.ScalarResult(value.Bool),
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.NewBool(c.Text(0) != interp.Guest && c.Text(0) == c.Session.Identity().User), nil
			}},
		{Name: "getCurrentSessionAndUser", Traits: interp.Effect, Doc: "The session's id, its user, and its client's address and port.",
			Returns: types.VectorResult(value.Any),
			Fn: func(c *interp.Call) (value.Value, error) {
				identity := c.Session.Identity()
				return value.Tuple(value.NewLong(identity.ID), value.NewString(identity.User), value.NewString(identity.IP), value.NewInt(identity.Port)).Value(), nil
			}},
	}
}

func setUser(s *interp.Session, user string) {
	identity := s.Identity()
	identity.User = user
	s.SetIdentity(identity)
}

func login(c *interp.Call) (value.Value, error) {
	user, password := c.Text(0), c.Text(1)
	if user == "" {
		return value.Null(), c.BadArg(0, "a user name")
	}
	if authenticate := c.Session.Host.Authenticator(); authenticate != nil {
		c.Abort(authenticate(user, password))
	}
	setUser(c.Session, user)
	return value.Null(), nil
}

func logout(c *interp.Call) (value.Value, error) {
	currentUser := c.Session.Identity().User
	if user := c.TextOr(0, currentUser); user != currentUser {
		return value.Null(), fmt.Errorf("a session can log out only its own user, %s, not %s", currentUser, user)
	}
	if !c.BoolOr(1, true) && c.Session.Host.Authenticator() != nil {
		c.RejectUnsupported(1)
	}
	setUser(c.Session, interp.Guest)
	return value.Null(), nil
}
