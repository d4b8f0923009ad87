package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/internal/cli/admin"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/scratch"
	"github.com/planwarden/planwarden/internal/web/api"
	"github.com/planwarden/planwarden/internal/web/overview"
)

// driftFound is the error for drift. It matches errFindings, so that the exit code is 2.
type driftFound struct{}

func (driftFound) Error() string        { return "the infrastructure has drifted" }
func (driftFound) Is(target error) bool { return target == errFindings }

func driftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drift [REPO]",
		Short: "Plan the default branch now, and report what has drifted",
		Long: `Plan the default branch of every configured repository, or of those that match the
path or glob REPO. Then update their drift issues and notify chat. Nothing is applied.
The running service does the work. If no service is running, this command does it.

Exit codes:
  0  no drift was found
  1  something could not be checked or reported
  2  drift was found`,
		Example: "  planwarden drift\n  planwarden drift 'infra/**' --format json",
		Args:    cobra.MaximumNArgs(1),
	}
	target := targetFlags(cmd)
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		found, err := checkDrift(ctx, target, strings.Join(args, ""))
		if err != nil {
			return err
		}
		return cmp.Or(show(cmd, *format, found, driftText), driftVerdict(found))
	}
	return cmd
}

func checkDrift(ctx context.Context, target *admin.Target, glob string) (found []api.Drift, err error) {
	client, err := target.Connect()
	if err == nil {
		found, err = client.CheckDrift(ctx, glob)
	}
	file, local := target.File()
	if !errors.Is(err, admin.ErrNoService) || !local {
		return found, err
	}
	cfg, err := config.Load(file)
	if err != nil {
		return nil, err
	}
	return checkDriftAlone(ctx, cfg, glob)
}

// checkDriftAlone checks for drift without a service. With the embedded store it works in data_dir, because the
// store's lock proves that no service is using that folder. With Redis it uses a temporary folder.
func checkDriftAlone(ctx context.Context, cfg *config.Server, glob string) (found []api.Drift, err error) {
	if err := git.CheckGit(ctx); err != nil {
		return nil, err
	}
	dataDir, storeFile := cfg.DataDir, cfg.StoreFile()
	if cfg.RedisURL != "" {
		if _, err := os.Stat(storeFile); err == nil {
			return nil, fmt.Errorf("%s has not been moved to Redis: start the service first", storeFile)
		}
		cfg.ServiceDir = dataDir
		if err = os.MkdirAll(dataDir, 0o700); err == nil {
			cfg.DataDir, err = os.MkdirTemp(dataDir, "drift-")
		}
		if err != nil {
			return nil, dataDirError(err)
		}
		defer func() { err = errors.Join(err, scratch.Remove(cfg.DataDir)) }()
	}
	s, err := wire(cfg)
	if err != nil {
		return nil, err
	}
	defer func() { _ = s.store.Close() }() // Every commit is durable already.
	warden, _, err := s.newBot(dataDir)
	if err != nil {
		return nil, err
	}
	checked, err := warden.CheckDriftAlone(ctx, glob)
	if err != nil {
		return nil, err
	}
	return api.Checked(ctx, s.source().For(overview.Operator{}), checked)
}

// driftVerdict returns the error that sets the exit code. Drift wins over a failure, because drift that was found is
// certain even if other checks failed.
func driftVerdict(found []api.Drift) (verdict error) {
	for _, d := range found {
		switch {
		case d.Trouble == "" && slices.ContainsFunc(d.Roots, func(root api.DriftedRoot) bool { return !root.Failed }):
			return driftFound{}
		case d.Trouble != "" || len(d.Roots) > 0:
			verdict = errors.New("not everything could be checked")
		case d.Undelivered != "" && verdict == nil:
			verdict = errors.New("not everything could be reported")
		}
	}
	return verdict
}

func driftText(found []api.Drift) string {
	var text strings.Builder
	line := func(indent int, format string, args ...any) {
		text.WriteString(strings.Repeat("  ", indent) + markdown.Line(fmt.Sprintf(format, args...)) + "\n")
	}
	for _, d := range found {
		if d.Trouble != "" {
			line(0, "%s: unchecked: %s", d.Repo, d.Trouble)
			d.Roots, d.LeftOut = nil, nil // Those are from an earlier check.
		} else {
			line(0, "%s: %s", d.Repo, driftTally(d))
		}
		for _, root := range d.Roots {
			if root.Failed {
				line(1, "%s: unchecked: %s", root.Path, root.Error)
			} else {
				line(1, "%s: drifted: %s", root.Path, root.Counts)
			}
			for _, change := range root.Changes {
				line(2, "%s %s", change.Action, change.Address)
			}
		}
		for _, root := range d.LeftOut {
			line(1, "%s: left out: %s", root.Path, root.Reason)
		}
		if d.IssueURL != "" {
			line(1, "Issue: %s", d.IssueURL)
		}
		if d.Undelivered != "" {
			line(1, "Not delivered yet, and will be retried: %s", d.Undelivered)
		}
	}
	return text.String()
}

func driftTally(d api.Drift) string {
	drifted := len(slices.DeleteFunc(slices.Clone(d.Roots), func(root api.DriftedRoot) bool { return root.Failed }))
	var parts []string
	for i, n := range []int{drifted, len(d.Roots) - drifted, len(d.LeftOut), d.Clean} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, []string{" drifted", " unchecked", " left out", " clean"}[i]))
		}
	}
	if len(parts) == 0 {
		return "no roots"
	}
	return fmt.Sprintf("%s (commit %.7s on %s)", strings.Join(parts, ", "), d.Commit, d.Branch)
}
