package local

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/atomicfile"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// ledgerFile stores the ledger that was read from an apply's logs. Masking secrets can garble the logs, so after a
// crash the outcome is read from this file.
const ledgerFile = "ledger.json"

// storedLog is how many bytes of a step's output the store gets, from its end.
const storedLog = 256 << 10

// stepLogs reads the logs of a step's engine and hooks as they grow, each byte once.
type stepLogs struct {
	dir string
	// secrets is nil when they are not known. Nothing that the engine or a hook wrote is shown then.
	secrets *redact.Redactor
	// unlearned says where the apply creates secrets that secrets lacks. While it has any, nothing is shown either.
	unlearned plan.NewSecrets
	// stateUnread is set when the step has ended, and its new state cannot be read.
	stateUnread bool
	// files starts with the engine's.
	files []*logFile
	size  int64
	// last caches the progress for when the logs had lastSize bytes.
	last     record.Progress
	lastSize int64
}

type logFile struct {
	path    string
	read    int64
	written time.Time
	content *plan.ApplyLog
}

func newStepLogs(dir string, changes []plan.Change, secrets *redact.Redactor) *stepLogs {
	first := &logFile{path: engine.LogPath(dir), content: plan.NewApplyLog(changes, secrets)}
	return &stepLogs{dir: dir, secrets: secrets, files: []*logFile{first}, lastSize: -1}
}

// readOn reads what has been written since it was last called.
func (l *stepLogs) readOn() error {
	for _, path := range engine.LogPaths(l.dir) {
		if !slices.ContainsFunc(l.files, func(f *logFile) bool { return f.path == path }) {
			l.files = append(l.files, &logFile{path: path, content: plan.NewApplyLog(nil, l.secrets)})
		}
	}
	for _, file := range l.files {
		n, err := file.readOn()
		l.size += n
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (f *logFile) readOn() (int64, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	n, err := io.Copy(f.content, io.NewSectionReader(file, f.read, info.Size()-f.read))
	f.read += n
	f.written = info.ModTime()
	return n, err
}

func (l *stepLogs) progress() record.Progress {
	if l.lastSize != l.size {
		l.last = record.Progress{Ledger: l.ledger(), Log: l.transcript()}
		l.lastSize = l.size
	}
	return l.last
}

// mayQuoteNewSecrets reports whether the logs of a step that has ended may have a secret that its plan did not know.
// That is not so if the engine has changed nothing, nor for an ordinary apply that only reports its progress.
func (l *stepLogs) mayQuoteNewSecrets() bool {
	ledger := l.files[0].content.Ledger()
	began := slices.ContainsFunc(ledger.Entries, func(e plan.Entry) bool { return e.Status != plan.NotStarted })
	if !began && !ledger.Complete {
		return false
	}
	hookWrote := slices.ContainsFunc(l.files[1:], func(f *logFile) bool { return f.read > 0 })
	return len(l.unlearned) > 0 || hookWrote || !ledger.Complete || len(ledger.Warnings) > 0
}

// lacks names what is missing to redact the logs, or returns "".
func (l *stepLogs) lacks() string {
	switch {
	case l.secrets == nil:
		return "the saved plan"
	case len(l.unlearned) > 0:
		return "the new state"
	}
	return ""
}

func (l *stepLogs) ledger() plan.Ledger {
	ledger := l.files[0].content.Ledger()
	if l.lacks() == "" {
		return ledger
	}
	why := " cannot be redacted without " + l.lacks() + "; read them in " + engine.LogPath(l.dir)
	if len(ledger.Errors) > 0 {
		ledger.Errors = []plan.Diagnostic{{Summary: "the errors" + why}}
	}
	if len(ledger.Warnings) > 0 {
		ledger.Warnings = []plan.Diagnostic{{Summary: "the warnings" + why}}
	}
	for i := range ledger.Entries {
		ledger.Entries[i].Error = ""
	}
	return ledger
}

// transcript returns the step's output for people, in the order in which it was written.
func (l *stepLogs) transcript() record.Log {
	if len(l.unlearned) > 0 && !l.stateUnread {
		return record.Log{Text: "This apply creates secrets, so its log is shown when it has ended."}
	}
	if l.lacks() != "" {
		return record.Log{
			Text: "The log cannot be redacted without " + l.lacks() + ". It is on planwarden's host, in " + l.dir,
		}
	}
	files := sets.Filter(l.files, func(f *logFile) bool { return f.read > 0 })
	slices.SortStableFunc(files, func(a, b *logFile) int { return a.written.Compare(b.written) })
	var parts []string
	for _, file := range files {
		part := file.content.Transcript()
		if len(files) > 1 {
			part = "── " + strings.TrimSuffix(filepath.Base(file.path), ".log") + "\n" + part
		}
		parts = append(parts, part)
	}
	text := strings.Join(parts, "\n\n")
	if len(text) <= storedLog {
		return record.Log{Text: text}
	}
	_, text, _ = strings.Cut(text[len(text)-storedLog:], "\n")
	return record.Log{Text: text, Cut: true}
}

// final returns the progress of a step that has ended.
func (l *stepLogs) final(exit engine.Exit) record.Progress {
	progress := record.Progress{Ledger: l.ledger(), Log: l.transcript()}
	if kept, ok := keptLedger(l.dir); ok {
		progress.Ledger = kept
	} else if exit.Hook != "" {
		progress.Ledger.Errors = append(progress.Ledger.Errors, l.hookFailure(exit)...)
	}
	return progress
}

func (l *stepLogs) hookFailure(exit engine.Exit) []plan.Diagnostic {
	hook := exit.Hook
	path := engine.HookLogPath(l.dir, hook)
	log := []byte("Its output cannot be redacted without " + l.lacks() + "; read it in " + path)
	if l.lacks() == "" {
		log = engine.HookLog(l.dir, hook)
	}
	return planner.Diagnose(&engine.HookError{Name: hook, Log: log, Stopped: exit.Stopped != ""}, l.secrets)
}

func keptLedger(dir string) (ledger plan.Ledger, ok bool) {
	data, err := os.ReadFile(filepath.Join(dir, ledgerFile))
	ok = err == nil && json.Unmarshal(data, &ledger) == nil
	return ledger, ok
}

// close keeps the ledger, and takes the secrets out of the logs that stay on disk.
// Where the step's own are not known, it takes out those of the configuration.
func (l *stepLogs) close(ledger plan.Ledger, configured *redact.Redactor) error {
	data, failure := json.Marshal(ledger)
	if failure == nil {
		failure = atomicfile.Write(filepath.Join(l.dir, ledgerFile), data, 0o600)
	}
	secrets := cmp.Or(l.secrets, configured)
	for _, file := range l.files {
		log, err := os.ReadFile(file.path)
		if err == nil {
			err = atomicfile.Write(file.path, []byte(plan.RedactClean(string(log), secrets)), 0o600)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			failure = errors.Join(failure, err)
		}
	}
	return failure
}
