package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/git"
)

func serveCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Take webhook deliveries, plan merge requests and apply them",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A second signal ends the process at once, and applies go on without it.
			// So does SIGHUP, with which the systemd unit restarts it. That must stay unhandled.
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
	if err := checkSandbox(cfg, s.log); err != nil {
		return err
	}
	if err := prepareStore(ctx, cfg, s.store, s.log); err != nil {
		return err
	}
	warden, host, err := s.newBot(cfg.DataDir)
	if err != nil {
		return err
	}
	s.metrics.Watch(s.store, s.log)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with `listen`", err)
	}
	server := &http.Server{
		Handler:           s.routes(warden, host),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	ctx, fail := context.WithCancelCause(ctx)
	go func() { fail(server.Serve(listener)) }()
	s.log.Info("listening", "address", listener.Addr().String(), "version", versionText())

	// Deliveries are stored for as long as applies are waited for.
	warden.Run(ctx)
	s.hub.Close()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = server.Shutdown(closing) // The sweep finds what a cut-off delivery was about.
	if _, broken := errors.AsType[*net.OpError](context.Cause(ctx)); broken {
		return context.Cause(ctx)
	}
	return nil
}
