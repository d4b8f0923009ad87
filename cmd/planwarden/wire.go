package main

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/planwarden/planwarden/bot"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitea"
	"github.com/planwarden/planwarden/internal/forge/github"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/metrics"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/cabundle"
)

// wire makes the bot's parts from the configuration. The caller closes the store.
func wire(cfg *config.Server) (opts bot.Options, err error) {
	opts = bot.Options{Config: cfg, Secrets: redact.New(cfg.Secrets()...)}
	opts.Log = newLogger(cfg.Log, opts.Secrets)
	opts.Metrics = metrics.New(metrics.Options{Version: versionText(), Forges: slices.Collect(maps.Keys(cfg.Forges)), Poll: cfg.Poll})
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return opts, fmt.Errorf("%w; set data_dir to a folder that planwarden may write", err)
	}
	if opts.Client, err = newClient(cfg.CAFile); err != nil {
		return opts, err
	}
	if opts.Forges, err = newForges(cfg, opts.Client, opts.Log); err != nil {
		return opts, err
	}
	if opts.Box, err = newBox(cfg); err != nil {
		return opts, err
	}
	if opts.Engines, err = newEngines(cfg, cfg.DataDir); err != nil {
		return opts, err
	}
	opts.Store, err = openStore(cfg)
	return opts, err
}

// newPlanner returns a planner for one command, with all its files in dir.
func newPlanner(cfg *config.Server, dir string, secrets []string) (*planner.Planner, error) {
	engines, err := newEngines(cfg, dir)
	return planner.New(planner.Options{Dir: filepath.Join(dir, "work"), Engines: engines, Secrets: secrets}), err
}

func newLogger(cfg config.Log, secrets *redact.Redactor) *slog.Logger {
	options := &slog.HandlerOptions{Level: cfg.Level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if err, ok := a.Value.Any().(error); ok {
			return slog.String(a.Key, secrets.String(err.Error()))
		}
		return a
	}}
	if cfg.Format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func newClient(caFile string) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if caFile != "" {
		trusted, err := cabundle.Pool(caFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: trusted, MinVersion: tls.VersionTLS12}
	}
	return &http.Client{Transport: transport, Timeout: 30 * time.Second}, nil
}

var adapters = map[string]func(forge.Options) (forge.Forge, error){config.GitLab: gitlab.New, config.GitHub: github.New, config.Gitea: gitea.New}

func newForge(f config.Forge, client *http.Client) (forge.Forge, error) {
	options := forge.Options{URL: f.URL, Token: f.Token, WebhookSecret: f.WebhookSecret, Client: client}
	if f.App != nil {
		options.AppID, options.AppKey = int64(f.App.ID), f.App.PrivateKey
	}
	return adapters[f.Kind](options)
}

func newForges(cfg *config.Server, client *http.Client, log *slog.Logger) (map[string]forge.Forge, error) {
	forges := map[string]forge.Forge{}
	for name, f := range cfg.Forges {
		adapter, err := newForge(f, client)
		if err != nil {
			return nil, fmt.Errorf("forges.%s: %w", name, err)
		}
		if f.WebhookSecret == "" {
			log.Warn("with no webhook_secret, no delivery is accepted and only the sweep finds work", "forge", name, "poll", cfg.Poll)
		}
		forges[name] = adapter
	}
	return forges, nil
}
