package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

const stateEncryption = `terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = "sixteen characters or more"
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state {
      method   = method.aes_gcm.m
      enforced = true
    }
  }
}
`

// onCall is a checkout of a root, in which someone types commands.
type onCall struct {
	t        *testing.T
	dir, bin string
}

func newOnCall(t *testing.T, code string) onCall {
	c := onCall{t: t, dir: t.TempDir(), bin: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(c.dir, "main.tf"), []byte(code), 0o600))
	must(t, os.Symlink(planwarden(t).Path, filepath.Join(c.bin, "planwarden")))
	must(t, os.Symlink(testbed.Tool(t, "tofu"), filepath.Join(c.bin, "tofu")))
	return c
}

func (c onCall) types(line string, code int, words ...string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), "sh", "-ec", line)
	cmd.Dir = c.dir
	cmd.Env = append(planwarden(c.t).Environ(), "PATH="+c.bin+":"+os.Getenv("PATH"), "CHECKPOINT_DISABLE=1")
	return exits(c.t, cmd, code, words...)
}

func TestTheStateBackendFailsInMidApply(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ encryption, top string }{
		"plain":     {},
		"encrypted": {stateEncryption, "secret_key: " + strings.Repeat("k", 32)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLatch(t)
			w := newWorld(t, setup{roots: []string{"web"}, embedded: true, top: tt.top})
			r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script()) + tt.encryption})
			r.planned()
			command := r.say(testbed.Operator, "/apply")
			l.reached()
			w.states.SetReadOnly(true)
			l.open()
			reply := r.outcome(command, "failed", "did not reach its backend", "tofu state push ")
			r.status("apply", "failure")

			line := regexp.MustCompile("`(planwarden unseal (/\\S+) [^`]+)`").FindStringSubmatch(reply)
			kept, err := os.ReadFile(line[2])
			must(t, err)
			wantNone(t, string(kept), "web01", "lineage")
			// Unsealing needs no checkout, so it also works through ssh.
			newOnCall(t, "").types("planwarden unseal "+line[2], 0, `"web01"`)

			// Doing as the reply says brings back what was made.
			w.states.SetReadOnly(false)
			checkout := newOnCall(t, w.backend("web")+tt.encryption)
			wantNone(t, checkout.types("tofu init; tofu state pull", 0), "web01")
			checkout.types(line[1], 0)
			checkout.types("tofu state list", 0, "terraform_data.web01")
			if encrypted := !strings.Contains(string(w.states.State("web")),
				"web01"); encrypted != (tt.encryption != "") {
				t.Errorf("the stored state is encrypted: %t", encrypted)
			}
		})
	}
}

func TestAnErroredStateOfAnEarlierReleaseCanBePushed(t *testing.T) {
	t.Parallel()
	testbed.Costly(t) // It runs the engine eight times.
	for _, encryption := range []string{"", stateEncryption} {
		// An earlier release kept the file as the engine wrote it, which is how a local state is written too.
		old := newOnCall(t, `resource "terraform_data" "made" {}`+"\n"+encryption)
		old.types("tofu apply -auto-approve", 0)
		checkout := newOnCall(t, "terraform {\n backend \"local\" { path = \"stored\" }\n}\n"+encryption)
		unseal := "planwarden unseal " + old.dir + "/terraform.tfstate"
		if encryption != "" {
			checkout.types(unseal, 1, "in an initialized checkout")
		}
		checkout.types("tofu init; "+unseal+" | tofu state push -; tofu state list", 0, "terraform_data.made")
	}
}
