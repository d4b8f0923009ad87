package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/bot"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/local"
	"github.com/planwarden/planwarden/internal/repo/git"
)

func serveCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service, which receives webhooks, and plans and applies merge requests",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A second signal ends the process at once, and running applies continue. SIGHUP does the same, and must
			// stay unhandled, because the systemd unit uses it to restart the service.
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			cfg, err := config.Load(file)
			if err != nil {
				return err
			}
			return serve(ctx, cfg)
		},
	}
	cmd.Flags().StringVar(&file, "config", "planwarden.yaml", "the server's configuration `FILE`")
	return cmd
}

func serve(ctx context.Context, cfg *config.Server) error {
	if err := git.CheckGit(ctx); err != nil {
		return err
	}
	s, err := wire(cfg)
	if err != nil {
		return err
	}
	defer func() { _ = s.store.Close() }() // Every commit is durable already.
	if err := checkSandbox(cfg, s.log.Logger); err != nil {
		return err
	}
	if err := prepareStore(ctx, cfg, s.store, s.log.Logger); err != nil {
		return err
	}
	warden, host, err := s.newBot(cfg.DataDir)
	if err != nil {
		return err
	}
	s.metrics.Watch(s.store, s.log.Logger)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with `listen`", err)
	}
	running := &runningServer{service: s, warden: warden, host: host}
	running.publish()
	stopReloading := (&reloader{log: s.log, use: running.use, config: cfg}).start(ctx)
	defer stopReloading()
	server := &http.Server{
		Handler:           running,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	ctx, fail := context.WithCancelCause(ctx)
	go func() { fail(server.Serve(listener)) }()
	s.log.Info("listening", "address", listener.Addr().String(), "version", versionText())

	// Run returns when the running applies have ended. Until then, webhooks are still accepted.
	warden.Run(ctx)
	s.hub.Close()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = server.Shutdown(closing) // The next poll makes up for a webhook request that is cut off.
	if _, broken := errors.AsType[*net.OpError](context.Cause(ctx)); broken {
		return context.Cause(ctx)
	}
	return nil
}

// runningServer holds the parts of a server that a reload replaces. Only ServeHTTP is safe for concurrent use.
type runningServer struct {
	service *service
	warden  *bot.Bot
	host    *local.Host
	routes  atomic.Pointer[http.Handler]
}

func (r *runningServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	(*r.routes.Load()).ServeHTTP(w, request)
}

// use switches to cfg. It does everything that can fail before it changes anything.
func (r *runningServer) use(ctx context.Context, cfg *config.Server) error {
	next, err := r.service.with(cfg)
	if err != nil {
		return err
	}
	if err := recheckSandbox(r.service.config, cfg, next.log.Logger); err != nil {
		return err
	}
	r.service = next
	r.host = r.host.With(next.hostOptions())
	for name, f := range next.switches {
		f.Set(next.forges[name])
	}
	r.publish()
	r.warden.Reload(ctx, next.botSetup(r.host))
	return nil
}

// publish updates the routes, the metrics and the history in data_dir for the current configuration.
func (r *runningServer) publish() {
	s := r.service
	r.routes.Store(new(s.routes(r.warden, r.host)))
	s.metrics.Configure(metricsSettings(s.config))
	if err := s.config.SaveHistory(); err != nil {
		s.log.Warn("cannot record which repositories each customer's file has", "error", err)
	}
}
