package planner

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/keyfile"
)

// placedContents hashes each file that the server's configuration passes to a plan.
func (r Repo) placedContents() map[string]string {
	sources := slices.Collect(maps.Values(r.Config.Files))
	for _, hook := range r.Config.Hooks {
		if hook.When == config.BeforePlan {
			sources = slices.AppendSeq(sources, maps.Values(hook.Files))
		}
	}
	contents := map[string]string{}
	for _, source := range sources {
		// A file that cannot be read makes the plan fail later.
		if file, err := os.Open(source); err == nil {
			sum := sha256.New()
			_, _ = io.Copy(sum, file)
			_ = file.Close()
			contents[source] = fmt.Sprintf("%x", sum.Sum(nil))
		}
	}
	return contents
}

// FileSecrets returns what the private files of the engine's home and of every hook hold now.
func (r Repo) FileSecrets() []string { return append(r.homeSecrets(), hookSecrets(r.Config.Hooks)...) }

// homeSecrets returns the contents of the files in the engine's home, except the public ones.
func (r Repo) homeSecrets() []string {
	private := maps.Clone(r.Config.Files)
	maps.DeleteFunc(private, func(destination, source string) bool {
		if !strings.HasPrefix(destination, "~/") {
			return true
		}
		content, _ := os.ReadFile(source) // A file that cannot be read makes the plan fail later.
		return keyfile.IsPublic(destination, content)
	})
	return fileSecrets(private)
}

// hookSecrets returns the contents of the hooks' own files, which are usually keys.
func hookSecrets(hooks []config.Hook) (secrets []string) {
	for _, hook := range hooks {
		secrets = append(secrets, fileSecrets(hook.Files)...)
	}
	return secrets
}

// fileSecrets returns the content of each file that is small enough to be a key, and also each of its longer lines.
func fileSecrets(files map[string]string) (secrets []string) {
	const longestKey, shortestLine = 16 << 10, 20
	for _, source := range files {
		// A file that cannot be read makes the plan or the hook fail later.
		content, err := os.ReadFile(source)
		if err != nil || len(content) > longestKey {
			continue
		}
		secrets = append(secrets, strings.TrimSpace(string(content)))
		for line := range strings.Lines(string(content)) {
			line = strings.TrimSpace(line)
			if len(line) >= shortestLine {
				secrets = append(secrets, line)
			}
		}
	}
	return secrets
}

// learnPlacedSecrets looks for the root's sensitive values in the tree on disk,
// which unlike the commit has the server's files.
func (co *Checkout) learnPlacedSecrets() error {
	repo := co.job.Repo.Config
	if len(co.placedFiles()) == 0 {
		return nil
	}
	tree, err := os.OpenRoot(co.slot.tree())
	if err != nil {
		return err
	}
	co.secrets = append(co.secrets, roots.SensitiveValues(tree.FS(), co.root, repo.Env)...)
	return tree.Close()
}
