package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/planwarden/planwarden/bot"
	"github.com/planwarden/planwarden/bot/upkeep"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/hub"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/local"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitea"
	"github.com/planwarden/planwarden/internal/forge/github"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/metrics"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/support/cabundle"
	"github.com/planwarden/planwarden/internal/ticket"
	"github.com/planwarden/planwarden/internal/web/overview"
)

// service is the parts of a running planwarden.
type service struct {
	config  *config.Server
	store   store.Store
	forges  map[string]forge.Forge
	box     *seal.Box
	client  *http.Client
	secrets *redact.Redactor
	log     *slog.Logger
	metrics *metrics.Metrics
	engines *engine.Engines
	hub     *hub.Hub
}

// wire makes the parts from the configuration. The caller closes the store.
func wire(cfg *config.Server) (s *service, err error) {
	s = &service{config: cfg, secrets: redact.New(cfg.Secrets()...)}
	s.log = newLogger(cfg.Log, s.secrets)
	s.hub = hub.New(versionText(), s.log)
	s.metrics = metrics.New(metrics.Options{Version: versionText(), Forges: slices.Collect(maps.Keys(cfg.Forges)), Poll: cfg.Poll})
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; set data_dir to a folder that planwarden may write", err)
	}
	if s.client, err = newClient(cfg.CAFile); err != nil {
		return nil, err
	}
	if s.forges, err = newForges(cfg, s.client, s.log); err != nil {
		return nil, err
	}
	if s.box, err = newBox(cfg); err != nil {
		return nil, err
	}
	if s.engines, err = newEngines(cfg, cfg.DataDir); err != nil {
		return nil, err
	}
	s.store, err = openStore(cfg)
	return s, err
}

// newBot returns the bot, and this machine as its executor. backupDir gets the store's copy before a migration.
func (s *service) newBot(backupDir string) (*bot.Bot, executor.Host, error) {
	host, err := local.New(local.Options{
		Config: s.config, Engines: s.engines, Box: s.box, Client: s.client, Secrets: s.secrets, Log: s.log,
	})
	if err != nil {
		return nil, nil, err
	}
	tokens, err := s.expiringTokens()
	if err != nil {
		return nil, nil, err
	}
	warden, err := bot.New(bot.Options{
		Setup: bot.Setup{
			Config: s.config, Forges: s.forges, Host: host, Chat: notify.NewSender(s.client), Tokens: tokens,
			Tickets: func(target ticket.Target) ticket.System { return ticket.Connect(target, s.client) },
			Hide:    s.secrets.String,
		},
		Store: s.store, Agents: s.hub, Log: s.log, Metrics: s.metrics,
		Marks:  upkeep.MarkFile(filepath.Join(s.config.DataDir, "store-mark.json")),
		BackUp: func(ctx context.Context) error { return s.backUpBeforeMigration(ctx, backupDir) },
	})
	return warden, host, err
}

func (s *service) backUpBeforeMigration(ctx context.Context, dir string) error {
	path := filepath.Join(dir, fmt.Sprintf("before-format-%d.backup", record.Format))
	s.log.Info("migrating the store", "backup", path)
	return saveBackup(path, func(w io.Writer) error { return store.Backup(ctx, s.store, w) })
}

// source is what the dashboard and the API read from.
func (s *service) source() overview.Source {
	source := overview.Source{Store: s.store, Config: s.config, Dialects: map[string]forge.Dialect{}}
	for name, f := range s.forges {
		source.Dialects[name] = f.Dialect()
	}
	return source
}

// newPlanner returns a planner for one command, with all its files in dir.
func newPlanner(cfg *config.Server, dir string, secrets []string) (*planner.Planner, error) {
	client, err := newClient(cfg.CAFile)
	if err != nil {
		return nil, err
	}
	engines, err := newEngines(cfg, dir)
	options := planner.Options{Dir: filepath.Join(dir, "work"), Engines: engines, Secrets: secrets, Client: client}
	options.Limits = cfg.Limits
	return planner.New(options), err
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
