// Package ci plans and reviews a merge request from inside its CI job, and
// comments as the service does. It has no store, so it never applies.
//
// It sets no commit status, and its comment has its own marker. A service may be running too, whose statuses
// gate the merge and whose comment records what was approved.
package ci

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/cli/review"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/support/scratch"
)

// Options are what Run needs.
type Options struct {
	Job Job
	Env Environment
	// Forge is nil when the job has no Token.
	Forge forge.Forge
	// Plans, each as "[ROOT=]FILE", are reviewed in place of planning.
	Plans []string
	// Files are put in the engine's home or in the checkout, as config.Repo's are.
	Files map[string]string
	// SubmoduleHosts are where submodules may come from, in addition to the forge.
	SubmoduleHosts []string
	// Name distinguishes the comments of several jobs on one merge request. It may be empty.
	Name      string
	NoComment bool
	FailOn    review.Threshold
	Log       io.Writer
	// NewPlanner returns a planner that keeps all its files in dir, and hides the secrets.
	NewPlanner func(cfg *config.Server, dir string, secrets []string) (*planner.Planner, error)
}

// stateTokenVariable stands in for the server's state_token.
const stateTokenVariable = "PLANWARDEN_STATE_TOKEN"

// submoduleTokenVariable stands in for an entry of the server's module_tokens, for the forge.
const submoduleTokenVariable = "PLANWARDEN_SUBMODULE_TOKEN"

type run struct {
	Options
	dir     string
	mirror  *git.Repo
	secrets []string
}

// Run plans or reviews, and publishes the results that it has, even when it returns an error. findings is true if a
// finding is at or above FailOn.
func Run(ctx context.Context, o Options) (findings bool, err error) {
	if err := o.check(); err != nil {
		return false, err
	}
	r := &run{Options: o, secrets: append(o.Env.secrets(), o.Job.Token, o.Job.JobToken)}
	if r.dir, err = os.MkdirTemp("", "planwarden-"); err != nil {
		return false, err
	}
	defer func() {
		_ = scratch.Remove(r.dir) // The CI system removes whatever is left.
		if err != nil {
			err = errors.New(r.redactError(err))
		}
	}()
	r.mirror = git.New(filepath.Join(r.dir, "mirrors"), o.Job.CAFile).Repo(o.Job.Request.Repo)
	summary, err := r.summarize(ctx)
	if err != nil {
		return false, err
	}
	r.print(summary)
	findings = slices.ContainsFunc(summary.Roots, func(root report.Root) bool {
		return root.Review != nil && review.Result{Review: *root.Review}.Fails(o.FailOn)
	})
	return findings, errors.Join(
		planFailure(summary),
		r.writeSummary(summary),
		r.writeReport(summary),
		r.comment(ctx, summary),
	)
}

func (o Options) check() error {
	switch request := o.Job.Request; {
	case o.Name != "" && !nameForm.MatchString(o.Name):
		return errors.New("--name may have up to 60 letters, digits, dots, slashes, underscores and single dashes")
	case o.Job.Privileged && request.Fork && len(o.Plans) == 0:
		return errors.New("a plan would run a fork's code with this repository's secrets: " +
			"use `on: pull_request`, not pull_request_target")
	case o.Forge == nil && !o.NoComment && !request.Fork:
		return errors.New("CI_JOB_TOKEN cannot comment: " +
			"set the masked CI variable PLANWARDEN_TOKEN to an access token with the scope api, " +
			"and do not mark it as protected. Or add --no-comment")
	}
	return nil
}

func (r *run) summarize(ctx context.Context) (summary report.Summary, err error) {
	tip, err := r.fetch(ctx)
	if err != nil {
		return summary, err
	}
	if len(r.Plans) > 0 {
		summary, err = r.reviewFiles(ctx, tip)
	} else {
		summary, err = r.planMerge(ctx, tip)
	}
	summary.Commit = r.Job.Request.Head
	summary.Target = r.Job.Request.Target
	summary.FullURL = r.Job.Page
	summary.Next = nextStep(summary)
	return summary, err
}

