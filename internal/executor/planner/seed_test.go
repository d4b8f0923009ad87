package planner

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

// waits is a resource whose provisioner makes the file mark, and ends when that is gone.
func waits(mark string) string {
	command := fmt.Sprintf("touch %s; while [ -e %[1]s ]; do sleep 0.02; done", mark)
	return fmt.Sprintf("resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = %q }\n}\n",
		command)
}

// begin starts an apply, and returns once its provisioner has made mark.
func (b *bench) begin(co *Checkout, mark string) (dir string) {
	dir = b.t.TempDir()
	must(b.t, co.SeedState(b.t.Context()))
	must(b.t, co.StartApply(dir))
	for !exists(mark) {
		if !engine.Occupies(dir) {
			b.t.Fatalf("the apply has ended:\n%s", read(engine.LogPath(dir)))
		}
		time.Sleep(10 * time.Millisecond)
	}
	return dir
}

func TestAnInterruptedFirstApplyKeepsWhatItMade(t *testing.T) {
	b := newBench(t)
	mark := t.TempDir() + "/mark"
	// The loss depends on timing, so this test watches for its cause:
	// the engine reads the state again as it saves, and keeps what it read.
	watched := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && exists(mark) {
			t.Error("the engine read the state again")
		}
		b.states.ServeHTTP(w, r)
	}))
	defer watched.Close()
	b.push(testbed.Files{"r/main.tf": httpstate.Backend(watched.URL, "r") + waits(mark)})
	co := b.stage(b.job("r"), b.plan("r").Bundle, false)
	defer func() { must(t, co.Close()) }()
	dir := b.begin(co, mark)
	must(t, engine.Stop(dir, engine.StoppedByCancel))
	_, err := engine.Await(t.Context(), dir)
	must(t, err)
	wantAll(t, string(b.states.State("r")), "terraform_data", "tainted")
}

func TestAUnitWithEncryptionFromItsFirstApplyToAnErroredState(t *testing.T) {
	testbed.Costly(t) // It runs Terragrunt a dozen times.
	bothTerragrunts(t, func(t *testing.T, b *bench, _ string) {
		mark := t.TempDir() + "/mark"
		b.repo.Config.Env = map[string]string{"TF_HTTP_RETRY_MAX": "0"}
		b.push(testbed.Files{"u/terragrunt.hcl": include + givesPassphrase, "u/main.tf": waits(mark) + encryptsAll})
		var co *Checkout
		for _, want := range []bool{true, false} {
			co = b.stage(b.job("u"), b.plan("u").Bundle, false)
			if stale, err := co.SeedForReplan(t.Context()); err != nil || stale != want {
				t.Fatalf("stale = %t, %v", stale, err)
			}
			if want {
				must(t, co.Close())
			}
		}
		defer func() { must(t, co.Close()) }()
		dir := b.begin(co, mark)
		b.states.SetReadOnly(true)
		must(t, os.Remove(mark))
		_, err := engine.Await(t.Context(), dir)
		must(t, err)
		if state := read(engine.ErroredState(dir)); !strings.Contains(state, "terraform_data") {
			t.Errorf("the errored state was not decrypted: %q", state)
		}
	})
}
