package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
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

// service holds the parts of a running planwarden for one configuration.
type service struct {
	// A reload keeps these fields.
	store   store.Store
	box     *seal.Box
	log     *serviceLog
	metrics *metrics.Metrics
	hub     *hub.Hub

	config  *config.Server
	secrets *redact.Redactor
	client  *http.Client
	forges  map[string]forge.Forge
	// switches are the forges that the workers use. Through them, a running apply gets a renewed token too.
	switches map[string]*forge.Switch
	tokens   []upkeep.Token
	engines  *engine.Engines
}

// wire makes the parts from the configuration. The caller closes the store.
func wire(cfg *config.Server) (s *service, err error) {
	s = &service{log: newLog(cfg), config: &config.Server{}}
	s.hub = hub.New(versionText(), s.log.Logger)
	s.metrics = metrics.New(metrics.Options{Version: versionText(), Settings: metricsSettings(cfg)})
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return nil, dataDirError(err)
	}
	if s, err = s.with(cfg); err != nil {
		return nil, err
	}
	if s.box, err = newBox(cfg); err != nil {
		return nil, err
	}
	s.store, err = openStore(cfg)
	return s, err
}

// with returns the parts for another configuration, and leaves s as it is.
// An adapter whose settings are the same is kept, with its connections and caches.
func (s *service) with(cfg *config.Server) (_ *service, err error) {
	next := *s
	next.config = cfg
	next.secrets = redact.New(cfg.Secrets()...)
	if s.client == nil || cfg.CACerts != s.config.CACerts {
		if next.client, err = newClient(cfg.CAFile); err != nil {
			return nil, err
		}
	}
	next.forges = map[string]forge.Forge{}
	next.switches = map[string]*forge.Switch{}
	for name, f := range cfg.Forges {
		if next.client == s.client && reflect.DeepEqual(f, s.config.Forges[name]) {
			next.forges[name] = s.forges[name]
		} else if next.forges[name], err = next.connect(name, f); err != nil {
			return nil, err
		}
		next.switches[name] = forge.NewSwitch(next.forges[name])
		if before, had := s.config.Forges[name]; had && before.Kind == f.Kind && before.URL == f.URL {
			next.switches[name] = s.switches[name]
		}
	}
	if next.tokens, err = next.expiringTokens(); err != nil {
		return nil, err
	}
	if next.engines, err = newEngines(cfg, cfg.DataDir); err != nil {
		return nil, err
	}
	return &next, nil
}

func (s *service) connect(name string, f config.Forge) (forge.Forge, error) {
	adapter, err := newForge(f, s.client)
	if err != nil {
		return nil, fmt.Errorf("forges.%s: %w", name, err)
	}
	if f.WebhookSecret == "" {
		s.log.Warn("there is no webhook_secret, so webhooks are refused and changes are found only by polling",
			"forge", name, "poll", s.config.Poll)
	}
	return adapter, nil
}

func metricsSettings(cfg *config.Server) metrics.Settings {
	return metrics.Settings{
		Forges: slices.Collect(maps.Keys(cfg.Forges)), Poll: cfg.Poll, BrokenFiles: len(cfg.Faults),
		Agents: slices.Collect(maps.Keys(cfg.Agents)),
	}
}

func (s *service) hostOptions() local.Options {
	return local.Options{
		Config: s.config, Engines: s.engines, Box: s.box, Client: s.client, Secrets: s.secrets, Log: s.log.Logger,
	}
}

func (s *service) botSetup(host executor.Host) bot.Setup {
	forges := map[string]forge.Forge{}
	for name, f := range s.switches {
		forges[name] = f
	}
	return bot.Setup{
		Config: s.config, Forges: forges, Chat: notify.NewSender(s.client), Tokens: s.tokens,
		Host:    s.hub.WithPrefetch(host),
		Tickets: ticket.Connector{Client: s.client},
		Hide:    s.secrets.String,
	}
}

// newBot returns the bot, and its executor on this machine. Before a migration, the store is backed up to backupDir.
func (s *service) newBot(backupDir string) (*bot.Bot, *local.Host, error) {
	host, err := local.New(s.hostOptions())
	if err != nil {
		return nil, nil, err
	}
	warden, err := bot.New(bot.Options{
		Setup: s.botSetup(host), Store: s.store, Agents: s.hub, Log: s.log.Logger, Metrics: s.metrics,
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

var adapters = map[string]func(forge.Options) (forge.Forge, error){
	config.GitLab: gitlab.New,
	config.GitHub: github.New,
	config.Gitea:  gitea.New,
}

func newForge(f config.Forge, client *http.Client) (forge.Forge, error) {
	options := forge.Options{URL: f.URL, Token: f.Token, WebhookSecret: f.WebhookSecret, Client: client}
	if f.App != nil {
		options.AppID, options.AppKey = int64(f.App.ID), f.App.PrivateKey
	}
	return adapters[f.Kind](options)
}
