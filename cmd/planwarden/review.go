package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/planwarden/planwarden/internal/cli/review"
	"github.com/planwarden/planwarden/internal/report"
)

// errFindings makes the exit code 2: the job was done, and its result fails --fail-on.
var errFindings = errors.New("a finding is at or above --fail-on")

func reviewCommand() *cobra.Command {
	var (
		options review.Options
		format  = review.Text
		failOn  review.Threshold
	)
	cmd := &cobra.Command{
		Use:   "review PLAN",
		Short: "Say what a plan would destroy, why, and how to avoid it",
		Long: `Review one plan, with no server. PLAN is the output of "tofu show -json", gzipped
or not, a saved plan file, or - for standard input.

Exit code 0: reviewed. 1: could not review. 2: a finding at or above --fail-on.`,
		Example: `  tofu plan -out tfplan && planwarden review tfplan --dir .
  planwarden review plan.json --dir prod/web --format sarif --fail-on confirm`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("review takes one plan: a file, or - for standard input; see `planwarden review --help`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Plan, options.Stdin = args[0], cmd.InOrStdin()
			result, err := review.Run(cmd.Context(), options)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if err := result.Write(out, review.Output{Format: format, Terminal: terminalOf(out), Version: versionText()}); err != nil {
				return err
			}
			if result.Fails(failOn) {
				return fmt.Errorf("%w %s", errFindings, &failOn)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Dir, "dir", "", "the root's source in `DIR`, for the rules that read it")
	flags.StringVar(&options.Base, "base", "", "the target branch's source in `DIR`, to find provider upgrades")
	flags.StringVar(&options.Config, "config", "", "the policy in `FILE` (default: the nearest .planwarden.yaml from --dir)")
	flags.Var(&format, "format", "text, markdown, json or sarif")
	flags.Var(&failOn, "fail-on", "exit 2 on a finding of this severity or worse: info, warn, confirm, block or never")
	return cmd
}

// terminalOf honours NO_COLOR (https://no-color.org).
func terminalOf(w io.Writer) report.Terminal {
	const readableWidth = 100
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return report.Terminal{}
	}
	width, _, _ := term.GetSize(int(file.Fd())) // 0 when it is not known
	return report.Terminal{Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: min(width, readableWidth)}
}
