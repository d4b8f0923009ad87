package main

import (
	"strings"
	"testing"
)

func TestRulesCommand(t *testing.T) {
	for args, want := range map[string]string{
		"":          "pve-disk-removed",
		"Replace":   "It cannot be lower than confirm.",
		"pve-rebot": `the nearest is "pve-reboot"`,
	} {
		var out strings.Builder
		cmd := rulesCommand()
		cmd.SetOut(&out)
		cmd.SetErr(&out)
		cmd.SetArgs(append([]string{}, strings.Fields(args)...))
		err := cmd.Execute()
		if text := strings.Join(strings.Fields(out.String()), " "); (err != nil) != (args == "pve-rebot") ||
			!strings.Contains(text, want) {
			t.Errorf("rules %s: got %v and %q, want %q", args, err, text, want)
		}
	}
}
