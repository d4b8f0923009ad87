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

func agentCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Plan and apply for a server, on a network that it cannot reach",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// As for serve, a second signal ends the process at once, and applies go on without it.
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			cfg, err := config.LoadAgent(file)
			if err != nil {
				return err
			}
			return runAgent(ctx, cfg)
		},
	}
	cmd.Flags().StringVar(&file, "config", "agent.yaml", "the agent's configuration `FILE`")
	return cmd
}

func runAgent(ctx context.Context, file *config.Agent) error {
	if err := git.CheckGit(ctx); err != nil {
		return err
	}
	cfg := file.Executor()
	log := newLogger(cfg.Log, redact.New(cfg.Secrets()...))
	lock, err := lockDataDir(cfg.DataDir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := checkSandbox(cfg, log); err != nil {
		return err
	}
	setup, err := newAgentSetup(file, log)
	if err != nil {
		return err
	}
	agent.New(setup, log).Run(ctx)
	return nil
}

// lockDataDir keeps a second agent out of a folder. The two would remove each other's checkouts.
func lockDataDir(dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; set data_dir to a folder that planwarden may write", err)
	}
	file, err := os.OpenFile(filepath.Join(dir, "agent.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; set data_dir to a folder that planwarden may write", err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another agent is using %s: give each its own data_dir", dir), file.Close())
	}
	return file, nil
}

func newAgentSetup(file *config.Agent, log *slog.Logger) (agent.Setup, error) {
	cfg := file.Executor()
	options := local.Options{Config: cfg, Secrets: redact.New(cfg.Secrets()...), Log: log}
	var err error
	if options.Client, err = newClient(cfg.CAFile); err != nil {
		return agent.Setup{}, err
	}
	if options.Box, err = newBox(cfg); err != nil {
		return agent.Setup{}, err
	}
	if options.Engines, err = newEngines(cfg, cfg.DataDir); err != nil {
		return agent.Setup{}, err
	}
	host, err := local.New(options)
	return agent.Setup{
		File: file, Host: host, Transport: options.Client.Transport,
		Hash: options.Box.Hash, Hide: options.Secrets.String, Version: versionText(),
	}, err
}
