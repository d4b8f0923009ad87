package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/cli/setup"
	"github.com/planwarden/planwarden/internal/support/textfile"
)

const (
	tokenVariable      = "PLANWARDEN_TOKEN"
	adminTokenVariable = "PLANWARDEN_FORGE_ADMIN_TOKEN"
	stateTokenVariable = "PLANWARDEN_STATE_TOKEN"
)

func setupCommand() *cobra.Command {
	o := setup.Options{NewClient: newClient, NewForge: newForge, NewPlanner: newPlanner}
	var tokenFile, adminTokenFile, stateTokenFile string
	var approvals int
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Write the configuration for a repository, create its webhook and try a plan",
		Long: `Set up one repository. On a terminal, setup asks for anything that the flags leave out.
It is safe to run again, and it keeps everything in an existing configuration file.

The bot's token is read from --token-file or ` + tokenVariable + `. Creating a webhook needs
an administrator's token, from --admin-token-file or ` + adminTokenVariable + `.
The administrator's token is never stored.`,
		Example: `  planwarden setup
  planwarden setup --repo https://git.example.com/infra/prod --token-file bot.token --approvals 1
  planwarden setup --repo https://git.example.com/acme/prod --customer acme --agent
  planwarden setup --root web --state-file web/terraform.tfstate --state-token-file state.token`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			out := cmd.OutOrStdout()
			o.Printer = &doctor.Printer{Out: out, Terminal: terminalOf(out)}
			if cmd.Flags().Changed("approvals") {
				o.Approvals = &approvals
				if approvals < 0 {
					return errors.New("--approvals must be 0 or more")
				}
			}
			if o.Token != "" {
				const text = "is visible in the process list and in your shell's history"
				o.Printer.Print(doctor.Subject("--token").Warn(text, "Use --token-file or "+tokenVariable+" instead."))
			} else if o.Token, err = readToken(tokenVariable, "--token-file", tokenFile); err != nil {
				return err
			}
			if o.AdminToken, err = readToken(adminTokenVariable, "--admin-token-file", adminTokenFile); err != nil {
				return err
			}
			if o.StateToken, err = readToken(stateTokenVariable, "--state-token-file", stateTokenFile); err != nil {
				return err
			}
			if o.StateName != "" && o.StateFile == "" {
				return errors.New("--state-name needs --state-file")
			}
			if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
				o.Prompter = setup.Terminal{FD: fd, In: os.Stdin, Out: cmd.ErrOrStderr()}
			}
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			return setup.Run(ctx, o)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Repo, "repo", "", "the repository's web or clone `URL`, or its path, such as infra/prod")
	flags.StringVar(&o.Kind, "forge", "", "the `KIND` of Git host, if setup cannot detect it: gitlab, github or gitea")
	flags.StringVar(&o.URL, "url", "", "the Git host's `URL`, if setup cannot detect it from --repo")
	flags.StringVar(&tokenFile, "token-file", "", "read the bot's token from `FILE`; - is standard input")
	flags.StringVar(&o.Token, "token", "", "the bot's `TOKEN`; other users of this machine can see it")
	flags.IntVar(&approvals, "approvals", 0, "require approvals from `N` other users for an apply; 0 if you work alone")
	flags.StringVar(&o.Customer, "customer", "", "put the repository in the configuration file of the customer `NAME`")
	flags.BoolVar(&o.Agent, "agent", false, "with --customer, give the customer an agent, and generate its token")
	flags.StringVar(&o.PublicURL, "public-url", "",
		"the `URL` at which the Git host can reach planwarden; setup creates a webhook for it")
	flags.StringVar(&adminTokenFile, "admin-token-file", "",
		"read a token that can create the webhook from `FILE` (default: $"+adminTokenVariable+")")
	flags.BoolVar(&o.ResetWebhook, "reset-webhook", false,
		"set the webhook again even if it looks correct; use this after you change its secret")
	flags.StringVar(&o.CAFile, "ca-file", "",
		"trust the private certificate authority (CA) in `FILE`; with --customer, only for that customer")
	flags.StringVar(&o.Root, "root", "",
		"the `PATH` of the root module for the trial plan (default: the root with the fewest warnings)")
	flags.StringVar(&o.StateFile, "state-file", "", "copy the root module's local state `FILE` into GitLab or Gitea")
	flags.StringVar(&o.StateName, "state-name", "", "the `NAME` of the copied state (default: REPOSITORY-ROOT)")
	flags.StringVar(&stateTokenFile, "state-token-file", "",
		"read a token that can write state from `FILE` (default: $"+stateTokenVariable+")")
	flags.BoolVar(&o.NoPlan, "no-plan", false, "skip the trial plan")
	flags.StringVar(&o.File, "config", setup.DefaultFile, "the server's configuration `FILE`")
	cmd.MarkFlagsMutuallyExclusive("token", "token-file")
	cmd.MarkFlagsMutuallyExclusive("state-file", "no-plan")
	return cmd
}

// readToken reads a token from the file given with flag or, if file is empty, from the environment variable.
func readToken(variable, flag, file string) (string, error) {
	var data []byte
	var err error
	switch file {
	case "":
		return strings.TrimSpace(os.Getenv(variable)), nil
	case "-":
		data, err = io.ReadAll(os.Stdin)
	default:
		data, err = os.ReadFile(file)
	}
	if err != nil {
		// The path is left out, in case the token was given in its place.
		return "", fmt.Errorf("%s names a file that cannot be read: %w", flag, errors.Unwrap(err))
	}
	data, err = io.ReadAll(textfile.NewReader(bytes.NewReader(data)))
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	token := strings.TrimSpace(string(data))
	if token == "" {
		return "", fmt.Errorf("%s names an empty file", flag)
	}
	return token, nil
}
