package main

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/download"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/sandbox"
)

// newEngines returns engines that keep their cache in dir. They have no sandbox if cfg was not read from a file, as in
// a CI job.
func newEngines(cfg *config.Server, dir string) (*engine.Engines, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding planwarden's own binary, which runs applies: %w", err)
	}
	host, err := engine.NewSandbox(cfg)
	if err != nil {
		return nil, err
	}
	client, err := newClient(cfg.CAFile)
	if err != nil {
		return nil, err
	}
	client.Timeout = 0 // A download has a longer limit of its own.
	downloads, err := download.New(filepath.Join(dir, "cache", "engines"), cfg.EngineDownloads, client)
	if err != nil {
		return nil, err
	}
	return engine.New(engine.Options{
		CacheDir: filepath.Join(dir, "cache"), CAFile: cfg.CAFile, Programs: cfg.Engines,
		Runner: []string{self, runnerCommand}, Limits: cfg.Limits, Sandbox: host, Downloads: downloads,
	}), nil
}

// checkSandbox logs how the service's secrets are protected from plans. It fails if the configuration would expose a
// secret to them.
func checkSandbox(cfg *config.Server, log *slog.Logger) error {
	status, err := engine.CheckSandbox(cfg)
	if err != nil {
		return err
	}
	if status.Weak {
		log.Warn(status.Summary)
	} else {
		log.Info(status.Summary)
	}
	return sandbox.Conceal()
}

// recheckSandbox calls checkSandbox if a reload changes the sandbox settings. For any other reload, newEngines has
// already made the checks.
func recheckSandbox(before, after *config.Server, log *slog.Logger) error {
	if reflect.DeepEqual(before.Sandbox, after.Sandbox) {
		return nil
	}
	return checkSandbox(after, log)
}
