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

// errFindings sets the exit code to 2: the command did its work, but the result fails --fail-on.
var errFindings = errors.New("a finding is at or above --fail-on")

const failOnHelp = "exit with code 2 if a finding has this severity or a higher one: " +
	"info, warn, confirm, block or never"

func reviewCommand() *cobra.Command {
	var (
		options review.Options
		format  = review.Text
		failOn  review.Threshold
	)
	cmd := &cobra.Command{
		Use:   "review PLAN",
		Short: "Say what a plan would destroy, why, and how to avoid it",
		Long: `Review one plan, without a server. PLAN is a saved plan file, a file with the output
of "tofu show -json" (gzipped or not), or - for standard input.

Exit codes:
  0  the plan was reviewed
  1  the plan could not be reviewed
  2  a finding is at or above --fail-on`,
		Example: `  tofu plan -out tfplan && planwarden review tfplan --dir .
  planwarden review plan.json --dir prod/web --format sarif --fail-on confirm`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("review takes one plan: a file, or - for standard input; " +
					"see `planwarden review --help`")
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
			output := review.Output{Format: format, Terminal: terminalOf(out), Version: versionText()}
			if err := result.Write(out, output); err != nil {
				return err
			}
			if result.Fails(failOn) {
				return fmt.Errorf("%w %s", errFindings, &failOn)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Dir, "dir", "", "the `DIR` with the root module's code, which some rules need")
	flags.StringVar(&options.Base, "base", "", "the `DIR` with the target branch's code, to find provider upgrades")
	flags.StringVar(&options.Config, "config", "",
		"read the policy from `FILE` (default: the nearest .planwarden.yaml in or above --dir)")
	flags.Var(&format, "format", "the output format: text, markdown, json or sarif")
	flags.Var(&failOn, "fail-on", failOnHelp)
	return cmd
}

// terminalOf returns the width and colour support of w, if it is a terminal. It honours NO_COLOR
// (https://no-color.org).
func terminalOf(w io.Writer) report.Terminal {
	const readableWidth = 100
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return report.Terminal{}
	}
	width, _, _ := term.GetSize(int(file.Fd())) // 0 when it is not known
	colour := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return report.Terminal{Colour: colour, Width: min(width, readableWidth)}
}
