package record

import "time"

// TokenExpiry is when a token of the configuration stops working.
type TokenExpiry struct {
	Forge string `json:"forge"`
	// Setting is the token's key, such as forges.gitlab.token or state_token.
	Setting string `json:"setting"`
	// Customer is the `match` of the entry under `repos` that has the token, or "".
	Customer string `json:"customer,omitempty"`
	// At is zero for a token that never expires.
	At time.Time `json:"at"`
}

// SameToken reports whether two expiries are about the same setting.
func (e TokenExpiry) SameToken(other TokenExpiry) bool {
	return e.Forge == other.Forge && e.Setting == other.Setting && e.Customer == other.Customer
}

// TokenExpiries returns the expiry of each token that has one, as of the last daily check.
func (tx *Tx) TokenExpiries() *[]TokenExpiry { return mutable[[]TokenExpiry](tx, tokenExpiriesKey) }
