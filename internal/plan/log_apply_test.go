package plan

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func writeLog(t *testing.T, l *ApplyLog, text string) {
	t.Helper()
	if n, err := l.Write([]byte(text)); n != len(text) || err != nil {
		t.Fatalf("wrote %d of %d bytes: %v", n, len(text), err)
	}
}

func TestAnyChunkingGivesWhatOneReadGives(t *testing.T) {
	cases, err := os.ReadDir(corpus.Path("applies"))
	if err != nil {
		t.Fatal(err)
	}
	secrets := redact.New("CANARY-stray")
	for seed, c := range cases {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		changes, log := recorded(t, c.Name())
		log = "a provider's CANARY-stray\r\n" + log
		l := NewApplyLog(changes, secrets)
		for read := 0; read < len(log); {
			end := min(len(log), read+1+random.IntN(1+read))
			if newline := strings.IndexByte(log[read:end], '\n'); newline > 0 && random.IntN(2) == 0 {
				end = read + newline // A whole event, without its newline.
			}
			writeLog(t, l, log[read:end])
			read = end
			at := fmt.Sprintf("%s, seed %d, byte %d", c.Name(), seed, read)
			same(t, at, l.Ledger(), ReadLedger(changes, strings.NewReader(log[:read]), secrets))
			same(t, at, l.Transcript(), transcriptOf(strings.NewReader(log[:read]), secrets))
		}
	}
}

func TestASecretStaysHiddenWhileItIsWritten(t *testing.T) {
	l := NewApplyLog(nil, redact.New("CANARY-one"))
	log := "with CANARY-one\n-----BEGIN PRIVATE KEY-----\nCANARY\n-----END PRIVATE KEY-----\n" +
		"password: |\n  CANARY\nend\n"
	for i := range len(log) {
		writeLog(t, l, log[i:i+1])
		if shown := fmt.Sprint(l.Ledger(), l.Transcript()); strings.Contains(shown, "CAN") {
			t.Fatalf("after %q: %s", log[:i+1], shown)
		}
	}
	same(t, "transcript", l.Transcript(), "with (sensitive)\n(sensitive)\npassword: |\n  (sensitive)\nend")
}

// filler returns size bytes of harmless lines.
func filler(size int) string {
	line := strings.Repeat(".", 99) + "\n"
	return strings.Repeat(line, (size-1)/len(line)) + line[len(line)-1-(size-1)%len(line):]
}

func TestASecretAcrossTwoSegmentsStaysHidden(t *testing.T) {
	secrets := redact.New("CANARY\nCANARY2", "CANARY folded CANARY")
	for _, c := range []struct{ start, end, want string }{
		{"-----BEGIN PRIVATE KEY-----\n", "CANARY\n-----END PRIVATE KEY-----\n", "(sensitive)\n"},
		{"password: |\n", "  CANARY\n", "password: |\n  (sensitive)\n"},
		{"CANARY\n", "CANARY2\n", "(sensitive)\n"},
		{"CANARY folded\n", "  CANARY\n", "(sensitive)\n"},
	} {
		before, after := filler(segmentBytes-len(c.start)), filler(segmentBytes+200)
		got := transcriptOf(strings.NewReader(before+c.start+c.end+after), secrets)
		if got != strings.TrimSpace(before+c.want+after) {
			t.Errorf("%q: got %q", c.start, strings.Trim(got, ".\n"))
		}
	}
}

func TestALongLogKeepsItsEnd(t *testing.T) {
	testbed.Costly(t) // It redacts several megabytes.
	log := "first\n" + filler(2*keptTranscript) + "last\n"
	got := transcriptOf(strings.NewReader(log), nil)
	if !strings.HasSuffix(log, "\n"+got+"\n") || len(got) < keptTranscript || len(got) > keptTranscript+3*segmentBytes {
		t.Errorf("kept %d of %d bytes", len(got), len(log))
	}

	endless := "first\n-----BEGIN PRIVATE KEY-----\n" + filler((maxJoined+3)*segmentBytes)
	same(t, "a key that does not end", transcriptOf(strings.NewReader(endless), nil), "first\n(sensitive)"+restHidden)
}

func TestALineOverTheLimitIsLeftOut(t *testing.T) {
	changes, log := recorded(t, "bpg-success")
	l := NewApplyLog(changes, nil)
	writeLog(t, l, `{"@level":"error","@message":"`)
	for range 2 {
		_, _ = l.Write(bytes.Repeat([]byte("x"), maxLine))
	}
	same(t, "bytes held", len(l.lines.unfinished), maxLine+1)
	writeLog(t, l, "\"}\n"+log)
	same(t, "ledger", outcomes(l.Ledger()), "dns01 done gone, web01 done gone, web02 done, web03 done; destructive")
	same(t, "errors", l.Ledger().Errors, []Diagnostic{{Summary: "An error of over 8 MiB is left out"}})
}
