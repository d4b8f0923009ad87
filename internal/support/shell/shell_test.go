package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellReadsTheWordsBack(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `vm["a"]`, "$HOME", "`id`", "*", "~", "#", "a\nb",
		"a\n", `\`, "é"}
	out, err := exec.Command("sh", "-c", "printf '%s|' "+Quote(words...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func TestPlainWordsGetNoQuotes(t *testing.T) {
	if got := Quote("module.web.vm", "local:backup/a-1.zst"); got != "module.web.vm local:backup/a-1.zst" {
		t.Errorf("got %s", got)
	}
}
