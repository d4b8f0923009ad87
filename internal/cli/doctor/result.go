package doctor

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Status is the outcome of a check.
type Status string

// The statuses. Only Failed makes the command fail.
const (
	OK      Status = "ok"
	Skipped Status = "skip"
	Warning Status = "warn"
	Failed  Status = "FAIL"
)

// Result is one line of a checklist.
type Result struct {
	Status Status
	// Subject is what was checked, such as "iTop" or "infra/prod".
	Subject string
	Text    string
	// Cause is the underlying error, which is printed after Text. It may hold secrets.
	Cause error
	// Remedy may have several lines. Those that are indented are printed as they are.
	Remedy string
}

// Subject names what is checked. Its methods make the results.
type Subject string

// OK says that something works.
func (s Subject) OK(format string, args ...any) Result {
	return Result{Status: OK, Subject: string(s), Text: fmt.Sprintf(format, args...)}
}

// Skip says what could not be checked, and how it could be.
func (s Subject) Skip(text, remedy string) Result {
	return Result{Status: Skipped, Subject: string(s), Text: text, Remedy: remedy}
}

// Warn says what works, but not as it should.
func (s Subject) Warn(text, remedy string) Result {
	return Result{Status: Warning, Subject: string(s), Text: text, Remedy: remedy}
}

// Fail says what does not work.
func (s Subject) Fail(text, remedy string) Result {
	return Result{Status: Failed, Subject: string(s), Text: text, Remedy: remedy}
}

// Because adds a cause.
func (r Result) Because(cause error) Result {
	r.Cause = cause
	return r
}

// Printer writes results, and counts them.
type Printer struct {
	Out      io.Writer
	Terminal report.Terminal
	// Secrets are hidden in causes.
	Secrets *redact.Redactor

	counts map[Status]int
}

const margin = "      "

var colours = map[Status]string{OK: "32", Skipped: "2", Warning: "33", Failed: "1;31"}

// Print writes each result, with its remedy below it.
func (p *Printer) Print(results ...Result) {
	if p.counts == nil {
		p.counts = map[Status]int{}
	}
	for _, r := range results {
		p.counts[r.Status]++
		label := fmt.Sprintf("%-*s", len(margin), r.Status)
		if p.Terminal.Colour {
			label = "\x1b[" + colours[r.Status] + "m" + label + "\x1b[0m"
		}
		text := r.Subject + ": " + r.Text
		if r.Cause != nil {
			text += ": " + p.Secrets.String(r.Cause.Error())
		}
		p.write(label + p.wrap(markdown.Line(text), margin))
		lead := margin + "→ "
		for line := range strings.Lines(markdown.Clean(r.Remedy)) {
			if line = strings.TrimSuffix(line, "\n"); !strings.HasPrefix(line, " ") {
				line = p.wrap(line, margin+"  ")
			}
			p.write(lead + line)
			lead = margin + "  "
		}
	}
}

// Say writes text that is not a result, and keeps the indent of each line.
func (p *Printer) Say(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		words := strings.TrimLeft(line, " ")
		indent := line[:len(line)-len(words)]
		p.write(indent + p.wrap(words, indent))
	}
}

func (p *Printer) write(line string) {
	_, _ = fmt.Fprintln(p.Out, line) // The exit code reports a failure too.
}

// Count returns how many results of a status were printed.
func (p *Printer) Count(status Status) int { return p.counts[status] }

// Tally sums up what was printed.
func (p *Printer) Tally() string {
	return fmt.Sprintf("%d failed, %d with a warning, %d skipped, %d ok",
		p.Count(Failed), p.Count(Warning), p.Count(Skipped), p.Count(OK))
}

// wrap breaks text that starts after indent at the terminal's width.
func (p *Printer) wrap(text, indent string) string {
	if p.Terminal.Width == 0 {
		return text
	}
	var out strings.Builder
	column := len(indent)
	for i, word := range strings.Fields(text) {
		width := utf8.RuneCountInString(word)
		if i > 0 && column+1+width > p.Terminal.Width {
			out.WriteString("\n" + indent)
			column = len(indent)
		} else if i > 0 {
			out.WriteByte(' ')
			column++
		}
		out.WriteString(word)
		column += width
	}
	return out.String()
}
