package record

import "time"

// SignOutPrefix holds the dashboard sessions that were signed out, in the order in which they expire.
const SignOutPrefix = "sign-out/"

// Session names a dashboard session. The session itself is a cookie.
type Session struct {
	ID string `json:"id"`
	// Ends is when its cookie expires.
	Ends time.Time `json:"ends"`
}

func (s Session) key() string { return SignOutPrefix + sortable(s.Ends) + "-" + s.ID }

// SignOut records that a session's cookie is no longer valid.
func (tx *Tx) SignOut(s Session) { put(tx, s.key(), &s) }

// SignedOut reports whether SignOut was called for a session.
func (tx *Tx) SignedOut(s Session) bool { return immutable[Session](tx, s.key()) != nil }
