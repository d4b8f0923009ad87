package main

import (
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan/redact"
)

// serviceLog is the log of a server or an agent. A reload updates its level and the secrets that it hides.
type serviceLog struct {
	*slog.Logger
	level   slog.LevelVar
	secrets atomic.Pointer[redact.Redactor]
}

func newLog(cfg *config.Server) *serviceLog {
	log := &serviceLog{}
	log.configure(cfg)
	options := &slog.HandlerOptions{Level: &log.level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if err, ok := a.Value.Any().(error); ok {
			return slog.String(a.Key, log.secrets.Load().String(err.Error()))
		}
		return a
	}}
	if cfg.Log.Format == "json" {
		log.Logger = slog.New(slog.NewJSONHandler(os.Stderr, options))
	} else {
		log.Logger = slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	return log
}

func (l *serviceLog) configure(cfg *config.Server) {
	l.level.Set(cfg.Log.Level.Level())
	l.secrets.Store(redact.New(cfg.Secrets()...))
}
