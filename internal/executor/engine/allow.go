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

var errOwnMirror = errors.New("the root has a terraform.d folder, which is not allowed together with " +
	"allow_providers: any program in it could run under an allowed provider's name. Remove the folder")

// qualified returns a provider's source as HOST/NAMESPACE/TYPE.
func qualified(source, registry string) string {
	source = strings.ToLower(source)
	switch strings.Count(source, "/") {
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
func (s *Session) checkAllowed(sources []string) error {
	refused := map[string]bool{}
	for _, source := range sources {
		if address := qualified(source, registries[s.program.Name]); !allowed(s.job.AllowProviders, address) {
			refused[address] = true
		}
	}
	if len(refused) == 0 {
		return nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(refused)), ", ")
	return fmt.Errorf("allow_providers does not list %s, which the root, a module or the state needs. "+
		"Stop using the provider, or ask the operator to add it in the server's or agent's configuration file", names)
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
	return s.checkAllowed(code.providers(!s.isUnit()))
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
	return errors.Join(err, s.checkAllowed(installed))
}

// checkOverriddenProviders asks the engine which providers it needs, because it runs the providers in
// dev_overrides without installing them.
func (s *Session) checkOverriddenProviders(ctx context.Context) error {
	if s.job.AllowProviders == nil || s.checkAllowed(s.sources.overridden) == nil {
		return nil
	}
	args := append([]string{"providers", "-no-color"}, s.readingFlags(ctx)...)
	if s.isUnit() {
		args = append([]string{"run", "--"}, args...)
	}
	out := capped.Buffer{Limit: maxSource}
	c := s.command(nil, args...)
	c.step = "providers"
	c.stdout = &out
	if err := s.execute(ctx, c); err != nil {
		return err
	}
	var needed []string
	for _, match := range listedProvider.FindAllSubmatch(out.Bytes(), -1) {
		needed = append(needed, string(match[1]))
	}
	return s.checkAllowed(needed)
}
