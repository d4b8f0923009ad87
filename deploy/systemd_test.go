//go:build packaging

package deploy

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// settings returns the NAME=VALUE lines of a unit or an environment file.
func settings(t *testing.T, path string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(read(t, path)) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(name, "#") {
			found[name] = value
		}
	}
	return found
}

func TestSystemdAcceptsTheUnitAndFindsItHardened(t *testing.T) {
	for _, name := range []string{"planwarden.service", "planwarden-agent.service"} {
		// systemd wants the program to exist.
		unit := strings.ReplaceAll(read(t, "systemd/"+name), "=/usr/bin/planwarden ", "=/bin/sh ")
		path := write(t, filepath.Join(t.TempDir(), name), unit)
		// It only warns of a setting or a system call that it does not know.
		if out := run(t, ".", "systemd-analyze", "verify", path); strings.Contains(out, "planwarden") {
			t.Error(out)
		}
		run(t, ".", "systemd-analyze", "security", "--offline=true", "--threshold=25", path)
	}
}

func TestARestartTakesNothingFromAnApply(t *testing.T) {
	unit := settings(t, "systemd/planwarden.service")
	if unit["KillMode"] != "process" || unit["OOMPolicy"] != "continue" {
		t.Error("systemd may signal the engine")
	}
	for _, name := range []string{"PrivateTmp", "RuntimeDirectory", "RemoveIPC", "DynamicUser"} {
		if unit[name] != "" {
			t.Errorf("%s deletes files when the service ends", name)
		}
	}
}

func TestTheUnitAllowsTheSandbox(t *testing.T) {
	unit := settings(t, "systemd/planwarden.service")
	if unit["RestrictNamespaces"] != "user mnt pid" {
		t.Error("the sandbox needs user, mount and PID namespaces, and no others")
	}
	for _, call := range []string{
		"landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self", "seccomp",
		"mount", "mount_setattr", "move_mount", "open_tree",
	} {
		if !slices.Contains(strings.Fields(unit["SystemCallFilter"]), call) {
			t.Errorf("the sandbox needs %s", call)
		}
	}
}

func TestThePackagesConfigurationFitsTheUnit(t *testing.T) {
	for name, value := range settings(t, "systemd/planwarden.env") {
		t.Setenv(name, value)
	}
	stop, err := time.ParseDuration(strings.TrimSuffix(settings(t, "systemd/planwarden.service")["TimeoutStopSec"],
		"in"))
	must(t, err)
	if cfg := wantServable(t, "systemd/planwarden.yaml", "127.0.0.1:4141",
		stop); cfg.Forges["gitlab"].WebhookSecret != "" {
		t.Error("the package has a webhook secret that anyone can look up")
	}
}

func TestTheAgentsUnitIsTheServersWithFilesOfItsOwn(t *testing.T) {
	unit, want := settings(t, "systemd/planwarden-agent.service"), settings(t, "systemd/planwarden.service")
	stop, err := time.ParseDuration(strings.TrimSuffix(unit["TimeoutStopSec"], "in"))
	must(t, err)
	data := wantAgent(t, read(t, "systemd/agent.yaml"), stop).DataDir
	maps.Copy(want, map[string]string{
		"Description":      unit["Description"],
		"After":            "network-online.target",
		"EnvironmentFile":  "-/etc/planwarden/agent.env",
		"ExecStart":        "/usr/bin/planwarden agent --config /etc/planwarden/agent.yaml",
		"ExecReload":       "/usr/bin/planwarden reload --config /etc/planwarden/agent.yaml",
		"StateDirectory":   strings.TrimPrefix(data, "/var/lib/"),
		"WorkingDirectory": data,
	})
	if diff := cmp.Diff(want, unit); diff != "" {
		t.Error(diff)
	}
}
