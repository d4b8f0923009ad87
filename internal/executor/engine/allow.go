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

// registries has the default registry of each engine. A glob without a host matches both registries.
var registries = map[string]string{tofu: "registry.opentofu.org", terraform: "registry.terraform.io"}

const builtInProvider = "terraform.io/builtin/terraform"

// listedProvider matches a line in the output of the providers command.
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

// allowed reports whether a provider's full address is built in, or matches one of the globs.
func allowed(globs []string, address string) bool {
	host, name, _ := strings.Cut(address, "/")
	public := host == registries[tofu] || host == registries[terraform]
	return address == builtInProvider || slices.ContainsFunc(globs, func(glob string) bool {
		whole, _ := path.Match(strings.ToLower(glob), address) // A malformed glob was refused when it was read.
		short, _ := path.Match(strings.ToLower(glob), name)
		return whole || public && short
	})
}

// checkAllowed fails if allow_providers does not list one of the providers.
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

// checkProvidersInCode runs before init. It checks the providers that can be found by reading the checkout.
func (s *Session) checkProvidersInCode(code *initInputs) error {
	if s.job.AllowProviders == nil {
		return nil
	}
	if exists(s.fromRoot("terraform.d")) {
		return errOwnMirror
	}
	// Terragrunt may still generate a source for the providers that have no source in the code.
	return s.refuse(code.providers(!s.isUnit()))
}

// checkInstalledProviders runs after init, which starts no provider. By then init has also installed the providers of
// remote modules and of the state, and an engine runs only installed providers.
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

// checkOverriddenProviders asks the engine which providers it needs, because it runs the providers in
// dev_overrides without installing them.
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
