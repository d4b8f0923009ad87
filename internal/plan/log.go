package plan

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Diagnostic is one of the engine's errors or warnings, redacted and without its source snippet.
type Diagnostic struct {
	Summary string `json:"summary"`
	Detail  string `json:"detail,omitempty"`
	Address string `json:"address,omitempty"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
}

const (
	maxSummary  = 1 << 10
	maxDetail   = 16 << 10
	maxWarnings = 20
	// maxErrors bounds the errors that are kept. An apply keeps one more for each change.
	maxErrors = 1000
	// maxText bounds the lines of a log that are not JSON.
	maxText = 1 << 20
)

// event is a line of the engine's -json output.
type event struct {
	Type    string `json:"type"`
	Level   string `json:"@level"`
	Message string `json:"@message"`
	Hook    struct {
		Resource struct {
			Address string `json:"addr"`
		} `json:"resource"`
		Action string `json:"action"`
		ID     string `json:"id_value"`
	} `json:"hook"`
	Changes struct {
		Operation string `json:"operation"`
	} `json:"changes"`
	Diagnostic struct {
		Severity tfjson.DiagnosticSeverity `json:"severity"`
		Summary  string                    `json:"summary"`
		Detail   string                    `json:"detail"`
		Address  string                    `json:"address"`
		Range    tfjson.Range              `json:"range"`
	} `json:"diagnostic"`
}

// ReadDiagnostics returns the errors in the -json log of any engine command, without duplicates. If the log has no
// error events, it reports the log's other text, such as the output of init or of a crash. So call it only for a
// command that failed.
func ReadDiagnostics(log io.Reader, r *redact.Redactor) []Diagnostic {
	failures := failureLog{secrets: r, limit: maxErrors}
	lines := lineWriter{handle: func(line []byte) {
		if e, ok := parseEvent(line); ok {
			failures.addEvent(e)
		} else if isProse(line) {
			failures.addProse(line)
		}
	}}
	_, err := io.Copy(&lines, log)
	lines.flush()
	if err != nil {
		failures.addReadError(err)
	}
	return failures.diagnostics()
}

// failureLog collects what a log says about why a command failed.
type failureLog struct {
	secrets *redact.Redactor
	// errors has each error once, up to limit.
	errors []Diagnostic
	limit  int
	// prose is the start of the text that is not JSON, not yet redacted.
	prose []byte
}

func (f *failureLog) addEvent(e event) {
	if len(f.errors) >= f.limit {
		return
	}
	if d, ok := e.asError(f.secrets); ok && !slices.Contains(f.errors, d) {
		f.errors = append(f.errors, d)
	}
}

func (f *failureLog) addProse(line []byte) {
	if len(f.prose) < maxText {
		f.prose = append(f.prose, line...)
	}
}

func (f *failureLog) addReadError(err error) {
	f.errors = append(f.errors, Diagnostic{
		Summary: "The engine's log could not be read to its end",
		Detail:  f.secrets.String(err.Error()),
	})
}

// diagnostics returns the errors or, if there are none, what the prose says.
func (f *failureLog) diagnostics() []Diagnostic {
	if len(f.errors) > 0 {
		return f.errors
	}
	return proseDiagnostics(string(f.prose), f.secrets)
}

var eventStart = []byte(`{"@level"`)

// isProse reports whether a line is plain text, and not a damaged event, whose source snippet must not be shown.
func isProse(line []byte) bool { return !bytes.Contains(line, eventStart) }

// parseEvent also finds an event behind a prefix, such as a wrapper's or a provider's stray output.
func parseEvent(line []byte) (event, bool) {
	var e event
	if json.Unmarshal(line[max(0, bytes.Index(line, eventStart)):], &e) != nil || e.Type == "" && e.Level == "" {
		return event{}, false
	}
	return e, true
}

func (e event) asError(r *redact.Redactor) (Diagnostic, bool) {
	d := e.Diagnostic
	if d.Severity == "" && e.Level == "error" {
		d.Severity, d.Summary = tfjson.DiagnosticSeverityError, e.Message
	}
	if d.Severity != tfjson.DiagnosticSeverityError {
		return Diagnostic{}, false
	}
	e.Diagnostic = d
	return e.redacted(r), true
}

// asWarning returns the event's warning. It skips deprecations, which every apply of the same code repeats.
func (e event) asWarning(r *redact.Redactor) (Diagnostic, bool) {
	d := e.Diagnostic
	if d.Severity != tfjson.DiagnosticSeverityWarning || strings.Contains(strings.ToLower(d.Summary), "deprecated") {
		return Diagnostic{}, false
	}
	return e.redacted(r), true
}

func (e event) redacted(r *redact.Redactor) Diagnostic {
	d := e.Diagnostic
	return Diagnostic{
		Summary: redactAndCut(d.Summary, r, maxSummary), Detail: redactAndCut(d.Detail, r, maxDetail),
		Address: hideKeys(d.Address, r), File: d.Range.Filename, Line: d.Range.Start.Line,
	}
}

// redactAndCut redacts a text and cuts it to limit bytes. It redacts first, because a cut secret would not be found.
func redactAndCut(s string, r *redact.Redactor, limit int) string {
	return markdown.Cut(strings.TrimSpace(RedactClean(s, r)), limit)
}
