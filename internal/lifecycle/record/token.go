package record

import "time"

// TokenExpiry is when a token of the configuration stops working.
type TokenExpiry struct {
	Forge string `json:"forge"`
	// Setting is the token's key, such as forges.gitlab.token or state_token.
	Setting string `json:"setting"`
	// Customer is the `match` of the entry under `repos` that has it, or "".
	Customer string `json:"customer,omitempty"`
	// At is zero for a token that never expires.
	At time.Time `json:"at"`
}

// SameToken reports whether two expiries are those of one setting.
func (e TokenExpiry) SameToken(other TokenExpiry) bool {
	return e.Forge == other.Forge && e.Setting == other.Setting && e.Customer == other.Customer
}

// TokenExpiries returns those of the tokens that expire, as of the last daily look.
func (tx *Tx) TokenExpiries() *[]TokenExpiry { return mutable[[]TokenExpiry](tx, tokenExpiriesKey) }
