package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/internal/cli/admin"
	"github.com/planwarden/planwarden/internal/web/api"
)

func adminCommands() []*cobra.Command {
	return []*cobra.Command{statusCommand(), locksCommand(), freezeCommand(), guestsCommand(), auditCommand()}
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show what needs a person, and what the service is doing", Args: cobra.NoArgs}
	showing(cmd, targetFlags(cmd), (*admin.Client).Status, admin.StatusText)
	return cmd
}

func locksCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "locks", Short: "List the roots and states that are held or waited for", Args: cobra.NoArgs}
	target := targetFlags(cmd)
	showing(cmd, target, (*admin.Client).Locks, admin.LocksText)
	release := &cobra.Command{
		Use:     "release REQUEST",
		Short:   "End a merge request's holds, as /release does",
		Example: "  planwarden locks release 'infra/prod!12'",
		Args:    cobra.ExactArgs(1),
	}
	by := byFlag(release)
	release.RunE = connected(target, func(ctx context.Context, client *admin.Client, args []string) error {
		locks, err := client.Locks(ctx)
		if err != nil {
			return err
		}
		holder, err := admin.Holder(locks, args[0])
		if err == nil {
			err = client.Release(ctx, holder.ID, *by)
		}
		return done(release, err, "Released all that "+holder.Name+" held.\n")
	})
	cmd.AddCommand(release)
	return cmd
}

func freezeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "freeze", Short: "List, set and lift freezes, which stop new applies", Args: cobra.NoArgs}
	target := targetFlags(cmd)
	showing(cmd, target, (*admin.Client).Freezes, admin.FreezesText)
	cmd.AddCommand(freezeSetCommand(target), freezeLiftCommand(target))
	return cmd
}

func freezeSetCommand(target *admin.Target) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set REPO --reason TEXT",
		Short:   "Stop new applies in the repositories that a path or a glob matches",
		Example: "  planwarden freeze set 'infra/**' --reason 'Storage migration' --until 4h",
		Args:    cobra.ExactArgs(1),
	}
	reason := cmd.Flags().String("reason", "", "the `TEXT` for whoever is refused")
	until := cmd.Flags().String("until", "", "a `TIME` such as '2026-01-31 18:00', or a duration such as 4h or 7d (default: until it is lifted)")
	forgeName, by := cmd.Flags().String("forge", "", "only on the forge of this `NAME`"), byFlag(cmd)
	cmd.RunE = connected(target, func(ctx context.Context, client *admin.Client, args []string) error {
		end, err := admin.Moment(*until, time.Now(), admin.Ahead)
		if err != nil {
			return fmt.Errorf("--until: %w", err)
		}
		made, err := client.Freeze(ctx, api.FreezeOrder{Repo: args[0], Forge: *forgeName, Reason: *reason, By: *by, Until: end})
		covers := cmp.Or(strings.Join(made.Covers, ", "), "no repository that planwarden has met so far: check the spelling")
		return done(cmd, err, admin.FreezesText([]api.Freeze{made})+"It covers "+covers+".\n")
	})
	return cmd
}

func freezeLiftCommand(target *admin.Target) *cobra.Command {
	cmd := &cobra.Command{Use: "lift REPO", Short: "Lift the freeze that was set with this path or glob", Args: cobra.ExactArgs(1)}
	forgeName, by := cmd.Flags().String("forge", "", "the forge's `NAME`, if the freeze was set with one"), byFlag(cmd)
	cmd.RunE = connected(target, func(ctx context.Context, client *admin.Client, args []string) error {
		return done(cmd, client.Lift(ctx, api.FreezeOrder{Repo: args[0], Forge: *forgeName, By: *by}), "Lifted the freeze of "+args[0]+".\n")
	})
	return cmd
}

func guestsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "guests [WORD...]",
		Short:   "List the managed VMs and containers, or those that have all the words",
		Example: "  planwarden guests pve01 10.20.0. --format csv",
	}
	var q admin.GuestQuery
	cmd.Flags().StringVar(&q.Repo, "repo", "", "only the repositories that this path or `GLOB` matches")
	cmd.Flags().StringVar(&q.Status, "status", "", "only the guests with this `STATUS`: missing or drifted")
	format := choiceFlag(cmd, "text", "json", "csv")
	cmd.RunE = connected(targetFlags(cmd), func(ctx context.Context, client *admin.Client, words []string) error {
		q.Search = strings.Join(words, " ")
		if *format == "csv" {
			return client.ExportGuests(ctx, cmd.OutOrStdout(), q)
		}
		guests, err := client.Guests(ctx, q)
		if err != nil {
			return err
		}
		return show(cmd, *format, guests, admin.GuestsText)
	})
	return cmd
}

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "Export the audit log, the oldest entry first", Args: cobra.NoArgs}
	repo := cmd.Flags().String("repo", "", "only the repositories that this path or `GLOB` matches")
	since := cmd.Flags().String("since", "", "a `TIME` such as 2026-01-31, or a duration such as 24h or 30d")
	format := choiceFlag(cmd, "jsonl", "csv")
	cmd.RunE = connected(targetFlags(cmd), func(ctx context.Context, client *admin.Client, _ []string) error {
		start, err := admin.Moment(*since, time.Now(), admin.Back)
		if err != nil {
			return fmt.Errorf("--since: %w", err)
		}
		return client.Audit(ctx, cmd.OutOrStdout(), admin.AuditQuery{Repo: *repo, Format: *format, Since: start})
	})
	return cmd
}

// showing makes a command print what it gets from the service, as text or as JSON.
func showing[T any](cmd *cobra.Command, target *admin.Target, get func(*admin.Client, context.Context) (T, error), text func(T) string) {
	format := choiceFlag(cmd, "text", "json")
	cmd.RunE = connected(target, func(ctx context.Context, client *admin.Client, _ []string) error {
		found, err := get(client, ctx)
		if err != nil {
			return err
		}
		return show(cmd, *format, found, text)
	})
}

func show[T any](cmd *cobra.Command, format string, found T, text func(T) string) error {
	if format == "text" {
		return done(cmd, nil, text(found))
	}
	encoded, err := json.MarshalIndent(found, "", "  ")
	return done(cmd, err, string(encoded)+"\n")
}

func connected(target *admin.Target, run func(context.Context, *admin.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := target.Connect()
		if err != nil {
			return err
		}
		return run(cmd.Context(), client, args)
	}
}

// done prints text, unless there was an error.
func done(cmd *cobra.Command, err error, text string) error {
	if err == nil {
		_, err = io.WriteString(cmd.OutOrStdout(), text)
	}
	return err
}

// choiceFlag adds --format, whose default is the first of the choices.
func choiceFlag(cmd *cobra.Command, choices ...string) *string {
	format := cmd.Flags().String("format", choices[0], "the output's `FORMAT`: "+strings.Join(choices, " or "))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !slices.Contains(choices, *format) {
			return fmt.Errorf("--format must be %s", strings.Join(choices, " or "))
		}
		return nil
	}
	return format
}

func byFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("by", cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER")), "your `NAME`, for the audit log")
}

// targetFlags gives a command, and those under it, the flags that say where the service is.
func targetFlags(cmd *cobra.Command) *admin.Target {
	target, flags := new(admin.Target), cmd.PersistentFlags()
	flags.StringVar(&target.Config, "config", "", "the configuration `FILE` of a service on this host (default planwarden.yaml)")
	flags.StringVar(&target.URL, "url", "", "the service's `ADDRESS`, with its admin token in PLANWARDEN_API_TOKEN (default $PLANWARDEN_URL)")
	cmd.MarkFlagsMutuallyExclusive("config", "url")
	return target
}
