package git

import (
	"context"
	"fmt"

	"github.com/planwarden/planwarden/internal/support/diff"
)

// Diff compares two commits or trees. Like the forges, it follows renamed files.
func (r *Repo) Diff(ctx context.Context, from, to string) (diff.Diff, error) {
	patch, err := r.git(ctx, "diff-tree", "-r", "--patch", "--find-renames", "--end-of-options", from, to)
	if err != nil {
		return nil, fmt.Errorf("compare %s with %s: %w", from, to, err)
	}
	return diff.Parse(patch), nil
}
