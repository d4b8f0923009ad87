package source

import (
	"cmp"
	"path"
	"strings"
)

// Version is a provider's version or a constraint on it, and where that is written.
type Version struct {
	Text  string
	Place Place
}

// ProviderName returns a provider's source without its host, in lower case: "bpg/proxmox".
func ProviderName(address string) string {
	parts := strings.Split(strings.ToLower(address), "/")
	if len(parts) == 1 {
		return "hashicorp/" + parts[0]
	}
	return strings.Join(parts[len(parts)-2:], "/")
}

// Locked returns the versions in the root's lock file, by ProviderName.
func (m *Module) Locked() map[string]Version {
	if m == nil {
		return nil
	}
	versions := map[string]Version{}
	for _, providers := range m.file(path.Join(m.dir, ".terraform.lock.hcl")).Top().All("provider") {
		for _, provider := range providers.Members() {
			versions[ProviderName(provider.Name())] = Version{provider.Text("version"), provider.Get("version").Place()}
		}
	}
	return versions
}

// Required returns the constraints of the root and its local modules, by
// ProviderName and with the root's first. A provider without a constraint has an empty Text.
func (m *Module) Required() map[string][]Version {
	required := map[string][]Version{}
	for _, module := range m.All() {
		for _, providers := range module.Top().All("terraform", "required_providers") {
			for _, provider := range providers.Members() {
				name, version := provider.Name(), provider
				if provider.Listed() {
					name, version = cmp.Or(provider.Text("source"), name), provider.Get("version")
				}
				name = ProviderName(name)
				place := cmp.Or(version.Place(), provider.Place())
				required[name] = append(required[name], Version{version.Text(), place})
			}
		}
	}
	return required
}
