package providers_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/local"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
	"github.com/planwarden/planwarden/internal/testbed/providers"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// site is a lab whose code is in a git repository, and whose state is on a server. The local executor works on both.
type site struct {
	lab
	states   *httpstate.Server
	stateURL string
	origin   string
	// earlier is the code that made the guest, and before that guest with its data.
	earlier testbed.Files
	before  proxmox.Guest
	source  record.Source
	repo    config.Repo
	host    *local.Host
}

// newSite applies an example with some files added or replaced, and gives planwarden's token the manual's roles.
func newSite(t *testing.T, example providers.Example, files testbed.Files, roles ...string) *site {
	t.Helper()
	mirror := providers.Mirror(t)
	t.Parallel()
	s := &site{states: httpstate.New(), origin: t.TempDir(), earlier: example.Files()}
	server := httptest.NewServer(s.states)
	t.Cleanup(server.Close)
	s.stateURL = server.URL
	s.earlier["backend.tf"] = httpstate.Backend(server.URL, "live")
	maps.Copy(s.earlier, files)

	pve := providers.NewCluster(t)
	roles = append([]string{proxmox.OwnRoles, proxmox.EngineRoles, example.Provider.Roles}, roles...)
	tokens := pve.DocumentedTokens(t, roles...)
	s.lab = lab{providers.NewRoot(t, pve, s.earlier), example, t, pve, tokens["apply"], tokens["plan"]}
	s.Must(s.token, "apply", "-auto-approve")
	s.before = s.guest()
	for _, slot := range example.Slots {
		s.before.Data[slot] = "the data of " + slot
	}
	pve.Put(s.before)
	s.git("init -qb main")
	s.source.Tip = s.commit(s.earlier)

	cliConfig := filepath.Join(t.TempDir(), "tofurc")
	installation := fmt.Sprintf("provider_installation {\n filesystem_mirror {\n path = %q\n }\n}\n", mirror)
	s.must(os.WriteFile(cliConfig, []byte(installation), 0o600))
	s.repo = config.Repo{Env: providers.Env(pve, s.planToken), ApplyEnv: providers.Env(pve, s.token),
		Proxmox: &config.Proxmox{
			URLs: config.Addresses{pve.URL()}, URL: pve.URL(), Token: tokens["backup"],
			BackupStorage: "pbs-local", BackupTimeout: time.Minute,
		}}
	s.repo.Env["TF_CLI_CONFIG_FILE"] = cliConfig
	box, err := seal.New(strings.Repeat("k", seal.MinSecretLength))
	s.must(err)
	tofu := config.Engine{Name: "tofu", Path: testbed.Tool(t, "tofu")}
	s.host, err = local.New(local.Options{
		Config:  &config.Server{DataDir: t.TempDir()},
		Engines: engine.New(engine.Options{Programs: []config.Engine{tofu}}),
		Client:  &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}},
		Box:     box, Secrets: redact.New(), Log: slog.New(slog.DiscardHandler),
	})
	s.must(err)
	return s
}

