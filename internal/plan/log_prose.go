package plan

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

var (
	blockStart = regexp.MustCompile(`(?m)^(Error|Warning|panic|fatal error): `)
	frame      = regexp.MustCompile(`(?m)^[╷│╵] ?`)
	// engineWarning is a warning as engines print it: in a frame, or as a title and a paragraph.
	engineWarning = regexp.MustCompile(`(?m)^There are some problems with the CLI configuration:\n|` +
		`^╷\n│ Warning: .*\n(?:│.*\n)*╵$|^Warning: .*\n\n(?:.+\n?)+`)
	// In prose, the engine quotes numbered source lines and then the values that they use.
	snippet = regexp.MustCompile(`(?m)^ +(\d+:( |$)|[├│]).*\n?|^\d{4,}: .*\n?`)
	// origin opens the detail of an error that has a place in the source.
	origin = regexp.MustCompile(`^\s*(?:with (.+),\n\s*)?on (.+?) line (\d+)(?:, in .*)?:(?:\n|$)`)
)

// proseDiagnostics reads the engine's plain text output, and returns one diagnostic for each error. If the text has
// no error, it returns one diagnostic with the whole text, without the engine's warnings.
func proseDiagnostics(text string, r *redact.Redactor) (found []Diagnostic) {
	text = markdown.Clean(r.String(text))
	withoutWarnings := engineWarning.ReplaceAllString(text, "")
	text = unframed(text, r)
	// What comes before the first block is progress.
	starts := append(blockStart.FindAllStringIndex(text, -1), []int{len(text)})
	seen := map[Diagnostic]bool{}
	for i, start := range starts[:len(starts)-1] {
		block := text[start[0]:starts[i+1][0]]
		if d := proseDiagnostic(block); !strings.HasPrefix(block, "Warning") && !seen[d] {
			seen[d] = true
			d.Address = hideKeys(d.Address, r)
			found = append(found, d)
		}
	}
	if found != nil {
		return found
	}
	if rest := unframed(withoutWarnings, r); rest != "" {
		return []Diagnostic{proseDiagnostic(rest)}
	}
	return nil
}

// unframed removes the frames and the source snippets from the engine's text. It then redacts the text again,
// because the removal can join the parts of a secret.
func unframed(text string, r *redact.Redactor) string {
	return strings.TrimSpace(r.String(snippet.ReplaceAllString(frame.ReplaceAllString(text, ""), "")))
}

func proseDiagnostic(block string) Diagnostic {
	summary, detail, _ := strings.Cut(strings.TrimPrefix(block, "Error: "), "\n")
	d := Diagnostic{Summary: markdown.Cut(strings.TrimSpace(summary), maxSummary)}
	if m := origin.FindStringSubmatch(detail); m != nil {
		d.Address, d.File, detail = m[1], m[2], detail[len(m[0]):]
		d.Line, _ = strconv.Atoi(m[3]) // digits, by the pattern
	}
	d.Detail = markdown.Cut(strings.TrimSpace(detail), maxDetail)
	return d
}
