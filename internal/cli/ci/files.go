package ci

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/review"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// reviewFiles reviews plans that the job made itself, with the policy of the target branch.
func (r *run) reviewFiles(ctx context.Context, tip string) (summary report.Summary, err error) {
	base, policy := filepath.Join(r.dir, "base"), filepath.Join(r.dir, config.ProjectFile)
	tree, err := r.repo().Clone(ctx, tip, http.DefaultClient, config.DefaultLimits) // Sync fetches no LFS file.
	if err != nil {
		return summary, err
	}
	rules, err := tree.ReadFile(config.ProjectFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return summary, err
	}
	if _, err := config.ParseProject(config.ProjectFile, rules); err != nil {
		return obstacleSummary(&record.Obstacle{Kind: record.BadTargetProject, Cause: r.redactError(err)}), nil
	}
	// The policy is written even if it is empty, so that the merge request's own policy is not read instead.
	if err := errors.Join(os.WriteFile(policy, rules, 0o600), git.NewCheckout(base).Sync(ctx, tree)); err != nil {
		return summary, err
	}
	for _, argument := range r.Plans {
		dir, file := splitPlan(argument)
		root := report.Root{Path: filepath.ToSlash(file), State: report.Planned}
		options := review.Options{Plan: file, Stdin: os.Stdin, Dir: dir, Base: base, Config: policy, Secrets: r.secrets}
		result, err := review.Run(ctx, options)
		root.Review = &result.Review
		sameRoot := func(other report.Root) bool { return other.Path == result.Root }
		if err != nil {
			root = r.failedRoot(root.Path, err)
		} else if dir != "" && !slices.ContainsFunc(summary.Roots, sameRoot) {
			root.Path = result.Root
		}
		summary.Roots = append(summary.Roots, root)
	}
	return summary, ctx.Err()
}

// splitPlan parses "[ROOT=]FILE". Without ROOT, dir is the file's folder if that contains configuration files, and
// otherwise "".
func splitPlan(argument string) (dir, file string) {
	if _, err := os.Stat(argument); err != nil {
		if dir, file, named := strings.Cut(argument, "="); named {
			return dir, file
		}
	}
	entries, _ := os.ReadDir(filepath.Dir(argument))
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return hclfile.IsConfiguration(entry.Name()) || entry.Name() == "terragrunt.hcl"
	}) {
		return filepath.Dir(argument), argument
	}
	return "", argument
}

// ParseFiles reads arguments of the form "DEST[=SOURCE]" for Options.Files.
func ParseFiles(arguments []string) (map[string]string, error) {
	files := map[string]string{}
	for _, argument := range arguments {
		dest, source, named := strings.Cut(argument, "=")
		if !named {
			source = dest
		}
		if rest, inHome := strings.CutPrefix(source, "~/"); inHome {
			source = filepath.Join(os.Getenv("HOME"), rest)
		}
		if !filepath.IsLocal(strings.TrimPrefix(dest, "~/")) {
			return nil, fmt.Errorf(`--file %s must be a path within the repository, `+
				`or "~/PATH" in quotes for the engine's home`, dest)
		}
		// The source is not repeated, in case a file's contents were given in its place.
		source, err := filepath.Abs(source)
		if info, statErr := os.Stat(source); err != nil || statErr != nil || info.IsDir() {
			return nil, fmt.Errorf("--file %s: its source is not a readable file", dest)
		}
		files[path.Clean(dest)] = source
	}
	return files, nil
}
