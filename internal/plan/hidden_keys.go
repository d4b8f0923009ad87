package plan

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// An instance key that holds a secret is shown as an alias, such as vm["hidden-1a2b3c"].
// The alias is the same in every plan, so that a command can name the instance by it.

var (
	textKey  = regexp.MustCompile(`\["(?:\\.|[^"\\])*"\]`)
	aliasKey = regexp.MustCompile(`\["hidden-[0-9a-f]{6}"\]`)
)

// aliasRounds makes it slow to test guesses of a secret against its alias.
const aliasRounds = 50_000

// alias returns the alias of an instance key. Both include the brackets.
func alias(key string) string {
	// Key fails only for a length or a hash that FIPS mode forbids.
	sum, _ := pbkdf2.Key(sha256.New, key, []byte("planwarden instance key"), aliasRounds, sha256.Size)
	return fmt.Sprintf(`["hidden-%.3x"]`, sum)
}

// hideKeys gives an alias to each key of an address that holds a secret.
func hideKeys(address string, r *redact.Redactor) string {
	return textKey.ReplaceAllStringFunc(address, func(key string) string {
		text, err := strconv.Unquote(key[1 : len(key)-1])
		if err != nil {
			text = key
		}
		if r.String(text) == text || aliasKey.MatchString(key) {
			return key
		}
		return alias(key)
	})
}

// HasHiddenKey reports whether an address has an alias in it, which the engine does not know.
func HasHiddenKey(address string) bool { return aliasKey.MatchString(address) }

// SameAddress reports whether the address shown, which may contain aliases, stands for the engine's address actual.
func SameAddress(shown, actual string) bool {
	if shown == actual || !HasHiddenKey(shown) {
		return shown == actual
	}
	if textKey.ReplaceAllString(shown, "[]") != textKey.ReplaceAllString(actual, "[]") {
		return false
	}
	keys := textKey.FindAllString(actual, -1)
	for i, key := range textKey.FindAllString(shown, -1) {
		if key != keys[i] && (!aliasKey.MatchString(key) || key != alias(keys[i])) {
			return false
		}
	}
	return true
}

// HideKeys returns an address as the plan would show it.
func (p *Plan) HideKeys(address string) string { return hideKeys(address, p.redactor) }

// Resolve returns the real address for an address with aliases. The result holds a secret: pass it only to the
// engine. An address without aliases, or that matches nothing in the plan, is returned unchanged.
func (p *Plan) Resolve(shown string) string {
	for _, r := range p.Resources {
		if within(shown, r.Address) {
			keys := textKey.FindAllString(r.actual, -1)
			return textKey.ReplaceAllStringFunc(shown, func(string) (key string) {
				key, keys = keys[0], keys[1:]
				return key
			})
		}
	}
	return shown
}

// hideKeys is the last step of reading a resource, so that patterns are matched against its real address.
func (r *Resource) hideKeys(redactor *redact.Redactor) {
	r.actual = r.Address
	r.Address = hideKeys(r.Address, redactor)
	r.Module = hideKeys(r.Module, redactor)
	r.MovedFrom = hideKeys(r.MovedFrom, redactor)
}