func (s *site) git(command string) string {
	s.t.Helper()
	git := exec.CommandContext(s.t.Context(), "git", strings.Fields(command)...)
	git.Dir = s.origin
	git.Env = []string{"GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@example.com"}
	output, err := git.CombinedOutput()
	if err != nil {
		s.t.Fatalf("git %s: %v\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

// commit puts files into the repository, and into the folder in which the test runs the engine.
func (s *site) commit(files testbed.Files) string {
	s.t.Helper()
	for name, text := range files {
		s.Write(name, text)
		s.must(os.WriteFile(filepath.Join(s.origin, name), []byte(text), 0o600))
	}
	s.git("add -A")
	s.git("commit -qm change --allow-empty")
	return s.git("rev-parse HEAD")
}

func (s *site) request(number int64) executor.Executor {
	return s.host.For(executor.Target{
		Ref: record.Ref{Forge: "f", Repo: "1", Number: number}, Path: "infra/live", Repo: s.repo,
		Remote: func(context.Context) (forge.Remote, error) { return forge.Remote{URL: s.origin}, nil },
		Log:    slog.New(slog.DiscardHandler),
	})
}

func (s *site) plan(doubted ...string) executor.Planned {
	s.t.Helper()
	job := record.PlanJob{ID: "plan", Root: ".", Source: s.source, Target: "main", MaybeMissing: doubted}
	planned, err := s.request(1).Plan(s.t.Context(), job)
	s.must(err)
	if planned.Plan.Review == nil {
		s.t.Fatalf("the plan failed: %+v", planned.Plan.Errors)
	}
	return planned
}

func backups(list ...*record.Backup) executor.Backups {
	return executor.Backups{
		List: list, Save: func(context.Context) error { return nil },
		Needed: func(context.Context) ([]string, error) { return nil, nil },
	}
}

// prepareLoss plans a change that replaces the guest, and does all that comes before its apply.
// beforeSnapshot may be nil.
func (s *site) prepareLoss(files testbed.Files, beforeSnapshot func()) executor.Restoration {
	s.t.Helper()
	ctx := s.t.Context()
	s.commit(testbed.Files{"variables.tf": strings.Replace(s.earlier["variables.tf"], "12", "13", 1)})
	s.source.Head = s.commit(files)
	planned := s.plan()
	step := executor.Step{Plan: planned.Plan, Source: s.source, Target: "main"}
	step.Sealed = func(context.Context) ([]byte, error) { return planned.Sealed, nil }
	run := s.request(1).Run(1)
	defer run.Clear(ctx)
	_, err := run.Stage(ctx, step)
	s.must(err)
	loss := planned.Plan.Guests.Losses[0]
	backup := &record.Backup{Root: ".", Loss: loss, State: record.BackupWaiting}
	wanted := backups(backup)
	wanted.Steps = []executor.Step{step}
	if refusals, err := run.BackUp(ctx, wanted); err != nil || refusals != nil {
		s.t.Fatalf("no backup: %+v, %v", refusals, err)
	}
	if beforeSnapshot != nil {
		beforeSnapshot()
	}
	// A forced create has a second backup at the same address, which no restore may use.
	other := cluster.Loss{Address: loss.Address, Action: plan.Create, VMID: 9000}
	overwritten := &record.Backup{Root: ".", Loss: other, State: record.BackupDone, Archive: "pbs-local:other"}
	snapshot, err := run.Snapshot(ctx, step, append(wanted.List, overwritten))
	s.must(err)
	lost := record.Missing{Address: loss.Address, Guest: &loss.Guest, Root: ".", Locks: planned.Plan.Locks}
	return executor.Restoration{
		GuestRestore: record.GuestRestore{Lost: lost, Source: s.source, Target: "main"}, Backup: backup,
		Snapshot: snapshot,
	}
}

// applyFailing applies the last commit while a step fails for a VMID. Other tests cover how it fails.
func (s *site) applyFailing(step proxmox.Step, vmid int) {
	s.pve.Fail(step, vmid, "a test")
	_, _ = s.Run(s.token, "apply", "-auto-approve")
	s.pve.Fail(step, vmid, "")
}

// restore takes one turn at a /restore in another request, as the service does. It crashes as the stage crashAt begins.
func (s *site) restore(r *executor.Restoration, crashAt record.RestoreStage) error {
	s.t.Helper()
	ctx, crash := context.WithCancel(s.t.Context())
	defer crash()
	run := s.request(2).Run(2)
	defer run.Clear(s.t.Context())
	found, fault, err := run.Examine(ctx, *r)
	if fault != nil || err != nil {
		r.RestoreProgress = record.RestoreProgress{Stage: record.RestoreFailed, Fault: fault}
		return err
	}
	r.Site = found
	if displaced := found.Displaced; displaced != nil && !displaced.OtherVMID {
		backup := &record.Backup{Root: ".", Loss: displaced.Loss, State: record.BackupWaiting}
		if refusals, err := run.BackUp(ctx, backups(backup)); backup.State != record.BackupDone {
			s.t.Fatalf("the guest in the way has no backup: %+v, %v", refusals, err)
		}
	}
	progress, err := run.Restore(ctx, *r, func(progress record.RestoreProgress) {
		r.RestoreProgress = progress
		// With a detail, the task is running.
		if progress.Stage == crashAt && (crashAt != record.RestoringArchive || progress.Detail != "") {
			crash()
		}
	})
	if err == nil {
		r.RestoreProgress = progress
	}
	return err
}

// wantBack runs a new /restore to its end, and wants all as before.
func (s *site) wantBack(r executor.Restoration) executor.Restoration {
	s.t.Helper()
	s.must(s.restore(&r, ""))
	if r.Stage != record.RestoreDone || !r.Running {
		s.t.Fatalf("the restore ended as %+v with %+v", r.RestoreProgress, r.Fault)
	}
	s.wantAsBefore()
	return r
}

// wantAsBefore wants the guest as it was, and no change with the earlier code.
func (s *site) wantAsBefore() {
	s.t.Helper()
	after := s.guest()
	same := maps.Equal(unnumbered(after.Config), unnumbered(s.before.Config)) && after.Pool == s.before.Pool
	if !same || !maps.Equal(after.Data, s.before.Data) || !after.Running {
		s.t.Errorf("got  %+v\nwant %+v", after, s.before)
	}
	for name, text := range s.earlier {
		s.Write(name, text)
	}
	s.WantPlan(s.planToken, "No changes")
}

// wantFault runs a new /restore, and wants it to fail with some words.
func (s *site) wantFault(r executor.Restoration, words ...string) *record.RestoreFault {
	s.t.Helper()
	s.must(s.restore(&r, ""))
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(r.Fault), word) {
			s.t.Fatalf("want a fault with %q, got %+v with %+v", word, r.RestoreProgress, r.Fault)
		}
	}
	return r.Fault
}
