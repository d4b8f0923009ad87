// Command planwarden plans merge requests, says what each would destroy, and applies them when a user asks.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/internal/executor/engine"
)

// runnerCommand is the hidden argument that starts this binary as the parent process of an apply.
const runnerCommand = "internal-runner"

// version is set when a release is linked.
var version string

func main() {
	if len(os.Args) > 1 && os.Args[1] == runnerCommand {
		os.Exit(engine.RunnerMain(os.Args[2:]))
	}
	if err := rootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "planwarden:", err)
		if errors.Is(err, errFindings) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "planwarden",
		Short:         "Plans merge requests, says what each would destroy, and applies them when you ask",
		Version:       versionText(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(serveCommand(), agentCommand(), reloadCommand(), setupCommand(), doctorCommand())
	root.AddCommand(ciCommand(), rootsCommand(), reviewCommand(), rulesCommand(), versionCommand())
	root.AddCommand(backupCommand(), restoreCommand(), unsealCommand(), driftCommand())
	root.AddCommand(adminCommands()...)
	root.SetVersionTemplate("planwarden {{.Version}}\n")
	explainArguments(root)
	complete(root)
	return root
}

// explainArguments adds the usage line to each error about the arguments of cmd and its subcommands.
func explainArguments(cmd *cobra.Command) {
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return fmt.Errorf("%w; write `%s`", err, cmd.UseLine())
			}
			return nil
		}
	}
	for _, child := range cmd.Commands() {
		explainArguments(child)
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "planwarden", versionText())
			return err
		},
	}
}

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

// untilInterrupted returns a context that the first signal cancels, so that the command can stop its engines and
// remove its files. A second signal ends the process at once.
func untilInterrupted(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
