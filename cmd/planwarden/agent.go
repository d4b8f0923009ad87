package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/agent"
	"github.com/planwarden/planwarden/internal/executor/local"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/repo/git"
)

const agentFile = "agent.yaml"

func agentCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Run an agent, which plans and applies in a network that the server cannot reach",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// As with serve, a second signal ends the process at once, and running applies continue.
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			cfg, err := config.LoadAgent(file)
			if err != nil {
				return err
			}
			return runAgent(ctx, cfg)
		},
	}
	cmd.Flags().StringVar(&file, "config", agentFile, "the agent's configuration `FILE`")
	return cmd
}

func runAgent(ctx context.Context, file *config.Agent) error {
	if err := git.CheckGit(ctx); err != nil {
		return err
	}
	cfg := file.Executor()
	log := newLog(cfg)
	lock, err := lockDataDir(cfg.DataDir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := checkSandbox(cfg, log.Logger); err != nil {
		return err
	}
	options, err := agentOptions(cfg, log.Logger)
	if err != nil {
		return err
	}
	host, err := local.New(options)
	if err != nil {
		return err
	}
	running := &runningAgent{agent: agent.New(agentSetup(options, host), log.Logger), options: options, host: host}
	stopReloading := (&reloader{log: log, use: running.use, config: cfg}).start(ctx)
	defer stopReloading()
	running.agent.Run(ctx)
	return nil
}

// runningAgent holds the parts of an agent that a reload replaces.
type runningAgent struct {
	agent   *agent.Agent
	options local.Options
	host    *local.Host
}

// use switches to cfg. It does everything that can fail before it changes anything.
func (r *runningAgent) use(_ context.Context, cfg *config.Server) error {
	options, err := agentOptions(cfg, r.options.Log)
	if err != nil {
		return err
	}
	if err := recheckSandbox(r.options.Config, cfg, options.Log); err != nil {
		return err
	}
	options.Box = r.options.Box // Its keys change only with a restart.
	r.options = options
	r.host = r.host.With(options)
	r.agent.Reload(agentSetup(options, r.host))
	return nil
}

// lockDataDir prevents a second agent from using dir. Two agents would remove each other's checkouts.
func lockDataDir(dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, dataDirError(err)
	}
	file, err := os.OpenFile(filepath.Join(dir, "agent.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, dataDirError(err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		inUse := fmt.Errorf("another agent is using %s: give each agent its own data_dir", dir)
		return nil, errors.Join(inUse, file.Close())
	}
	return file, nil
}

func agentOptions(cfg *config.Server, log *slog.Logger) (options local.Options, err error) {
	options = local.Options{Config: cfg, Secrets: redact.New(cfg.Secrets()...), Log: log}
	if options.Client, err = newClient(cfg.CAFile); err != nil {
		return options, err
	}
	if options.Box, err = newBox(cfg); err != nil {
		return options, err
	}
	options.Engines, err = newEngines(cfg, cfg.DataDir)
	return options, err
}

func agentSetup(options local.Options, host *local.Host) agent.Setup {
	return agent.Setup{
		File: options.Config.AgentFile(), Host: host, Transport: options.Client.Transport,
		Hash: options.Box.Hash, Hide: options.Secrets.String, Version: versionText(),
	}
}
