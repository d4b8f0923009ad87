package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	redisCheckTimeout = 5 * time.Second
	moveRetryPause    = 2 * time.Second
)

func keyFile(cfg *config.Server) string { return filepath.Join(cfg.DataDir, "secret.key") }

// newBox returns a box that encrypts with secret_key, or else with the generated key. It can also decrypt with a
// generated key that secret_key has replaced, or that was renamed to secret.key.old.
func newBox(cfg *config.Server) (box *seal.Box, err error) {
	key := cfg.SecretKey
	if key == "" {
		key, err = seal.KeyFile(keyFile(cfg))
		if err != nil {
			return nil, err
		}
	}
	older := append([]string(nil), cfg.OldSecretKeys...)
	for _, path := range []string{keyFile(cfg), keyFile(cfg) + ".old"} {
		old, err := seal.OldKeyFile(path)
		if err != nil {
			return nil, err
		}
		if old != "" && old != key {
			older = append(older, old)
		}
	}
	return seal.New(key, older...)
}

// dataDirError adds the remedy to an error from writing in data_dir.
func dataDirError(err error) error {
	return fmt.Errorf("%w; set data_dir to a folder that planwarden can write to", err)
}

func openStore(cfg *config.Server) (store.Store, error) {
	if cfg.RedisURL != "" {
		return store.OpenRedis(cfg.RedisURL, cfg.CAFile)
	}
	return store.OpenEmbedded(cfg.StoreFile())
}

// prepareStore makes a store from openStore ready for the service. Call it before anything else uses the store,
// because a single write to Redis would prevent moving the embedded store there.
func prepareStore(ctx context.Context, cfg *config.Server, s store.Store, log *slog.Logger) error {
	if cfg.RedisURL == "" {
		return nil
	}
	if err := checkRedis(ctx, cfg, log); err != nil {
		return err
	}
	return moveToRedis(ctx, cfg.StoreFile(), s, log)
}

// checkRedis refuses a Redis that can lose records. It accepts a Redis that does not answer, because the store makes
// the same checks each time it connects.
func checkRedis(ctx context.Context, cfg *config.Server, log *slog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, redisCheckTimeout)
	defer cancel()
	facts, err := store.InspectRedis(ctx, cfg.RedisURL, cfg.CAFile)
	unsafe, refused := errors.AsType[*store.UnsafeError](err)
	if !refused {
		unsafe = store.Eviction(facts.Info["Memory"])
	}
	if unsafe != nil {
		return fmt.Errorf("redis_url (%s): %w", facts.Addr, unsafe)
	}
	if err == nil && facts.Info == nil {
		log.Warn("Redis refuses INFO, so its maxmemory-policy cannot be checked: " +
			"allow INFO, or make sure that it is noeviction")
	}
	return nil
}

// moveToRedis moves the embedded store, if there is one. It waits for a Redis that is down.
func moveToRedis(ctx context.Context, file string, s store.Store, log *slog.Logger) error {
	for {
		moved, err := store.MoveToRedis(ctx, file, s)
		switch {
		case errors.Is(err, store.ErrNotEmpty):
			log.Warn("the embedded store was NOT moved to Redis, which is not empty: "+
				"the holds, freezes and audit log in the file are not in use",
				"file", file, "remedy", store.NotEmptyRemedy)
			return nil
		case errors.Is(err, store.ErrMoveInterrupted):
			log.Error("waiting to move the embedded store to Redis", "file", file, "error", err)
			if !retry.Sleep(ctx, moveRetryPause) {
				return fmt.Errorf("stopped before %s was moved to Redis: the next start moves it", file)
			}
		case err != nil:
			return err
		default:
			if moved.KeptAs != "" {
				log.Info("moved the embedded store to Redis", "records", moved.Records, "kept_as", moved.KeptAs)
			}
			return nil
		}
	}
}
