// Package redact removes secrets from text. It finds known secrets in the forms in which programs print them, and
// other secrets by their format or by the name of their key.
//
// Pass it values and messages from other programs, never planwarden's finished sentences. If a secret is an
// everyday word, that word would be removed from the sentences too.
package redact

import (
	"cmp"
	"slices"
	"strings"
)

// Mask is the text that replaces a secret.
const Mask = "(sensitive)"

const (
	// minLength is the shortest secret that is searched for. Hiding every "1"
	// would garble the text, and the gaps would give the secret away.
	minLength = 3
	// A secret shorter than anywhereLength is hidden only as a whole word.
	anywhereLength = 6
)

// Redactor hides a fixed set of secrets. It is safe for concurrent use, and a
// nil Redactor hides only the secrets that it can recognize by their format or key.
type Redactor struct {
	parent *Redactor
	forms  map[string]bool
	// lengths indexes forms by their first bytes, so that the cost of a search
	// does not grow with the number of secrets.
	lengths map[string][]int
	// opens has the first byte of each form, to pass over most of a text without a lookup.
	opens [256]bool
	// spaced is set when a form has a space in it.
	spaced bool
}

// New returns a Redactor for secrets. It leaves out values that cannot be told
// from ordinary text: one or two bytes, booleans and numbers below 1000.
func New(secrets ...string) *Redactor {
	return (*Redactor)(nil).With(secrets...)
}

// With returns a Redactor that also hides more. It does not change r.
func (r *Redactor) With(more ...string) *Redactor {
	next := &Redactor{parent: r, forms: map[string]bool{}, lengths: map[string][]int{}}
	for _, secret := range more {
		for _, part := range parts(secret) {
			for _, form := range encodings(part) {
				next.add(form)
			}
		}
	}
	return next
}

func (r *Redactor) add(form string) {
	if len(form) < minLength {
		return
	}
	r.forms[form] = true
	r.spaced = r.spaced || strings.Contains(form, " ")
	r.opens[form[0]] = true
	if start := form[:minLength]; !slices.Contains(r.lengths[start], len(form)) {
		r.lengths[start] = append(r.lengths[start], len(form))
	}
}

// HidesAlike reports whether the same secrets are hidden in both texts. It detects a changed secret, which the
// redacted texts do not show.
func (r *Redactor) HidesAlike(a, b string) bool {
	sameSecret := func(x, y span) bool { return a[x.start:x.end] == b[y.start:y.end] }
	return slices.EqualFunc(r.spans(a), r.spans(b), sameSecret)
}

func (r *Redactor) spans(s string) []span { return r.spansWithin(s, maxLayers) }

// spansWithin finds the secrets in s, and decodes up to this many layers of base64 to do so.
func (r *Redactor) spansWithin(s string, layers int) []span {
	spans := append(plainSecrets(s), r.encodedSecrets(s, layers)...)
	for ; r != nil; r = r.parent {
		spans = append(append(spans, r.find(s)...), r.foldedSecrets(s)...)
	}
	return spans
}

// String returns s with Mask in place of each secret.
func (r *Redactor) String(s string) string {
	spans := r.spans(s)
	if len(spans) == 0 {
		return s
	}
	// Masks already there merge with what overlaps them, so a second pass changes nothing.
	for _, at := range maskPattern.FindAllStringIndex(s, -1) {
		spans = append(spans, span{at[0], at[1]})
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i, sp := range spans {
		if i == 0 || sp.start > done {
			out.WriteString(s[done:sp.start])
			out.WriteString(Mask)
		}
		done = max(done, sp.end)
	}
	out.WriteString(s[done:])
	return out.String()
}

type span struct{ start, end int }

func (r *Redactor) find(s string) []span {
	var spans []span
	for i := 0; i+minLength <= len(s); i++ {
		if !r.opens[s[i]] {
			continue
		}
		for _, n := range r.lengths[s[i:i+minLength]] {
			end := i + n
			if end <= len(s) && r.forms[s[i:end]] && (n >= anywhereLength || wordEdge(s, i) && wordEdge(s, end)) {
				spans = append(spans, span{i, end})
			}
		}
	}
	return spans
}

// wordEdge reports whether a word may begin or end before s[i].
func wordEdge(s string, i int) bool {
	if i == 0 || i == len(s) || !alphanumeric(s[i-1]) || !alphanumeric(s[i]) {
		return true
	}
	afterEscape := i >= 2 && s[i-2] == '\\' || i >= 3 && s[i-3] == '%'
	return afterEscape
}

func alphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}
