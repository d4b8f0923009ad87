package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/errored"
)

func unsealCommand() *cobra.Command {
	var configFile string
	cmd := &cobra.Command{
		Use:   "unseal FILE",
		Short: "Decrypt an errored.tfstate and print it, for `tofu state push -`",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			state, err := unseal(args[0], configFile)
			if err != nil {
				return err
			}
			// The runner normally removes OpenTofu's encryption, unless it was killed or is from an older release.
			if errored.Encrypted(state) {
				ctx, stop := untilInterrupted(cmd)
				defer stop()
				if state, err = errored.Decrypt(ctx, "tofu", nil, state); err != nil {
					return fmt.Errorf("the state has OpenTofu's own encryption: run this in an initialized checkout "+
						"of its root module, with the environment variables that its key needs: %w", err)
				}
			}
			_, err = cmd.OutOrStdout().Write(state)
			return err
		},
	}
	cmd.Flags().StringVar(&configFile, "config", "",
		"the server's or the agent's configuration `FILE`, if it has moved since the apply")
	return cmd
}

// unseal returns the state in a file, and decrypts it if planwarden has encrypted it.
func unseal(path, configFile string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; run this on the host of the server or agent that applied, as its user or as root",
			err)
	}
	sealed, ok := errored.Parse(content)
	if !ok {
		return content, nil
	}
	open := func(cfg *config.Server) ([]byte, error) {
		if _, err := os.Stat(keyFile(cfg)); cfg.SecretKey == "" && err != nil {
			return nil, err // newBox would generate a key.
		}
		box, err := newBox(cfg)
		if err != nil {
			return nil, err
		}
		return sealed.Open(box)
	}
	// The file is in data_dir/runs/RUN. Try the generated key first, because it needs neither the configuration nor
	// the environment variables that the configuration refers to.
	if state, err := open(&config.Server{DataDir: filepath.Join(path, "..", "..", "..")}); err == nil {
		return state, nil
	}
	cfg, err := config.LoadEither(cmp.Or(configFile, sealed.ConfigFile))
	if err != nil {
		return nil, fmt.Errorf("read secret_key: %w; "+
			"give this command the service's environment variables, or use --config", err)
	}
	return open(cfg)
}