// fetch fills planwarden's own mirror, and returns the tip of the target branch. The job's checkout cannot be used: it
// is shallow, and it may be a merge with an older tip.
func (r *run) fetch(ctx context.Context) (tip string, err error) {
	if err := git.CheckGit(ctx); err != nil {
		return "", err
	}
	request := r.Job.Request
	remote, err := r.remote(ctx)
	if err != nil {
		return "", err
	}
	if len(r.Plans) > 0 {
		request.Head = ""
	}
	err = withRetries(ctx, func() (time.Duration, error) {
		tip, err = r.mirror.Fetch(ctx, remote, request.Target, request.Head)
		if errors.Is(err, git.ErrNoCommit) {
			return time.Second, fmt.Errorf("%w; "+
				"if a force push replaced it, the job of the newer commit will plan instead", err)
		}
		return 0, err
	})
	return tip, err
}

func (r *run) remote(ctx context.Context) (forge.Remote, error) {
	request := r.Job.Request
	if r.Forge != nil {
		return r.Forge.Remote(ctx, request.Repo, request.Number)
	}
	return forge.Remote{
		URL:           r.Job.URL + "/" + request.Repo + ".git",
		Authorization: jobLogin(r.Job.JobToken),
		HeadRef:       fmt.Sprintf("refs/merge-requests/%d/head", request.Number),
	}, nil
}

// withRetries calls try up to four times, for as long as it fails and returns a pause.
func withRetries(ctx context.Context, try func() (pause time.Duration, err error)) error {
	const tries, maxPause = 4, 2 * time.Minute
	for n := 1; ; n++ {
		pause, err := try()
		if err == nil || pause == 0 || pause > maxPause || n == tries {
			return err
		}
		if !retry.Sleep(ctx, max(pause, time.Duration(n)*time.Second)) {
			return err
		}
	}
}

// planFailure says what could not be planned, or returns nil.
func planFailure(s report.Summary) error {
	var failed []string
	for _, root := range s.Roots {
		if root.State == report.PlanFailed {
			failed = append(failed, root.Path)
		}
	}
	if i := slices.IndexFunc(s.Notices, func(n report.Notice) bool { return n.Grave }); i >= 0 {
		return errors.New(s.Notices[i].Title)
	}
	if len(failed) > 0 {
		return fmt.Errorf("could not plan %s", markdown.Line(strings.Join(failed, ", ")))
	}
	return nil
}

func (r *run) redactError(err error) string { return redact.New(r.secrets...).String(err.Error()) }

func (r *run) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(r.Log, format+"\n", args...) // The comment and the exit code carry the result too.
}

// submoduleSites returns the hosts that submodules may come from, with their logins. It never uses the token that
// comments. GitLab's job token can read the projects that allow it.
func (r *run) submoduleSites() (sites []git.Site) {
	if token := cmp.Or(strings.TrimSpace(r.Env[submoduleTokenVariable]), r.Job.JobToken); token != "" {
		sites = append(sites, git.Site{URL: r.Job.URL, Authorization: jobLogin(token)})
	}
	for _, host := range r.SubmoduleHosts {
		if !strings.Contains(host, "://") {
			host = "https://" + host
		}
		sites = append(sites, git.Site{URL: host})
	}
	return sites
}

// jobLogin returns an Authorization header. Only GitLab's job token needs this user name.
func jobLogin(token string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("gitlab-ci-token:"+token))
}

func (r *run) repo() planner.Repo {
	repo := planner.Repo{
		Mirror: r.mirror,
		Path:   r.Job.Request.Repo,
		Config: config.Repo{Env: r.Env.forEngine(r.Job.Token), Files: r.Files},
		Remote: r.remote,
		Sites:  r.submoduleSites(),
		Forge:  forgestate.Site{Kind: r.Job.Kind, URL: r.Job.URL},
	}
	// A job only plans, so its one token is meant for reading.
	repo.Config.StateToken = repo.Config.Env[stateTokenVariable]
	repo.Config.StateReadToken = repo.Config.StateToken
	// The token is passed only to roots that have the setting `state`.
	delete(repo.Config.Env, stateTokenVariable)
	return repo
}
