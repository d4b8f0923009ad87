package plan

import (
	"io"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

func TestTranscript(t *testing.T) {
	log := `{"@level":"info","@message":"vm.a: Plan to create","type":"planned_change"}
{"@level":"info","@message":"vm.a: (local-exec): \u001b[31mCANARY-one\u001b[0m","type":"provision_progress"}
a provider's stray CANARY-\x1b[0mone
{"@level":"error","@message":"Error: no space","type":"diagnostic",` +
		`"diagnostic":{"severity":"error","detail":"on ceph-vm","snippet":{"code":"CANARY-two"}}}
half of CANARY-o`
	got := transcriptOf(strings.NewReader(strings.ReplaceAll(log, `\x1b`, "\x1b")), redact.New("CANARY-one"))
	want := "vm.a: (local-exec): " + redact.Mask + "\na provider's stray " + redact.Mask +
		"\n\nError: no space\non ceph-vm"
	if got != want {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

// transcriptOf returns the ApplyLog.Transcript of a log that is read at once.
func transcriptOf(log io.Reader, r *redact.Redactor) string {
	l := NewApplyLog(nil, r)
	_, _ = io.Copy(l, log)
	return l.Transcript()
}
