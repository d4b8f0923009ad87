package plan

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Transcript words the -json log of an apply as the engine would have printed
// it, without the secrets. A last line that is still being written is left out.
func Transcript(log io.Reader, r *redact.Redactor) string {
	var text strings.Builder
	lines := bufio.NewReader(log)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return strings.TrimSpace(r.String(markdown.Clean(r.String(text.String()))))
		}
		switch e, isEvent := parseEvent(line); {
		case !isEvent && !bytes.Contains(line, eventStart):
			text.Write(line)
		case !isEvent || e.Type == "planned_change":
		case e.Diagnostic.Detail != "":
			fmt.Fprintf(&text, "\n%s\n%s\n\n", e.Message, e.Diagnostic.Detail)
		default:
			fmt.Fprintln(&text, e.Message)
		}
	}
}
