// Package explain gives the known errors of engines and Proxmox providers a plain cause and remedy. It is pure.
package explain

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Explanation says why something failed and what to do, as Markdown and as plain text.
type Explanation struct {
	Markdown string
	// Text is plain, and as untrusted as the error.
	Text string
	// TextWithCode is Text with code spans in place of quotes.
	TextWithCode string
}

// Error explains an error or a warning. It returns false for an unknown one, and does not guess.
func Error(d plan.Diagnostic) (Explanation, bool) {
	text := strings.TrimSpace(d.Summary + "\n" + d.Detail)
	if lock := readLock(text); lock.id != "" {
		return lock.explain(), true
	}
	// An engine's prose is wrapped at any space.
	text = strings.Join(strings.Fields(text), " ")
	for i, pattern := range patterns() {
		match := pattern.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		facts := facts{"address": cmp.Or(d.Address, "ADDRESS"), "$": "$"}
		for n, name := range pattern.SubexpNames() {
			facts[name] = cmp.Or(facts[name], match[n])
		}
		return known[i].fill(facts), true
	}
	return Explanation{}, false
}

var patterns = sync.OnceValue(func() (compiled []*regexp.Regexp) {
	for _, failure := range known {
		compiled = append(compiled, regexp.MustCompile(failure.pattern))
	}
	return compiled
})

// failure is a known error. Its cause and remedy put code between backticks, and
// may name ${address} and the pattern's groups. $$ is a dollar sign.
type failure struct{ pattern, cause, remedy string }

// facts are the values of the names in a cause or a remedy.
type facts map[string]string

// longestFact limits the length of a value that is copied from an error into an explanation.
const longestFact = 400

func (f failure) fill(facts facts) Explanation {
	fact := func(name string) string { return markdown.Cut(markdown.Line(facts[name]), longestFact) }
	write := func(template string, prose, code func(string) string) string {
		parts := strings.Split(template, "`")
		for i, part := range parts {
			if i%2 == 1 {
				parts[i] = code(os.Expand(part, fact))
			} else {
				parts[i] = os.Expand(part, func(name string) string { return prose(fact(name)) })
			}
		}
		return strings.Join(parts, "")
	}
	asIs := func(s string) string { return s }
	plain := "Cause: " + f.cause + "\nRemedy: " + f.remedy
	return Explanation{
		Markdown:     write("**Cause:** "+f.cause+"\n\n**Remedy:** "+f.remedy, markdown.Text, markdown.Code),
		Text:         write(plain, asIs, func(s string) string { return "“" + s + "”" }),
		TextWithCode: write(plain, asIs, markdown.Code),
	}
}
