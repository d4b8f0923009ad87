package bot

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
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
)

// ledgerFile holds what was read from an apply's logs. Redacting can garble
// those, so an outcome that is committed after a crash comes from here.
const ledgerFile = "ledger.json"

// finalLedger returns the ledger of an apply that has ended.
func finalLedger(dir string, p *record.Plan, exit engine.Exit, secrets *redact.Redactor) (plan.Ledger, error) {
	if ledger, ok := keptLedger(dir); ok {
		return ledger, nil
	}
	ledger, err := readLedger(dir, p, secrets)
	if exit.Hook != "" {
		ledger.Errors = append(ledger.Errors, hookFailure(dir, exit.Hook, secrets)...)
	}
	return ledger, err
}

func keptLedger(dir string) (ledger plan.Ledger, ok bool) {
	data, err := os.ReadFile(filepath.Join(dir, ledgerFile))
	ok = err == nil && json.Unmarshal(data, &ledger) == nil
	return ledger, ok
}

func keepLedger(dir string, ledger plan.Ledger) error {
	data, err := json.Marshal(ledger)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, ledgerFile), data, 0o600)
}

// readLedger reads a step's log. With nil secrets, it leaves out all of the engine's words.
func readLedger(dir string, p *record.Plan, secrets *redact.Redactor) (plan.Ledger, error) {
	var log io.Reader = strings.NewReader("")
	if file, err := os.Open(engine.LogPath(dir)); err == nil {
		defer func() { _ = file.Close() }()
		log = file
	} else if !os.IsNotExist(err) {
		return plan.Ledger{}, err
	}
	ledger := plan.ReadLedger(p.Review.Changes, log, secrets)
	if secrets == nil && len(ledger.Errors) > 0 {
		ledger.Errors = []plan.Diagnostic{{Summary: "the errors cannot be redacted without the saved plan; read them in " + engine.LogPath(dir)}}
		for i := range ledger.Entries {
			ledger.Entries[i].Error = ""
		}
	}
	return ledger, nil
}

// storedLog is how many bytes of a step's output the store gets, from its end.
const storedLog = 256 << 10

// transcript returns a step's output for people, in the order in which it was written.
// With nil secrets there is none.
func transcript(dir string, secrets *redact.Redactor) record.Log {
	if secrets == nil {
		return record.Log{Text: "The log cannot be redacted without the saved plan. It is on planwarden's host, in " + dir}
	}
	written := map[string]time.Time{}
	for _, path := range engine.LogPaths(dir) {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			written[path] = info.ModTime()
		}
	}
	var parts []string
	for _, path := range slices.SortedFunc(maps.Keys(written), func(a, b string) int { return written[a].Compare(written[b]) }) {
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		if parts = append(parts, plan.Transcript(file, secrets)); len(written) > 1 {
			parts[len(parts)-1] = "── " + strings.TrimSuffix(filepath.Base(path), ".log") + "\n" + parts[len(parts)-1]
		}
		_ = file.Close()
	}
	text := strings.Join(parts, "\n\n")
	if len(text) <= storedLog {
		return record.Log{Text: text}
	}
	_, text, _ = strings.Cut(text[len(text)-storedLog:], "\n")
	return record.Log{Text: text, Cut: true}
}

// hookFailure names the hook at which a step stopped. With nil secrets, it leaves out the hook's words.
func hookFailure(dir, hook string, secrets *redact.Redactor) []plan.Diagnostic {
	log := []byte("Its output cannot be redacted without the saved plan; read it in " + engine.HookLogPath(dir, hook))
	if secrets != nil {
		log = engine.HookLog(dir, hook)
	}
	return planner.Diagnose(&engine.HookError{Name: hook, Log: log}, secrets)
}

// scrub takes the secrets out of the logs that stay on disk. With nil secrets,
// it takes out those of the configuration.
func (b *Bot) scrub(dir string, secrets *redact.Redactor) {
	secrets = cmp.Or(secrets, b.opts.Secrets)
	for _, path := range engine.LogPaths(dir) {
		log, err := os.ReadFile(path)
		if err == nil {
			err = atomicfile.Write(path, []byte(secrets.String(string(log))), 0o600)
		}
		if err != nil && !os.IsNotExist(err) {
			b.opts.Log.Error("cannot redact an apply's log", "path", path, "error", err)
		}
	}
}
