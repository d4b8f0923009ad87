package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/source"
)

const (
	bpg     = "bpg/proxmox"
	telmate = "telmate/proxmox"
)

func isProxmox(providerName string) bool { return strings.HasSuffix(providerName, "/proxmox") }

// provider is one configuration of a provider.
type provider struct {
	*tfjson.ProviderConfig
	rv *review
	// key is the key by which resources refer to the configuration. name is a source such as "bpg/proxmox".
	key, name string
	// block is absent without Source, and when Terragrunt generates it.
	block source.Value
	// host is the host of the Proxmox endpoint, or "" when the code does not give it.
	host string
	// cluster tells the clusters of one root apart, and is "" when it has only one.
	cluster string
}

func (rv *review) findProviders() (providers []*provider) {
	configs := cmp.Or(rv.Plan.Config, &tfjson.Config{}).ProviderConfigs
	for _, key := range slices.Sorted(maps.Keys(configs)) {
		config := configs[key]
		if config == nil {
			continue
		}
		name := source.ProviderName(cmp.Or(config.FullName, config.Name))
		p := &provider{ProviderConfig: config, rv: rv, key: key, name: name}
		calls, _ := splitAddress(config.ModuleAddress)
		for _, block := range rv.code.Child(calls...).Top().All("provider", config.Name) {
			if !p.block.Exists() && block.Text("alias") == config.Alias {
				p.block = block
			}
		}
		if isProxmox(p.name) {
			p.host = hostOf(p.setting("endpoint") + p.setting("pm_api_url"))
		}
		providers = append(providers, p)
	}
	tellClustersApart(providers)
	return providers
}

// tellClustersApart sets each provider's cluster. Endpoints that may differ count as different clusters, because a
// false conflict does more harm than a missed one.
func tellClustersApart(providers []*provider) {
	hosts := map[string]bool{}
	for _, p := range providers {
		// If an alias has an endpoint in the code, an endpoint from the environment counts as another host.
		hasEndpoint := func(other *provider) bool { return other.name == p.name && other.host != "" }
		if p.host != "" || p.ModuleAddress == "" && slices.ContainsFunc(providers, hasEndpoint) {
			hosts[p.host] = true
		}
	}
	for _, p := range providers {
		endpoint := slices.Concat(
			referencesOf(p.Expressions["endpoint"], nil), referencesOf(p.Expressions["pm_api_url"], nil))
		switch {
		case p.host != "" && len(hosts) > 1:
			p.cluster = p.host
		case p.host == "" && len(endpoint) > 0 && (p.Alias != "" || p.ModuleAddress != ""):
			p.cluster = p.ModuleAddress + " " + endpoint[0]
		}
	}
}

// has reports whether the code sets an argument or a block, to whatever value.
func (p *provider) has(name string) bool {
	return p.Expressions[name] != nil || p.block.Get(name).Exists()
}

// setting returns an argument's unredacted text, with source.Gap for what is not known.
func (p *provider) setting(name string) string {
	if p.block.Get(name).Exists() {
		return p.block.Text(name)
	}
	if value := p.rv.Plan.Evaluate(p.Expressions[name]); !value.Unknown() {
		return value.Text()
	}
	if variable := p.soleVariable(name); variable != nil {
		text, _ := p.rv.variable(variable[0], variable[1:])
		return text
	}
	return source.Gap
}

// soleVariable returns the name and keys of the one root variable that an argument
// refers to. The plan does not say what the expression does with it.
func (p *provider) soleVariable(name string) []string {
	references := referencesOf(p.Expressions[name], nil)
	if p.ModuleAddress != "" || len(references) == 0 || !strings.HasPrefix(references[0], "var.") ||
		slices.ContainsFunc(references, func(other string) bool { return !within(references[0], other) }) {
		return nil
	}
	return strings.Split(references[0], ".")[1:]
}

// title opens a sentence about the provider.
func (p *provider) title() string { return "The provider " + code(p.key) }

// providerOf returns r's provider configuration, or nil when the plan does not name it.
func (rv *review) providerOf(r *plan.Resource) *provider {
	declared := rv.declared()[plan.WithoutKeys(r.Address)]
	if declared == nil {
		return nil
	}
	// Older engines put the module before the key of an inherited provider.
	full := declared.ProviderConfigKey
	for _, key := range [...]string{full, full[strings.LastIndexByte(full, ':')+1:]} {
		for _, p := range rv.providers() {
			if p.key == key {
				return p
			}
		}
	}
	return nil
}

// cluster is equal for resources on one Proxmox cluster. VMIDs and addresses collide only there.
func (rv *review) cluster(r *plan.Resource) string {
	if kind(r) == "" || !slices.ContainsFunc(rv.providers(), func(p *provider) bool { return p.cluster != "" }) {
		return ""
	}
	// A resource that was removed from the code no longer names its provider.
	p := cmp.Or(rv.providerOf(r), rv.defaultProvider(r.Provider))
	if strings.Contains(p.cluster, " each.") {
		// One block stands for several clusters, and only the node tells them apart.
		return p.cluster + " " + cmp.Or(r.Guest, &plan.Guest{}).Node
	}
	return p.cluster
}

func (rv *review) defaultProvider(name string) *provider {
	for _, p := range rv.providers() {
		if p.name == name && p.Alias == "" && p.ModuleAddress == "" {
			return p
		}
	}
	return &provider{}
}
