package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// host stands in for a machine under systemd. Its programs only print how they were called.
const host = `
getent() { false; }
adduser() { echo adduser "$@"; }
install() { echo install "$@"; }
systemctl() { echo systemctl "$@"; }
invoke() { echo systemctl "$@"; }
`

func TestThePackagesScriptsStopTheServiceOnlyToRemoveItAndKeepItsData(t *testing.T) {
	const units = "planwarden.service planwarden-agent.service\n"
	for _, c := range []struct{ call, want, never string }{
		{"preinst install", "adduser --quiet --system --group", "systemctl"},
		{"postinst configure", "systemctl enable --now", "systemctl start"},
		{"prerm upgrade 2.0", "", "systemctl"},
		{"postrm upgrade 2.0", "", "systemctl"},
		{"postinst configure 1.0", "systemctl daemon-reload\nsystemctl try-restart " + units, "install"},
		{"prerm remove", "systemctl stop " + units + "systemctl --quiet disable " + units, "restart"},
		{"postrm remove", "systemctl daemon-reload", "Kept"},
		{"postrm purge", "audit log", "systemctl"},
		{"postrm purge", "the agent's key", "systemctl"},
	} {
		args, data := strings.Fields(c.call), t.TempDir()
		state := filepath.Join(data, "errored.tfstate")
		if err := os.WriteFile(state, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		script, err := os.ReadFile(filepath.Join("deb", args[0]))
		if err != nil {
			t.Fatal(err)
		}
		here := strings.NewReplacer("/var/lib/planwarden-agent", data, "/var/lib/planwarden", data,
			"/run/systemd/system", data, "deb-systemd-invoke", "invoke")
		out, err := exec.Command("/bin/sh",
			append([]string{"-c", host + here.Replace(string(script))}, args...)...).CombinedOutput()
		if err != nil || !strings.Contains(string(out), c.want) || strings.Contains(string(out), c.never) {
			t.Errorf("%s: got %v and %q, want %q and no %q", c.call, err, out, c.want, c.never)
		}
		if _, err := os.Stat(state); err != nil {
			t.Errorf("%s: %v", c.call, err)
		}
	}
}
