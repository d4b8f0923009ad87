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
		Short: "Write the configuration for a repository, set its webhook and try a plan",
		Long: `Set one repository up. On a terminal, whatever no flag answers is asked for.
Running it twice changes nothing, and a configuration that exists keeps all it has.

The bot's token is read from --token-file or ` + tokenVariable + `. A webhook takes an
administrator's, from --admin-token-file or ` + adminTokenVariable + `, which is not stored.`,
		Example: `  planwarden setup
  planwarden setup --repo https://git.example.com/infra/prod --token-file bot.token --approvals 1
  planwarden setup --repo https://git.example.com/acme/prod --customer acme --agent
  planwarden setup --root web --state-file web/terraform.tfstate --state-token-file state.token`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			out := cmd.OutOrStdout()
			o.Printer = &doctor.Printer{Out: out, Terminal: terminalOf(out)}
			if cmd.Flags().Changed("approvals") {
				if o.Approvals = &approvals; approvals < 0 {
					return errors.New("--approvals must be 0 or more")
				}
			}
			if o.Token != "" {
				o.Printer.Print(doctor.Subject("--token").Warn("shows in the list of processes and in your shell's history", "Prefer --token-file or "+tokenVariable+"."))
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
	flags.StringVar(&o.Repo, "repo", "", "the repository's web or clone `URL`, or its path")
	flags.StringVar(&o.Kind, "forge", "", "the forge's `KIND`, if --repo does not tell: gitlab, github or gitea")
	flags.StringVar(&o.URL, "url", "", "the forge's `URL`, if --repo does not tell")
	flags.StringVar(&tokenFile, "token-file", "", "the bot's token, in `FILE`; - is standard input")
	flags.StringVar(&o.Token, "token", "", "the bot's `TOKEN` itself, which other users of this host can see")
	flags.IntVar(&approvals, "approvals", 0, "approvals by `N` others before an apply; 0 if you work alone")
	flags.StringVar(&o.Customer, "customer", "", "put the repository in the file of the customer `NAME`")
	flags.BoolVar(&o.Agent, "agent", false, "give that customer an agent, and make its token")
	flags.StringVar(&o.PublicURL, "public-url", "", "the `URL` at which the forge can reach planwarden, for a webhook")
	flags.StringVar(&adminTokenFile, "admin-token-file", "", "a token that may set the webhook, in `FILE`")
	flags.BoolVar(&o.ResetWebhook, "reset-webhook", false, "set the webhook even if it looks right, as after a new secret")
	flags.StringVar(&o.CAFile, "ca-file", "", "trust the private CA in `FILE`; with --customer, for that customer alone")
	flags.StringVar(&o.Root, "root", "", "the root to try, by its `PATH` (default: the one that lacks least)")
	flags.StringVar(&o.StateFile, "state-file", "", "copy that root's local state in `FILE` into GitLab or Gitea")
	flags.StringVar(&o.StateName, "state-name", "", "the state's `NAME` there (default: REPOSITORY-ROOT)")
	flags.StringVar(&stateTokenFile, "state-token-file", "", "a token that may write states, in `FILE`")
	flags.BoolVar(&o.NoPlan, "no-plan", false, "leave the trial plan out")
	flags.StringVar(&o.File, "config", setup.DefaultFile, "the server's configuration `FILE`")
	cmd.MarkFlagsMutuallyExclusive("token", "token-file")
	cmd.MarkFlagsMutuallyExclusive("state-file", "no-plan")
	return cmd
}

// readToken reads the file that a flag names or, without one, a variable.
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
		return "", fmt.Errorf("%s names no file that can be read: %w", flag, errors.Unwrap(err))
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
