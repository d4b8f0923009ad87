package local

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

func TestFilesThatChangedSinceThePlanAreHiddenAfterARestart(t *testing.T) {
	b := newBench(t)
	own, home := filepath.Join(t.TempDir(), "own"), filepath.Join(t.TempDir(), "home")
	b.target.Repo.Files = map[string]string{"~/home": home}
	b.target.Repo.Hooks = []config.Hook{{
		Name: "show", When: config.BeforeApply, Command: "cat ~/own ~/home; false",
		Files: map[string]string{"~/own": own},
	}}
	b.write(own, "first-own\n")
	b.write(home, "first-home\n")
	b.plan(`resource "terraform_data" "a" {}`)
	b.write(own, "CANARY-own\n")
	b.write(home, "CANARY-home\n")
	b.apply()
	b.restart()
	b.down.Store(true)
	shown := fmt.Sprint(b.outcome()) + b.logsOnDisk()
	if strings.Contains(shown, "CANARY") || !strings.Contains(shown, "(sensitive)\n(sensitive)") {
		t.Errorf("got %s", shown)
	}
}
