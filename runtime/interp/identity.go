package interp

// Guest is the user of a session that has not logged in.
const Guest = "guest"

// Identity identifies a session and its user.
type Identity struct {
	// ID is unique among the sessions of one host.
	ID   int64
	User string
	// IP and Port are those of a server's client, and empty for an embedded session.
	IP   string
	Port int
}

// Identity returns the session's identity.
func (s *Session) Identity() Identity {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.identity
}

// SetIdentity replaces the session's identity.
func (s *Session) SetIdentity(identity Identity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.identity = identity
}
