package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var (
	// ErrNothingToRevert means that the tip no longer has a request's changes.
	ErrNothingToRevert = errors.New("nothing is left to revert")
	// ErrUntraceable means that the commits which would tell what a merge changed are gone.
	ErrUntraceable = errors.New("the Git host no longer has the commits that tell what the merge changed")
)

// Landing has the known commits of a merged request. Any of them may be empty, or missing from the mirror.
type Landing struct {
	// Head was the request's newest commit, and Base a commit of the target without any of the request's.
	Head, Base string
	// Commit is the newest that the merge put on the target.
	Commit string
}

// Draft is a commit's author and message.
type Draft struct{ Name, Email, Message string }

// Revert makes a commit on top of tip that undoes a landing, whether that was a
// merge commit, a squash, a rebase or a fast-forward. It may return a *ConflictError.
func (r *Repo) Revert(ctx context.Context, tip string, landing Landing, draft Draft) (commit string, err error) {
	before, after, err := r.span(ctx, landing)
	if err != nil {
		return "", err
	}
	// Git 2.38 cannot be given a merge base. Making both sides children of after has the same effect.
	ours, err := r.commitTree(ctx, tip+"^{tree}", after, draft)
	if err != nil {
		return "", err
	}
	theirs, err := r.commitTree(ctx, before+"^{tree}", after, draft)
	if err != nil {
		return "", err
	}
	tree, err := r.Merge(ctx, ours, theirs)
	if err != nil {
		return "", err
	}
	if was, err := r.resolve(ctx, tip+"^{tree}"); err != nil {
		return "", err
	} else if was == tree {
		return "", ErrNothingToRevert
	}
	return r.commitTree(ctx, tree, tip, draft)
}

func (r *Repo) commitTree(ctx context.Context, tree, parent string, draft Draft) (string, error) {
	cmd := r.command(ctx, []setting{{"user.name", draft.Name}, {"user.email", draft.Email}}, "commit-tree", "-p",
		parent, "--end-of-options", tree)
	cmd.Stdin = strings.NewReader(draft.Message)
	out, err := output(ctx, cmd)
	if err != nil {
		return "", fmt.Errorf("commit on top of %s: %w", parent, err)
	}
	return strings.TrimSpace(out), nil
}

// span returns the commits whose difference is what a landing changed.
func (r *Repo) span(ctx context.Context, l Landing) (before, after string, err error) {
	has := func(commit string) bool { return commit != "" && r.Has(ctx, commit) }
	if !has(l.Commit) || l.Commit == l.Head {
		return r.ownSpan(ctx, l, has(l.Base) && has(l.Head))
	}
	// own are the request's commits that are not on the target, which may have rebased copies of them.
	var own []logged
	if has(l.Head) {
		if own, err = r.log(ctx, "--topo-order", "--end-of-options", l.Head, "^"+l.Commit); err != nil {
			return "", "", err
		}
	}
	line, err := r.log(ctx, "--first-parent", fmt.Sprint("--max-count=", len(own)+1), "--end-of-options", l.Commit)
	switch {
	case err != nil:
		return "", "", err
	case len(line) == 0 || len(line[0].parents) == 0:
		return "", "", ErrUntraceable
	case len(own) == 1 && own[0].tree == line[0].tree && slices.Equal(own[0].parents, line[0].parents) && has(l.Base):
		// A fast-forward whose last commit was reworded.
		return r.ownSpan(ctx, l, true)
	}
	return line[landed(line, own)-1].parents[0], l.Commit, nil
}

// ownSpan is the span of the request's own commits.
func (r *Repo) ownSpan(ctx context.Context, l Landing, known bool) (before, after string, err error) {
	if !known {
		return "", "", errors.Join(ErrUntraceable, ctx.Err())
	}
	if before, err = r.MergeBase(ctx, l.Base, l.Head); err == nil && before == l.Head {
		err = ErrUntraceable
	}
	return before, l.Head, err
}

// landed counts the newest commits on the target that one merge made. That is one, unless they are rebased copies of
// the request's own commits.
func landed(line, own []logged) int {
	// Copies that were committed longer ago belong to an earlier request, on which this one was stacked.
	const rebaseSeconds = 60
	for n, c := range line {
		i := slices.IndexFunc(own, func(o logged) bool { return o.origin == c.origin })
		if i < 0 || len(c.parents) != 1 || line[0].committed-c.committed > rebaseSeconds {
			return max(n, 1)
		}
		own = slices.Delete(own, i, i+1)
	}
	return len(line)
}

// logged is a commit as `git log` lists it.
type logged struct {
	tree    string
	parents []string
	// committed is in Unix seconds.
	committed int64
	// origin is what a rebase keeps: the author, their time and the subject.
	origin string
}

func (r *Repo) log(ctx context.Context, args ...string) (commits []logged, err error) {
	out, err := r.git(ctx,
		slices.Concat([]string{"log", "-z", "--format=%T%n%P%n%ct%n%ae %at %s"}, args, []string{"--"})...)
	if err != nil {
		return nil, fmt.Errorf("list the merged commits: %w", err)
	}
	for _, entry := range fields(out) {
		parts := append(strings.SplitN(entry, "\n", 4), "", "", "")
		committed, _ := strconv.ParseInt(parts[2], 10, 64) // A commit without a time counts as old.
		commits = append(commits,
			logged{tree: parts[0], parents: strings.Fields(parts[1]), committed: committed, origin: parts[3]})
	}
	return commits, nil
}
