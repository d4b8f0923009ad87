package plan

import (
	"strings"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const (
	// keptTranscript is the minimum size of the end of a transcript that is kept.
	keptTranscript = 1 << 20
	// segmentBytes is the minimum size of the text that is redacted in one step.
	segmentBytes = 64 << 10
	// maxJoined bounds the segments that one secret can span.
	maxJoined = 16

	restHidden = "\n(the rest of the log is hidden, because a secret begins above and does not end)"
)

// transcriptBuilder redacts a growing text in segments of whole lines, so that it need not keep or search the whole
// text again. A secret can span lines, as a private key does. So a segment is settled only when the next segment
// has arrived, and redacting the two separately gives the same result as redacting them together.
type transcriptBuilder struct {
	secrets *redact.Redactor
	// The text is settled, waiting and newest, in that order. Only settled is redacted.
	settled, waiting string
	newest           strings.Builder
	// joined counts the segments that were added to waiting because a secret spans them.
	joined int
}

// add takes whole lines.
func (t *transcriptBuilder) add(lines string) {
	if t.joined == maxJoined {
		return
	}
	t.newest.WriteString(lines)
	if t.newest.Len() >= segmentBytes {
		t.endSegment()
	}
}

func (t *transcriptBuilder) endSegment() {
	newest := t.newest.String()
	t.newest.Reset()
	waiting := RedactClean(t.waiting, t.secrets)
	if waiting+RedactClean(newest, t.secrets) != RedactClean(t.waiting+newest, t.secrets) {
		t.waiting += newest
		t.joined++
		return
	}
	t.settled = lastLines(t.settled+waiting, keptTranscript)
	t.waiting = newest
	t.joined = 0
}

func (t *transcriptBuilder) text() string {
	text := t.settled + RedactClean(t.waiting+t.newest.String(), t.secrets)
	if t.joined == maxJoined {
		text += restHidden
	}
	return strings.TrimSpace(text)
}

// lastLines returns the lines that hold the last size bytes of text.
func lastLines(text string, size int) string {
	dropped := text[:max(0, len(text)-size)]
	return text[strings.LastIndexByte(dropped, '\n')+1:]
}

// RedactClean removes secrets and terminal codes. It searches again after
// cleaning, since a colour code inside a secret hides it from the first search.
func RedactClean(text string, r *redact.Redactor) string {
	return r.String(markdown.Clean(r.String(text)))
}

// prose returns the lines that the engine prints for the event without -json.
func (e event) prose() string {
	switch {
	case e.Type == "planned_change":
		return ""
	case e.Diagnostic.Detail != "":
		return "\n" + e.Message + "\n" + e.Diagnostic.Detail + "\n\n"
	}
	return e.Message + "\n"
}
