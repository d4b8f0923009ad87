package plan

import (
	"io"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// ApplyLog reads the log of `apply -json` once, while it grows. Write the log's new bytes to it, in
// pieces of any size, and ask for the Ledger and the Transcript at any time. The log may hold other
// text too. The memory that it needs does not grow with the log. It is not safe for concurrent use.
type ApplyLog struct {
	lines      lineWriter
	ledger     *ledgerBuilder
	transcript transcriptBuilder
}

// NewApplyLog returns an empty log of the apply of these changes. It hides the secrets that r knows.
func NewApplyLog(changes []Change, r *redact.Redactor) *ApplyLog {
	l := &ApplyLog{ledger: newLedgerBuilder(changes, r), transcript: transcriptBuilder{secrets: r}}
	l.lines.handle = l.addLine
	return l
}

// Write takes the next bytes of the log. It never fails.
func (l *ApplyLog) Write(data []byte) (int, error) { return l.lines.Write(data) }

func (l *ApplyLog) addLine(line []byte) {
	if e, ok := parseEvent(line); ok {
		l.ledger.addEvent(e)
		l.transcript.add(e.prose())
	} else if isProse(line) {
		l.ledger.failures.addProse(line)
		l.transcript.add(string(line))
	}
}

// Ledger returns what the apply has done so far. A last line without a newline
// counts only if it is a whole event, since other text may end in half a secret.
func (l *ApplyLog) Ledger() Ledger {
	snapshot := l.ledger.clone()
	if e, ok := parseEvent(l.lines.unfinished); ok {
		snapshot.addEvent(e)
	}
	return snapshot.finish()
}

// Transcript returns the log as the engine would have printed it without -json, and without the
// secrets. It leaves out a last line that has no newline yet. If the text is long, it returns only the last lines:
// at least 1 MiB.
func (l *ApplyLog) Transcript() string { return l.transcript.text() }

// ReadLedger returns the ApplyLog.Ledger of a log that is read at once.
func ReadLedger(changes []Change, log io.Reader, r *redact.Redactor) Ledger {
	l := NewApplyLog(changes, r)
	if _, err := io.Copy(l, log); err != nil {
		l.ledger.failures.addReadError(err)
	}
	return l.Ledger()
}
