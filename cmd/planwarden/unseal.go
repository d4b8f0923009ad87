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
		Short: "Print an errored.tfstate in clear, for `tofu state push -`",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			state, err := unseal(args[0], configFile)
			if err != nil {
				return err
			}
			// The runner decrypts it, unless that was killed or is of an older release.
			if errored.Encrypted(state) {
				ctx, stop := untilInterrupted(cmd)
				defer stop()
				if state, err = errored.Decrypt(ctx, "tofu", nil, state); err != nil {
					return fmt.Errorf("the state has OpenTofu's own encryption, so run this in an initialized "+
						"checkout of its root, with the variables of its key: %w", err)
				}
			}
			_, err = cmd.OutOrStdout().Write(state)
			return err
		},
	}
	cmd.Flags().StringVar(&configFile, "config", "", "the server's or the agent's configuration `FILE`, if it has moved since")
	return cmd
}

// unseal returns the state in a file, whether that is sealed or not.
func unseal(path, configFile string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; run this on the host of the server or agent that applied, as its user or as root", err)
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
	// The file lies in data_dir/runs/RUN. A generated key needs no configuration, nor the variables in that.
	if state, err := open(&config.Server{DataDir: filepath.Join(path, "..", "..", "..")}); err == nil {
		return state, nil
	}
	cfg, err := config.LoadEither(cmp.Or(configFile, sealed.ConfigFile))
	if err != nil {
		return nil, fmt.Errorf("read secret_key: %w; give this command the service's variables, or use --config", err)
	}
	return open(cfg)
}
