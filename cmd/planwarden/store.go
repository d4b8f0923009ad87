package main

import (
	"path/filepath"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/seal"
)

func keyFile(cfg *config.Server) string { return filepath.Join(cfg.DataDir, "secret.key") }

// newBox seals with secret_key, or else with the generated key. A generated key
// that secret_key has replaced still opens, as does one renamed to secret.key.old.
func newBox(cfg *config.Server) (box *seal.Box, err error) {
	key := cfg.SecretKey
	if key == "" {
		if key, err = seal.KeyFile(keyFile(cfg)); err != nil {
			return nil, err
		}
	}
	older := append([]string(nil), cfg.OldSecretKeys...)
	for _, path := range []string{keyFile(cfg), keyFile(cfg) + ".old"} {
		old, err := seal.OldKeyFile(path)
		if err != nil {
			return nil, err
		} else if old != "" && old != key {
			older = append(older, old)
		}
	}
	return seal.New(key, older...)
}

func openStore(cfg *config.Server) (store.Store, error) {
	if cfg.RedisURL != "" {
		return store.OpenRedis(cfg.RedisURL, cfg.CAFile)
	}
	return store.OpenEmbedded(cfg.StoreFile())
}
