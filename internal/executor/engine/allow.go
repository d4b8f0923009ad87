package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/capped"
)

// registries are each engine's own. A glob that names no host stands for both.
var registries = map[string]string{tofu: "registry.opentofu.org", terraform: "registry.terraform.io"}

const builtInProvider = "terraform.io/builtin/terraform"

// listedProvider matches a line of what the providers command prints.
var listedProvider = regexp.MustCompile(`provider\[([^\]\s]+)\]`)

var errOwnMirror = errors.New("the root has a terraform.d folder, from which any program could run under an allowed provider's name: " +
	"remove it, since the server sets allow_providers")

// qualified returns a provider's source as HOST/NAMESPACE/TYPE.
func qualified(source, registry string) string {
	switch source = strings.ToLower(source); strings.Count(source, "/") {
	case 0:
		return registry + "/hashicorp/" + source
	case 1:
		return registry + "/" + source
	}
	return source
}

func allowed(globs []string, address string) bool {
	host, name, _ := strings.Cut(address, "/")
	public := host == registries[tofu] || host == registries[terraform]
	return address == builtInProvider || slices.ContainsFunc(globs, func(glob string) bool {
		whole, _ := path.Match(strings.ToLower(glob), address) // A malformed glob was refused when it was read.
		short, _ := path.Match(strings.ToLower(glob), name)
		return whole || public && short
	})
}

// refuse fails if any of the providers is outside the job's list.
func (s *Session) refuse(sources []string) error {
	refused := map[string]bool{}
	for _, source := range sources {
		if address := qualified(source, registries[s.program.Name]); !allowed(s.job.AllowProviders, address) {
			refused[address] = true
		}
	}
	if len(refused) == 0 {
		return nil
	}
	return fmt.Errorf("allow_providers does not list %s, which the root, a module or the state needs: do without it, "+
		"or ask the operator to add it in the server's or agent's file", strings.Join(slices.Sorted(maps.Keys(refused)), ", "))
}

// checkProvidersInCode comes before init, and refuses what the checkout plainly asks for.
func (s *Session) checkProvidersInCode(code *initInputs) error {
	if s.job.AllowProviders == nil {
		return nil
	}
	if exists(s.fromRoot("terraform.d")) {
		return errOwnMirror
	}
	// Terragrunt may yet generate the sources of the providers that have none.
	return s.refuse(code.providers(!s.isUnit()))
}

// checkInstalledProviders follows init, which runs no provider. It has then found those of
// remote modules and of the state too, and an engine runs none that it has not installed.
func (s *Session) checkInstalledProviders() error {
	if s.job.AllowProviders == nil {
		return nil
	}
	if exists(filepath.Join(s.workDir(), "terraform.d")) {
		return errOwnMirror
	}
	installed, err := fs.Glob(os.DirFS(filepath.Join(s.dataDir(), "providers")), "*/*/*")
	return errors.Join(err, s.refuse(installed))
}

// checkOverriddenProviders asks the engine what it needs, since it runs those in dev_overrides without installing them.
func (s *Session) checkOverriddenProviders(ctx context.Context) error {
	if s.job.AllowProviders == nil || s.refuse(s.sources.overridden) == nil {
		return nil
	}
	args := append([]string{"providers", "-no-color"}, s.readingFlags(ctx)...)
	if s.isUnit() {
		args = append([]string{"run", "--"}, args...)
	}
	c, out := s.command(nil, args...), capped.Buffer{Limit: maxSource}
	c.step, c.stdout = "providers", &out
	if err := s.execute(ctx, c); err != nil {
		return err
	}
	var needed []string
	for _, match := range listedProvider.FindAllSubmatch(out.Bytes(), -1) {
		needed = append(needed, string(match[1]))
	}
	return s.refuse(needed)
}
