package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// PLANWARDEN_SMALL_DISK names a folder on a file system of some 10 MB, which this test fills.
func TestAFullDiskLosesNoOutcome(t *testing.T) {
	disk := os.Getenv("PLANWARDEN_SMALL_DISK")
	if disk == "" {
		t.Skip("PLANWARDEN_SMALL_DISK is not set")
	}
	t.Setenv("TMPDIR", disk)
	block, _, server := stateServer(t)
	job, dir := newJob(t, tofu, block+waiting), t.TempDir()
	job.Env = map[string]string{"TF_HTTP_RETRY_MAX": "0"}
	s := initialized(t, job)
	must(t, s.Plan(t.Context(), PlanOptions{File: planFile}))
	must(t, s.StartApply(planFile, dir, nil))
	awaitPID(t, s.fromRoot("pid"))
	server.Close()

	filler, err := os.Create(filepath.Join(t.TempDir(), "filler"))
	must(t, err)
	// In one write, so that it does not go on to take the reserve as well.
	if _, err := filler.Write(make([]byte, 32<<20)); err == nil {
		t.Fatal("the disk is too large to fill")
	}
	must(t, filler.Close())
	eventually(t, "the reserve to be released", func() bool { return !exists(filepath.Join(dir, reserveFile)) })
	write(t, s.fromRoot("go"), "")
	wantExit(t, dir, Exit{Started: true, Known: true, Code: 1})
	if state := read(ErroredState(dir)); !strings.Contains(state, `"done"`) {
		t.Errorf("the errored state is %q", state)
	}
}
