package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/keyfile"
)

// dataFolders are the parts of data_dir that sandbox.read may not name either.
var dataFolders = []string{"work", "runs", "mirrors", "planwarden.db", "secret.key"}

// NewSandbox returns the sandbox that a server's configuration asks for. It is
// nil if that is none, or if the kernel has none and none is required. It fails
// if a secret of the service lies where an engine may read.
func NewSandbox(cfg *config.Server) (*sandbox.Host, error) {
	if cfg.Sandbox.Mode != config.SandboxRequired && cfg.Sandbox.Mode != config.SandboxAuto {
		return nil, nil
	}
	if _, lacking := sandbox.Support(); lacking != nil {
		if cfg.Sandbox.Mode == config.SandboxRequired {
			return nil, fmt.Errorf("sandbox.mode is required, but %w: use a host that has it, or set sandbox.mode to auto", lacking)
		}
		return nil, nil
	}
	host, err := sandbox.New(cfg.Sandbox.Read, secretsOf(cfg))
	for _, repo := range cfg.Repos {
		if err == nil {
			_, err = sourceRules(host, readSources(repo.Env, repo.Files))
		}
	}
	return host, err
}

// CheckSandbox returns NewSandbox's error, or else what an operator should
// know of how plans are confined. That is "" when all is well.
func CheckSandbox(cfg *config.Server) (warning string, err error) {
	const exposed = "any plan can read the service's configuration, its data and other checkouts"
	if _, err := NewSandbox(cfg); err != nil {
		return "", err
	}
	switch gaps, lacking := sandbox.Support(); {
	case cfg.Sandbox.Mode == config.SandboxOff:
		return "PLANS RUN WITHOUT A SANDBOX, since sandbox.mode is off: " + exposed, nil
	case lacking != nil:
		return fmt.Sprintf("PLANS RUN WITHOUT A SANDBOX, since %v: %s", lacking, exposed), nil
	case len(gaps) > 0:
		return "under this kernel's older Landlock, a plan can still " + strings.Join(gaps, ", and "), nil
	}
	return "", nil
}

func secretsOf(cfg *config.Server) []sandbox.Secret {
	secrets := []sandbox.Secret{{What: "the server's configuration", Path: cfg.File}, {What: "data_dir", Path: cfg.DataDir}}
	for _, name := range dataFolders {
		secrets = append(secrets, sandbox.Secret{What: "a part of data_dir", Path: filepath.Join(cfg.DataDir, name)})
	}
	if home, err := os.UserHomeDir(); err == nil {
		secrets = append(secrets, sandbox.Secret{Path: home, Mild: true})
	}
	add := func(what, path string) {
		if !keyfile.IsPublic(path, readRegular(path)) {
			secrets = append(secrets, sandbox.Secret{What: what, Path: path})
		}
	}
	if path, err := filepath.Abs(cfg.RedisKeyFile()); cfg.RedisKeyFile() != "" && err == nil {
		add("the key for Redis", path)
	}
	for _, path := range cfg.Included {
		add("a file that the configuration includes", path)
	}
	for _, repo := range cfg.Repos {
		for _, path := range repo.Files {
			if !keyfile.IsPublic(path, readRegular(path)) {
				secrets = append(secrets, sandbox.Secret{Path: path, Mild: true})
			}
		}
		for _, hook := range repo.Hooks {
			for _, path := range hook.Files {
				add("a file of the hook "+hook.Name, path)
			}
		}
	}
	return secrets
}
