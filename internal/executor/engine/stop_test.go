package engine

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
)

// scripted opens a session whose engine is a script, with a plan to apply and a hook after it.
func scripted(t *testing.T, script string, adjust func(*config.Limits)) *Session {
	t.Helper()
	job, engines, program := newJob(t, tofu, ""), newEngines(), filepath.Join(t.TempDir(), tofu)
	must(t, withoutForks(func() error { return os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700) }))
	engines.opts.Programs = []config.Engine{{Name: tofu, Path: program, Version: "1.11.0"}}
	adjust(&engines.opts.Limits)
	job.Hooks = []config.Hook{{Name: "after", When: config.AfterApply, Command: "touch hooked"}}
	s, err := engines.Open(job)
	must(t, err)
	write(t, s.fromRoot(planFile), "")
	return s
}

func TestStoppingAnApply(t *testing.T) {
	// The child, like any that a shell puts in the background, ignores interrupts.
	const child = "sleep 100 & echo $! >child; echo $$ >pid; "
	const (
		polite = "trap 'echo once >>interrupts' INT; " + child +
			"until [ -e interrupts -a -e go ]; do sleep 0.02; done; "
		deaf = "trap '' INT; " + child + "wait"
	)
	long, short := func(*config.Limits) {}, func(l *config.Limits) { l.Grace = 100 * time.Millisecond }
	for name, tt := range map[string]struct {
		script string
		limits func(*config.Limits)
		orphan bool
		want   Exit
	}{
		"it winds down": {polite + "exit 1", long, false, Exit{Started: true, Known: true, Code: 1}},
		"no hook follows": {polite + "exit 0", long, false,
			Exit{Started: true, Known: true, Code: notStarted, Hook: "after"}},
		"it is killed":       {deaf, short, false, Exit{Started: true}},
		"orphaned, it winds": {polite + "exit 1", long, true, Exit{Started: true}},
		"orphaned and deaf":  {deaf, short, true, Exit{Started: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, dir := scripted(t, tt.script, tt.limits), t.TempDir()
			must(t, s.StartApply(planFile, dir, nil))
			engine := awaitPID(t, s.fromRoot("pid"))
			if tt.orphan {
				runner, err := strconv.Atoi(ps(t, "ppid", engine))
				must(t, errors.Join(err, syscall.Kill(runner, syscall.SIGKILL)))
				awaitDeath(t, runner)
			}
			must(t, Stop(dir, StoppedByCancel))
			if tt.script != deaf {
				eventually(t, "the interrupt", func() bool { return exists(s.fromRoot("interrupts")) })
			}
			must(t, errors.Join(Stop(dir, StoppedByShutdown), Stop(dir, StoppedByCancel)))
			write(t, s.fromRoot("go"), "")
			tt.want.Stopped = StoppedByCancel
			wantExit(t, dir, tt.want)
			awaitDeath(t, awaitPID(t, s.fromRoot("child")))
			if got := read(s.fromRoot("interrupts")); tt.script != deaf && got != "once" ||
				exists(s.fromRoot("hooked")) {
				t.Errorf("the interrupts are %q, or the hook ran", got)
			}
		})
	}
}

func TestStopBeforeAndAfter(t *testing.T) {
	t.Parallel()
	s, dir := scripted(t, "touch ran; exit 3", func(*config.Limits) {}), t.TempDir()
	must(t,
		errors.Join(Stop(dir+"/none", StoppedByCancel), Stop(dir, StoppedByShutdown), s.StartApply(planFile, dir, nil)))
	if wantExit(t, dir, Exit{Stopped: StoppedByShutdown}); exists(s.fromRoot("ran")) || Stop(dir, "whim") == nil {
		t.Error("the engine ran, or any reason is taken")
	}
	dir, failed := t.TempDir(), Exit{Started: true, Known: true, Code: 3}
	write(t, s.fromRoot(planFile), "")
	must(t, s.StartApply(planFile, dir, nil))
	wantExit(t, dir, failed)
	must(t, Stop(dir, StoppedByCancel))
	if wantExit(t, dir, failed); exists(filepath.Join(dir, reserveFile)) {
		t.Error("the reserve outlasts the apply")
	}
}

// Nobody awaits these applies until they are over.
func TestTheRunnerKeepsTheLimits(t *testing.T) {
	for why, limit := range map[string]func(*config.Limits){
		StoppedByTimeout: func(l *config.Limits) { l.ApplyTime = time.Millisecond },
		StoppedByLog:     func(l *config.Limits) { l.LogSize = 5 },
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			s, dir := scripted(t, "echo too much; exec sleep 100", limit), t.TempDir()
			must(t, s.StartApply(planFile, dir, nil))
			eventually(t, "the runner to end it", func() bool { return !Occupies(dir) })
			if exit, err := Await(t.Context(), dir); err != nil || exit.Stopped != why {
				t.Errorf("Await = %+v, %v", exit, err)
			}
		})
	}
}

func TestAnOversizedPlanNamesItsLimit(t *testing.T) {
	t.Parallel()
	s := scripted(t, "yes", func(l *config.Limits) { l.PlanSize = 2 << 10 })
	if _, err := s.Show(t.Context(), planFile); !strings.Contains(fmt.Sprint(err),
		"larger than 2 KB. Split the root, or raise limits.plan_size") {
		t.Errorf("Show gave %v", err)
	}
}

func TestAStoppedEngineSavesItsState(t *testing.T) {
	for _, program := range []string{tofu, "terragrunt", "terragrunt0"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			block, states, _ := stateServer(t)
			// An interrupt that meets a state's very first write can make OpenTofu save it empty.
			existing := strings.NewReader(
				`{"version":4,"terraform_version":"1.6.0","serial":1,"lineage":"existing","outputs":{},"resources":[]}`)
			states.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/s", existing))
			job, dir, engines := newJob(t, tofu, block+waiting), t.TempDir(), newEngines()
			if program != tofu {
				job.Engine, engines.opts.Programs = terragrunt,
					[]config.Engine{{Name: terragrunt, Path: testbed.Tool(t, program), Version: "1"}}
				write(t, filepath.Join(job.Tree, "r", "terragrunt.hcl"), "")
			}
			s, err := engines.Open(job)
			must(t, err)
			must(t, s.Init(t.Context()))
			must(t, s.Plan(t.Context(), PlanOptions{File: planFile}))
			must(t, s.StartApply(planFile, dir, nil))
			awaitPID(t, filepath.Join(s.workDir(), "pid"))
			must(t, errors.Join(Stop(dir, StoppedByCancel), Stop(dir, StoppedByCancel)))
			wantExit(t, dir, Exit{Started: true, Known: true, Code: 1, Stopped: StoppedByCancel})
			if log := read(LogPath(dir)); !strings.Contains(string(states.State("s")), "tainted") ||
				states.Locked("s") || strings.Contains(log, "Two interrupts") {
				t.Errorf("the state is %s, after\n%s", states.State("s"), log)
			}
		})
	}
}
