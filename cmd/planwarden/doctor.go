package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/cli/setup"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/store/seal"
)

func doctorCommand() *cobra.Command {
	var o doctor.Options
	var file, adminTokenFile string
	var forAgent bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check everything that is configured, and say how to fix what fails",
		Long: `Check the Git hosts, webhooks, store, OpenTofu and Terraform, hooks, iTop, chat and
Proxmox tokens. Run it as the service's user, with the service's environment. The
service may be running. It opens no ticket and sends no message unless you ask for it.

With --agent, it checks an agent instead: its configuration file, its connection to
the server, and the machine that it runs on.

Exit codes:
  0  no check failed, but there may be warnings
  1  a check failed`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if forAgent {
				if !cmd.Flags().Changed("config") {
					file = defaultAgentFile()
				}
				err = loadForAgent(&o, file)
			} else {
				err = loadForServer(&o, file, adminTokenFile)
			}
			if err != nil {
				return err
			}
			if o.Client, err = newClient(o.Config.CAFile); err != nil {
				return err
			}
			o.NewForge = func(f config.Forge) (forge.Forge, error) { return newForge(f, o.Client) }
			results, err := doctor.Run(cmd.Context(), o)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			secrets := redact.New(o.Config.Secrets()...).With(o.AdminToken)
			printer := doctor.Printer{Out: out, Terminal: terminalOf(out), Secrets: secrets}
			printer.Print(results...)
			printer.Say("")
			if printer.Count(doctor.Failed) > 0 {
				return errors.New(printer.Tally())
			}
			printer.Say(printer.Tally())
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&file, "config", setup.DefaultFile, "the server's or the agent's configuration `FILE`")
	flags.BoolVar(&forAgent, "agent", false,
		"check the agent on this machine; reads agent.yaml in the current folder or in /etc/planwarden")
	flags.StringVar(&o.Repo, "repo", "",
		"check only the customer file, iTop, chats and Proxmox of the repository with this `PATH`")
	flags.BoolVar(&o.SendMessage, "send-message", false, "send a test message to each chat")
	flags.BoolVar(&o.OpenTicket, "open-ticket", false, "open a test incident in iTop, at the real priority")
	flags.StringVar(&adminTokenFile, "admin-token-file", "",
		"read a token that can list webhooks from `FILE` (default: $"+adminTokenVariable+")")
	flags.StringVar(&o.AdminForge, "admin-forge", "",
		"the `NAME` of the Git host that the administrator's token is for, if there are several")
	flags.StringVar(&o.ProxmoxURL, "proxmox-url", "", "the Proxmox API's `URL`, if only the provider block has it")
	flags.DurationVar(&o.Timeout, "timeout", 15*time.Second, "the time limit for each check")
	for _, serverOnly := range []string{"send-message", "open-ticket", "admin-token-file", "admin-forge"} {
		cmd.MarkFlagsMutuallyExclusive("agent", serverOnly)
	}
	return cmd
}

func loadForServer(o *doctor.Options, file, adminTokenFile string) (err error) {
	if o.Config, err = config.Load(file); err != nil {
		return err
	}
	o.AdminToken, err = readToken(adminTokenVariable, "--admin-token-file", adminTokenFile)
	return err
}

func loadForAgent(o *doctor.Options, path string) error {
	file, err := config.LoadAgent(path)
	if err != nil {
		return err
	}
	o.Config = file.Executor()
	o.Agent = &doctor.Agent{Version: versionText(), Key: func() (func(string) string, error) {
		stored, err := seal.OldKeyFile(keyFile(o.Config))
		if err != nil {
			return nil, err
		}
		// An agent without a key will generate a random one, so a random key stands in for it.
		box, err := seal.New(cmp.Or(o.Config.SecretKey, stored, rand.Text()+rand.Text()))
		return box.Hash, err
	}}
	return nil
}

// defaultAgentFile returns agent.yaml in the working folder. If that does not exist, it returns the file in the folder
// that the package, the image and the chart use.
func defaultAgentFile() string {
	installed := filepath.Join("/etc/planwarden", agentFile)
	_, notHere := os.Stat(agentFile)
	if _, err := os.Stat(installed); notHere != nil && !errors.Is(err, fs.ErrNotExist) {
		return installed
	}
	return agentFile
}
