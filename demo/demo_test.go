package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestAVisitorCanApplyAfterTheStory(t *testing.T) {
	testbed.Tool(t, "gitea")
	testbed.Tool(t, "tofu")
	s := &stage{
		out: t.Output(), dir: filepath.Join(t.TempDir(), "the visitor's demo"),
		binary: filepath.Join(t.TempDir(), "planwarden"),
	}
	if out, err := exec.Command("go", "build", "-o", s.binary, "../cmd/planwarden").CombinedOutput(); err != nil {
		t.Fatalf("building planwarden: %v\n%s", err, out)
	}
	t.Cleanup(s.stop)
	if err := s.start(t.Context()); err != nil {
		t.Fatal(err)
	}
	ticket, err := s.play(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the visitor's commands need curl")
	}
	v := s.visit(ticket + 1)
	dashboard := "curl -fsSL --cookie-jar cookies --data token=" + s.service.adminToken + " " + s.service.url + "/login"
	for _, look := range []string{dashboard, v.status} {
		if shown := paste(t, []string{look}); !strings.Contains(shown, dbRoot) {
			t.Errorf("%s does not show the failed root:\n%s", look, shown)
		}
	}
	r := request{scenario{s, t.Context()}, v.number}
	err = attempt(func() {
		paste(t, v.propose)
		r.planned("terraform_data.web02")
		paste(t, v.apply)
		r.merge()
	})
	if err != nil {
		t.Fatal(err)
	}
}

// paste runs commands in the shell of a user who has no settings, and returns their output.
func paste(t *testing.T, commands []string) string {
	t.Helper()
	cmd := exec.Command("/bin/sh", "-c", script(commands))
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v: %s", script(commands), err, out)
	}
	return string(out)
}

func TestTheFolderIsEmptiedUnlessADemoIsRunning(t *testing.T) {
	dir := t.TempDir()
	running, second, later := &stage{dir: dir}, &stage{dir: dir}, &stage{dir: dir}
	if err := running.clear(); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(dir, "planwarden.log")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := second.clear(); err == nil || !strings.Contains(err.Error(), "another demo is running") {
		t.Errorf("a second demo got %v", err)
	}
	second.stop()
	if _, err := os.Stat(file); err != nil {
		t.Errorf("a second demo took the first one's files: %v", err)
	}

	running.stop()
	defer later.stop()
	if err := later.clear(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("a later demo kept the first one's files")
	}
}
