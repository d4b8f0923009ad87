package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/internal/cli/control"
	"github.com/planwarden/planwarden/internal/config"
)

// reloadWait is how long the command waits for the service's answer.
const reloadWait = 80 * time.Second

func reloadCommand() *cobra.Command {
	var file string
	var request control.Request
	cmd := &cobra.Command{
		Use:   "reload",
		Short: "Reload the configuration of the server or agent on this machine",
		Long: `Make the running server or agent read its configuration again, with the files that it
includes. Running applies keep the configuration that they started with.

Exit codes:
  0  the service now uses the file. If a customer's file has a mistake, the
     output names that file, and only that customer is stopped
  1  the file was refused, and nothing has changed`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			dataDir, err := config.LoadDataDir(file)
			if errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%w; give the service's configuration file with --config", err)
			} else if err != nil {
				return fmt.Errorf("nothing has changed: %w", err)
			}
			if request.File, err = filepath.Abs(file); err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), reloadWait)
			defer cancel()
			answer, err := control.Reload(ctx, dataDir, request)
			if answer.Refusal != "" {
				return errors.New("nothing has changed: " + answer.Refusal)
			}
			return done(cmd, err, reloadedText(file, answer))
		},
	}
	cmd.Flags().StringVar(&file, "config", "planwarden.yaml", "the server's or the agent's configuration `FILE`")
	cmd.Flags().BoolVar(&request.Forget, "forget", false,
		"allow a repository that was removed from a customer's file to be served by a wider entry under repos")
	return cmd
}

func reloadedText(file string, answer control.Answer) string {
	text := "The service now uses " + file + ".\n"
	for _, pattern := range answer.Unmatched {
		text += fmt.Sprintf("include: %s matches no file.\n", pattern)
	}
	for _, fault := range answer.Faults {
		text += fmt.Sprintf("\nSTOPPED: nothing is planned or applied for %s until this is fixed:\n  %s\n",
			fault.File, strings.ReplaceAll(fault.Reason, "\n", "\n  "))
	}
	return text
}
