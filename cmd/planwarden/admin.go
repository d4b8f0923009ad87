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
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what needs attention, and what the service is doing",
		Args:  cobra.NoArgs,
	}
	setShowAction(cmd, targetFlags(cmd), (*admin.Client).Status, admin.StatusText)
	return cmd
}

func locksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "locks",
		Short: "List the root modules and states that merge requests hold or wait for",
		Args:  cobra.NoArgs,
	}
	target := targetFlags(cmd)
	setShowAction(cmd, target, (*admin.Client).Locks, admin.LocksText)
	release := &cobra.Command{
		Use:     "release MERGE_REQUEST",
		Short:   "End a merge request's holds, as /release does",
		Long:    "End a merge request's holds, as /release does. Give its URL, or its name from `planwarden locks`.",
		Example: "  planwarden locks release 'infra/prod!12'",
		Args:    cobra.ExactArgs(1),
	}
	by := byFlag(release)
	release.RunE = withClient(target, func(ctx context.Context, client *admin.Client, args []string) error {
		locks, err := client.Locks(ctx)
		if err != nil {
			return err
		}
		holder, err := admin.Holder(locks, args[0])
		if err == nil {
			err = client.Release(ctx, holder.ID, *by)
		}
		return done(release, err, "Released everything that "+holder.Name+" held.\n")
	})
	cmd.AddCommand(release)
	return cmd
}

func freezeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "freeze",
		Short: "List, set and lift freezes, which prevent new applies",
		Args:  cobra.NoArgs,
	}
	target := targetFlags(cmd)
	setShowAction(cmd, target, (*admin.Client).Freezes, admin.FreezesText)
	cmd.AddCommand(freezeSetCommand(target), freezeLiftCommand(target))
	return cmd
}

func freezeSetCommand(target *admin.Target) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set REPO --reason TEXT",
		Short:   "Prevent new applies in the repositories that match a path or glob",
		Example: "  planwarden freeze set 'infra/**' --reason 'Storage migration' --until 4h",
		Args:    cobra.ExactArgs(1),
	}
	reason := cmd.Flags().String("reason", "", "the `TEXT` that users see when their apply is refused")
	until := cmd.Flags().String("until", "",
		"end the freeze at this `TIME`, such as '2026-01-31 18:00', or after a duration, such as 4h or 7d "+
			"(default: it lasts until you lift it)")
	forgeName := cmd.Flags().String("forge", "", "freeze only on the Git host with this `NAME` under forges")
	by := byFlag(cmd)
	cmd.RunE = withClient(target, func(ctx context.Context, client *admin.Client, args []string) error {
		end, err := admin.Moment(*until, time.Now(), admin.Ahead)
		if err != nil {
			return fmt.Errorf("--until: %w", err)
		}
		order := api.FreezeOrder{Repo: args[0], Forge: *forgeName, Reason: *reason, By: *by, Until: end}
		made, err := client.Freeze(ctx, order)
		const nothing = "no repository that planwarden has seen so far: check the spelling"
		covers := cmp.Or(strings.Join(made.Covers, ", "), nothing)
		return done(cmd, err, admin.FreezesText([]api.Freeze{made})+"It covers "+covers+".\n")
	})
	return cmd
}

func freezeLiftCommand(target *admin.Target) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lift REPO",
		Short: "Lift the freeze that was set with this path or glob",
		Args:  cobra.ExactArgs(1),
	}
	forgeName := cmd.Flags().String("forge", "", "the Git host's `NAME`, if the freeze was set with --forge")
	by := byFlag(cmd)
	cmd.RunE = withClient(target, func(ctx context.Context, client *admin.Client, args []string) error {
		err := client.Lift(ctx, api.FreezeOrder{Repo: args[0], Forge: *forgeName, By: *by})
		return done(cmd, err, "Lifted the freeze of "+args[0]+".\n")
	})
	return cmd
}

func guestsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "guests [WORD...]",
		Short:   "List the managed VMs and containers, or only those that match every WORD",
		Example: "  planwarden guests pve01 10.20.0. --format csv",
	}
	var q admin.GuestQuery
	cmd.Flags().StringVar(&q.Repo, "repo", "", "show only the repositories that match this path or `GLOB`")
	cmd.Flags().StringVar(&q.Status, "status", "", "show only the guests with this `STATUS`: missing or drifted")
	format := formatFlag(cmd, "text", "json", "csv")
	cmd.RunE = withClient(targetFlags(cmd), func(ctx context.Context, client *admin.Client, words []string) error {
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
	cmd := &cobra.Command{Use: "audit", Short: "Export the audit log, oldest entry first", Args: cobra.NoArgs}
	repo := cmd.Flags().String("repo", "", "show only the repositories that match this path or `GLOB`")
	since := cmd.Flags().String("since", "",
		"start at this `TIME`, such as 2026-01-31, or this long ago, such as 24h or 30d")
	format := formatFlag(cmd, "jsonl", "csv")
	cmd.RunE = withClient(targetFlags(cmd), func(ctx context.Context, client *admin.Client, _ []string) error {
		start, err := admin.Moment(*since, time.Now(), admin.Back)
		if err != nil {
			return fmt.Errorf("--since: %w", err)
		}
		return client.Audit(ctx, cmd.OutOrStdout(), admin.AuditQuery{Repo: *repo, Format: *format, Since: start})
	})
	return cmd
}

// setShowAction makes a command print what it gets from the service, as text or as JSON.
func setShowAction[T any](
	cmd *cobra.Command, target *admin.Target, get func(*admin.Client, context.Context) (T, error), text func(T) string,
) {
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = withClient(target, func(ctx context.Context, client *admin.Client, _ []string) error {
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

// clientAction is the work of a command that calls the service.
type clientAction func(ctx context.Context, client *admin.Client, args []string) error

// withClient returns a RunE function that connects to the service and calls run.
func withClient(target *admin.Target, run clientAction) func(*cobra.Command, []string) error {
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

// formatFlag adds --format, whose default is the first of the choices.
func formatFlag(cmd *cobra.Command, choices ...string) *string {
	format := cmd.Flags().String("format", choices[0], "the output `FORMAT`: "+strings.Join(choices, " or "))
	completions := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("format", completions) // It fails only for an unknown flag.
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

// targetFlags gives a command, and its subcommands the flags that say where the service is.
func targetFlags(cmd *cobra.Command) *admin.Target {
	target := new(admin.Target)
	flags := cmd.PersistentFlags()
	flags.StringVar(&target.Config, "config", "",
		"the configuration `FILE` of a service on this machine (default planwarden.yaml)")
	flags.StringVar(&target.URL, "url", "",
		"the service's `URL`; put its admin token in PLANWARDEN_API_TOKEN (default $PLANWARDEN_URL)")
	cmd.MarkFlagsMutuallyExclusive("config", "url")
	return target
}
