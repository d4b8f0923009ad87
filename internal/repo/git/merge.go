package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// ConflictError means that two commits cannot be merged without a person.
type ConflictError struct {
	// Files are those in conflict.
	Files []string
	// Unrelated is true when the commits share no history. There are no Files then.
	Unrelated bool
}

func (e *ConflictError) Error() string {
	switch {
	case e.Unrelated:
		return "the branch shares no history with its target"
	case len(e.Files) == 0:
		return "the branch conflicts with its target"
	}
	return "the branch conflicts with its target in " + strings.Join(e.Files, ", ")
}

// Merge returns the tree of head merged into tip, or a *ConflictError.
func (r *Repo) Merge(ctx context.Context, tip, head string) (tree string, err error) {
	out, err := r.git(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z",
		"--end-of-options", tip, head)
	lines := fields(out)
	switch {
	case err == nil && len(lines) > 0:
		return lines[0], nil
	case exitedWith(err, 1) && len(lines) > 0:
		return "", &ConflictError{Files: slices.Compact(lines[1:])}
	case err != nil && strings.Contains(err.Error(), "unrelated histories"):
		return "", &ConflictError{Unrelated: true}
	}
	return "", fmt.Errorf("merge %s into %s: %w", head, tip, err)
}

// MergeBase returns the best common ancestor of two commits, or a
// *ConflictError if they have none.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	out, err := r.git(ctx, "merge-base", "--end-of-options", a, b)
	if exitedWith(err, 1) {
		return "", &ConflictError{Unrelated: true}
	} else if err != nil {
		return "", fmt.Errorf("find the merge base of %s and %s: %w", a, b, err)
	}
	return strings.TrimSpace(out), nil
}
