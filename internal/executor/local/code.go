package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/repo/survey"
)

// fewRequests is the request number below which a repository is taken to have few refs. Every merge request leaves one
// or two.
const fewRequests = 1000

func (w *worksite) remoteToFetch(ctx context.Context) (forge.Remote, error) {
	remote, err := w.Remote(ctx)
	remote.FewRefs = w.Ref.Number < fewRequests
	return remote, err
}

func (w *worksite) Fetch(ctx context.Context, branch, head string) (tip string, err error) {
	remote, err := w.remoteToFetch(ctx)
	if err != nil {
		return "", err
	}
	return w.mirror.Fetch(ctx, remote, branch, head)
}

func (w *worksite) Has(ctx context.Context, commits ...string) bool {
	return w.mirror.Has(ctx, commits...)
}

func (w *worksite) MergeBase(ctx context.Context, a, b string) (string, error) {
	return w.mirror.MergeBase(ctx, a, b)
}

func (w *worksite) Survey(ctx context.Context, source record.Source) (*survey.Survey, *record.Obstacle, error) {
	found, err := w.planner.Survey(ctx, w.plannerRepo(), source)
	if obstacle := planner.Obstacle(err, w.explain); obstacle != nil {
		return found, obstacle, nil
	}
	return found, nil, err
}

// obtain brings a source into the mirror, which lacks it when another replica surveyed it.
func (w *worksite) obtain(ctx context.Context, source record.Source, target string) error {
	commits := []string{source.Tip, cmp.Or(source.Head, source.Tip)}
	if w.Has(ctx, commits...) {
		return nil
	}
	remote, err := w.remoteToFetch(ctx)
	if err == nil {
		err = w.mirror.FetchMissing(ctx, remote, target, source.Tip, source.Head)
	}
	if err != nil && !w.Has(ctx, commits...) {
		return fmt.Errorf("%w: %w", executor.ErrFetch, err)
	}
	return nil
}

// obtainCommit fetches a commit into the mirror. An agent needs that, since it was the server that fetched the branch.
func (w *worksite) obtainCommit(ctx context.Context, commit string) error {
	if w.Has(ctx, commit) {
		return nil
	}
	remote, err := w.Remote(ctx)
	if err != nil {
		return err
	}
	return w.mirror.FetchCommit(ctx, remote, commit)
}

func (w *worksite) plannerRepo() planner.Repo {
	return planner.Repo{
		Mirror: w.mirror, Config: w.Repo, Path: w.Path, FirstPath: w.Ref.Repo,
		Forge: forgestate.Site{Kind: w.ForgeKind, URL: w.ForgeURL}, Remote: w.Remote, Relay: w.Relay,
	}
}

func (w *worksite) Tidy(ctx context.Context) {
	w.warnUnremoved(w.planner.Drop(w.Ref.Key()))
	remote, err := w.Remote(ctx)
	if err == nil {
		err = w.mirror.Forget(ctx, remote.HeadRef)
	}
	if err != nil {
		w.Log.Warn("cannot drop a request's commits from the mirror", "error", err)
	}
}

var errBranchTaken = errors.New("the revert's branch is someone else's")

func (w *worksite) PushRevert(ctx context.Context, revert executor.Revert) (*record.Refusal, error) {
	err := w.pushRevert(ctx, revert)
	switch conflict, conflicts := errors.AsType[*git.ConflictError](err); {
	case conflicts:
		return &record.Refusal{
			Kind: record.RefuseRevertConflict, Subject: revert.Merged.Target, Names: conflict.Files,
		}, nil
	case errors.Is(err, git.ErrNothingToRevert):
		return &record.Refusal{Kind: record.RefuseNothingToRevert, Subject: revert.Merged.Target}, nil
	case errors.Is(err, errBranchTaken):
		return &record.Refusal{Kind: record.RefuseBranchTaken, Subject: revert.Branch}, nil
	case errors.Is(err, git.ErrUntraceable), errors.Is(err, git.ErrPushRefused), errors.Is(err, git.ErrNoBranch):
		return &record.Refusal{Kind: record.RefuseRevertFailed, Cause: w.explain(err)}, nil
	}
	return nil, err
}

func (w *worksite) pushRevert(ctx context.Context, revert executor.Revert) error {
	remote, err := w.Remote(ctx)
	if err != nil {
		return err
	}
	switch there, err := w.mirror.RemoteRef(ctx, remote, "refs/heads/"+revert.Branch); {
	case err != nil || there != "" && there == revert.Earlier:
		return err
	case there != "":
		return errBranchTaken
	}
	// Gitea calls a branch's tip the head even after the merge, and GitLab drops the ref in time.
	head, err := w.mirror.RemoteRef(ctx, remote, remote.HeadRef)
	if err != nil {
		return err
	}
	merged := revert.Merged
	tip, err := w.Fetch(ctx, merged.Target, head)
	if err != nil {
		return err
	}
	landing := git.Landing{Head: cmp.Or(head, merged.Head), Base: merged.Base, Commit: merged.MergeCommit}
	draft := git.Draft{Name: revert.Author, Email: "planwarden@localhost", Message: revert.Message}
	commit, err := w.mirror.Revert(ctx, tip, landing, draft)
	if err != nil {
		return err
	}
	if err := revert.Save(ctx, commit); err != nil {
		return err
	}
	return w.mirror.PushNew(ctx, remote, commit, revert.Branch)
}
