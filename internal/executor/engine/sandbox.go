package engine

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/keyfile"
)

var (
	// jobFolders are the parts of data_dir that hold other jobs' code, plans and logs.
	jobFolders = []string{"work", "runs", "mirrors"}
	// dataFolders are all the parts of data_dir that sandbox.read must not name.
	dataFolders = append([]string{"planwarden.db", "secret.key"}, jobFolders...)
)

// NewSandbox returns the sandbox that a server's configuration asks for, or nil if the sandbox is off. It fails if the
// kernel cannot protect the service's files from a plan, or if a secret is in a place that an engine may read.
func NewSandbox(cfg *config.Server) (*sandbox.Host, error) {
	if cfg.Sandbox.Mode != config.SandboxRequired {
		return nil, nil
	}
	opts := sandbox.Options{Read: cfg.Sandbox.Read, Secrets: secretsOf(cfg), Namespaces: cfg.Sandbox.UsesNamespaces()}
	for _, name := range jobFolders {
		dir, err := filepath.Abs(filepath.Join(cfg.DataDir, name))
		if err != nil {
			return nil, err
		}
		opts.Hidden = append(opts.Hidden, dir)
	}
	aliasDir, err := filepath.Abs(cfg.CheckoutDir())
	if err != nil {
		return nil, err
	}
	opts.AliasDir = aliasDir
	host, err := sandbox.New(opts)
	if err != nil {
		return nil, err
	}
	if _, err := host.Protection(); err != nil {
		return nil, fmt.Errorf("plans need a sandbox, but %w. Use a host that supports it (see docs/security.md). "+
			"Or set `sandbox.mode: off`, but only if everyone who can start a plan may read the service's secrets", err)
	}
	for _, repo := range cfg.Repos {
		if repo.File != "" {
			continue // Each job makes this check too, so a mistake in an included file fails only its own repositories.
		}
		for _, settings := range repo.Variants() {
			if _, err := sourceRules(host, readSources(settings.Env, settings.Files)); err != nil {
				return nil, err
			}
		}
	}
	return host, nil
}

// SandboxStatus says how plans are confined.
type SandboxStatus struct {
	// Summary is a sentence for the operator.
	Summary string
	// Weak is true when there is no sandbox.
	Weak bool
}

// CheckSandbox describes the sandbox for an operator, or returns the error of NewSandbox.
func CheckSandbox(cfg *config.Server) (SandboxStatus, error) {
	host, err := NewSandbox(cfg)
	if err != nil {
		return SandboxStatus{}, err
	}
	if host == nil {
		const summary = "PLANS RUN WITHOUT A SANDBOX, since sandbox.mode is off: " +
			"any plan can read and change the service's configuration, its data and other checkouts"
		return SandboxStatus{Summary: summary, Weak: true}, nil
	}
	protection, err := host.Protection()
	summary := "plans and applies run in a Landlock sandbox, without namespaces"
	if protection.Namespaces {
		summary = "plans and applies run in a Landlock sandbox, and plans in their own mount and PID namespaces"
	}
	return SandboxStatus{Summary: summary}, err
}

// secretsOf lists the files and folders that the sandbox must keep from every plan.
func secretsOf(cfg *config.Server) []sandbox.Secret {
	secrets := []sandbox.Secret{
		{What: "the server's configuration", Path: cfg.File},
		{What: "data_dir", Path: cfg.DataDir},
	}
	for _, name := range dataFolders {
		secrets = append(secrets, sandbox.Secret{What: "a part of data_dir", Path: filepath.Join(cfg.DataDir, name)})
	}
	if home, err := os.UserHomeDir(); err == nil {
		secrets = append(secrets, sandbox.Secret{Path: home, AllowByName: true})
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
				secrets = append(secrets, sandbox.Secret{Path: path, AllowByName: true})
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
