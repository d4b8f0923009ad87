package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/bot"
	"github.com/planwarden/planwarden/internal/cli/admin"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save planwarden's own store to a file, whether or not the service is running",
		Args:  cobra.ExactArgs(1),
	}
	target := targetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if err := saveBackup(args[0], func(w io.Writer) error { return takeBackup(ctx, *target, w) }); err != nil {
			return err
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Saved the store to %s.\n"+
			"The backup does not contain the encryption key. "+
			"Also keep secret_key (or secret.key in data_dir) and the configuration.\n", args[0])
		return err
	}
	return cmd
}

// takeBackup asks the service for a backup. If no service is running, it reads the store directly.
func takeBackup(ctx context.Context, target admin.Target, w io.Writer) error {
	client, err := target.Connect()
	if err == nil {
		err = client.Backup(ctx, w)
	}
	file, local := target.File()
	if !local || !errors.Is(err, admin.ErrNoService) {
		return err
	}
	cfg, err := config.Load(file)
	if err != nil {
		return err
	}
	if cfg.RedisURL != "" {
		return backUpRedis(ctx, cfg, w)
	}
	return backUpEmbedded(ctx, cfg.StoreFile(), w)
}

func backUpEmbedded(ctx context.Context, file string, w io.Writer) error {
	if info, err := os.Stat(file); errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return fmt.Errorf("there is no store at %s: check data_dir, and that the service has run", file)
	}
	s, err := store.OpenEmbedded(file)
	if errors.Is(err, store.ErrInUse) {
		return errors.New("the store is in use, but no service answers at `listen`: " +
			"give the service's address with --url, or stop it")
	}
	if err != nil {
		return err
	}
	return errors.Join(store.Backup(ctx, s, w), s.Close())
}

func backUpRedis(ctx context.Context, cfg *config.Server, w io.Writer) error {
	s, err := openStore(cfg)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }() // Nothing was written.
	empty, err := store.IsEmpty(ctx, s)
	if err != nil {
		return err
	}
	// An empty backup would replace a good one, while the records may still be in the embedded store.
	if empty {
		return errors.New("there are no records in Redis: check redis_url, and that the service has run with it")
	}
	return store.Backup(ctx, s, w)
}

// saveBackup moves a backup to path only when it is complete. It overwrites only an empty file or another backup.
func saveBackup(path string, take func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !isBackup(path)) {
		return fmt.Errorf("%s exists and is not a backup: choose another name", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".backup-*")
	if err != nil {
		return fmt.Errorf("%w; choose a file in a folder that you can write to", err)
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	err = take(draft)
	if err == nil {
		err = errors.Join(store.CheckBackup(draft), draft.Sync())
	}
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return atomicfile.Replace(draft.Name(), path)
}

func isBackup(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return !errors.Is(store.CheckBackup(file), store.ErrNotBackup)
}

func restoreCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Replace the store of a stopped service with a backup",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := config.Load(file)
			if err != nil {
				return err
			}
			if cfg.RedisURL != "" {
				if err := requireEmptyRedis(cmd.Context(), cfg); err != nil {
					return fmt.Errorf("%s was not restored: %w", args[0], err)
				}
			}
			backup, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer func() { _ = backup.Close() }()
			done, err := store.Restore(cmd.Context(), cfg.StoreFile(), backup, bot.Restored)
			if err != nil {
				return fmt.Errorf("%s was not restored: %w", args[0], err)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), restoreReport(cfg, done))
			return err
		},
	}
	cmd.Flags().StringVar(&file, "config", "planwarden.yaml", "the server's configuration `FILE`")
	return cmd
}

func restoreReport(cfg *config.Server, done store.Restored) string {
	text := fmt.Sprintf("Restored %d records, as they were at %s.\n", done.Records, done.Taken.Format(time.RFC3339))
	if done.Former != "" {
		text += "The store that was replaced is kept as " + done.Former + ".\n"
	}
	if cfg.RedisURL != "" {
		text += "The records move to Redis when this instance starts. Start it before any other instance.\n"
	}
	if _, err := os.Stat(keyFile(cfg)); cfg.SecretKey == "" && err != nil {
		text += "Put " + keyFile(cfg) + " back before you start the service, or the saved plans must be made again.\n"
	}
	return text + "Commands in comments written before now will not be run. " +
		"Holds and freezes made since the backup are lost.\n"
}

// requireEmptyRedis checks that the next start can move a restored store to Redis.
func requireEmptyRedis(ctx context.Context, cfg *config.Server) error {
	s, err := openStore(cfg)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }() // Nothing was written.
	empty, err := store.IsEmpty(ctx, s)
	if err == nil && !empty {
		return fmt.Errorf("%w: stop every instance, and point redis_url at an empty database", store.ErrNotEmpty)
	}
	return err
}
