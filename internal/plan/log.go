package plan

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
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

// ReadDiagnostics returns the errors in the -json log of any engine command,
// each once. When there are none, they are taken from the log's other text,
// such as that of init or a crash; so call it for a command that failed.
func ReadDiagnostics(log io.Reader, r *redact.Redactor) []Diagnostic {
	errs, text := scanLog(log, r, func(event) {})
	if len(errs) == 0 {
		return text
	}
	return errs
}

// scanLog passes each event to handle. It returns the errors, and what the text
// that is not JSON says.
func scanLog(log io.Reader, r *redact.Redactor, handle func(event)) (errs, text []Diagnostic) {
	var other strings.Builder
	seen := map[Diagnostic]bool{}
	lines := bufio.NewReader(log)
	for {
		line, err := lines.ReadBytes('\n')
		e, isEvent := parseEvent(line)
		if isEvent {
			handle(e)
		} else if other.Len() < maxText && !bytes.Contains(line, eventStart) {
			other.Write(line)
		}
		if d, isError := e.asError(r); isError && !seen[d] {
			seen[d] = true
			errs = append(errs, d)
		}
		if err == io.EOF {
			break
		} else if err != nil {
			errs = append(errs, Diagnostic{Summary: "The engine's log could not be read to its end", Detail: r.String(err.Error())})
			break
		}
	}
	return errs, proseDiagnostics(other.String(), r)
}

var eventStart = []byte(`{"@level"`)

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

// asWarning passes over deprecations, which every apply of the same code repeats.
func (e event) asWarning(r *redact.Redactor) (Diagnostic, bool) {
	if d := e.Diagnostic; d.Severity != tfjson.DiagnosticSeverityWarning || strings.Contains(strings.ToLower(d.Summary), "deprecated") {
		return Diagnostic{}, false
	}
	return e.redacted(r), true
}

func (e event) redacted(r *redact.Redactor) Diagnostic {
	d := e.Diagnostic
	return Diagnostic{
		Summary: foreign(d.Summary, r, maxSummary), Detail: foreign(d.Detail, r, maxDetail),
		Address: d.Address, File: d.Range.Filename, Line: d.Range.Start.Line,
	}
}

// foreign cleans before it redacts and cuts after, since a colour code or a cut
// inside a secret would hide it from the search.
func foreign(s string, r *redact.Redactor, limit int) string {
	return markdown.Cut(strings.TrimSpace(r.String(markdown.Clean(r.String(s)))), limit)
}
