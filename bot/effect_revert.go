package bot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/retry"
)

var errBranchTaken = errors.New("the revert's branch is someone else's")

func (s *scope) deliverRevert(ctx context.Context, d *delivery, want *record.Revert) error {
	reversal, err := read(ctx, s, func(c change) record.Reversal { return *c.tx.Reversal(c.ref) })
	if err != nil {
		return err
	}
	merged := d.request.Facts
	revert, err := s.openRevert(ctx, merged, reversal)
	switch refusal, refused := s.revertRefusal(err, merged); {
	case err == nil:
		s.log.Info("opened a revert", "revert", revert.Number)
		d.then = func(c change) { c.revertOpened(want, revert) }
	case refused:
		d.then = func(c change) { c.refuseRevert(refusal) }
	case time.Since(reversal.Asked) > lateness:
		return retry.Final(err)
	default:
		return err
	}
	return nil
}

// openRevert looks before each step, since an earlier try may have got through although its answer did not.
func (s *scope) openRevert(ctx context.Context, merged forge.Request, reversal record.Reversal) (forge.Request, error) {
	self, err := s.forge.Self(ctx)
	if err != nil {
		return forge.Request{}, err
	}
	since, err := s.forge.Recent(ctx, s.path, merged.MergedAt)
	if err != nil {
		return forge.Request{}, err
	}
	ours := func(r forge.Request) bool { return r.Source == s.revertBranch() && r.Author.ID == self.ID && !r.Fork }
	if i := slices.IndexFunc(since, ours); i >= 0 {
		return since[i], nil
	}
	dialect := s.forge.Dialect()
	draft := git.Draft{Name: self.Login, Email: "planwarden@localhost", Message: message.RevertCommit(merged, reversal.Asker, dialect)}
	if err := s.pushRevert(ctx, merged, reversal.Commit, draft); err != nil {
		return forge.Request{}, err
	}
	return s.forge.CreateRequest(ctx, s.path, message.RevertProposal(merged, s.revertBranch(), reversal.Asker, dialect))
}

// pushRevert creates the revert's branch, unless that has the commit of an earlier try.
func (s *scope) pushRevert(ctx context.Context, merged forge.Request, earlier string, draft git.Draft) error {
	remote, err := s.forge.Remote(ctx, s.path, s.ref.Number)
	if err != nil {
		return err
	}
	switch there, err := s.mirror.RemoteRef(ctx, remote, "refs/heads/"+s.revertBranch()); {
	case err != nil || there != "" && there == earlier:
		return err
	case there != "":
		return errBranchTaken
	}
	// Gitea calls a branch's tip the head even after the merge, and GitLab drops the ref in time.
	head, err := s.mirror.RemoteRef(ctx, remote, remote.HeadRef)
	if err != nil {
		return err
	}
	tip, err := s.fetch(ctx, merged.Target, head)
	if err != nil {
		return err
	}
	commit, err := s.mirror.Revert(ctx, tip, git.Landing{Head: cmp.Or(head, merged.Head), Base: merged.Base, Commit: merged.MergeCommit}, draft)
	if err != nil {
		return err
	}
	if err := s.commit(ctx, func(c change) error { c.tx.Reversal(c.ref).Commit = commit; return nil }); err != nil {
		return err
	}
	return s.mirror.PushNew(ctx, remote, commit, s.revertBranch())
}

// revertRefusal tells the errors that no further try would mend.
func (s *scope) revertRefusal(err error, merged forge.Request) (record.Refusal, bool) {
	switch conflict, conflicts := errors.AsType[*git.ConflictError](err); {
	case conflicts:
		return message.RevertConflict(merged.Target, conflict.Files), true
	case errors.Is(err, git.ErrNothingToRevert):
		return message.NothingToRevert(merged.Target, s.forge.Dialect()), true
	case errors.Is(err, errBranchTaken):
		return message.RevertBranchTaken(s.revertBranch()), true
	case errors.Is(err, git.ErrUntraceable), errors.Is(err, git.ErrPushRefused), errors.Is(err, git.ErrNoBranch):
		return message.RevertFailed(s.explain(err)), true
	}
	return record.Refusal{}, false
}
