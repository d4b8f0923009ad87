package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// providerUse lists the providers that one module declares and uses, by their local names.
type providerUse struct {
	sources map[string]string
	used    map[string]bool
	// unread is true when some of the module could not be read, so that a source may be missing.
	unread bool
}

func (n *initInputs) providerUseIn(dir string) *providerUse {
	if n.providerUses[dir] == nil {
		n.providerUses[dir] = &providerUse{sources: map[string]string{}, used: map[string]bool{}}
	}
	return n.providerUses[dir]
}

// providers lists the provider sources in the code. If implied is true, it adds the local names that have no source.
func (n *initInputs) providers(implied bool) (sources []string) {
	for _, use := range n.providerUses {
		sources = slices.AppendSeq(sources, maps.Values(use.sources))
		for name := range use.used {
			if implied && !use.unread && use.sources[name] == "" && name != "terraform" {
				sources = append(sources, name)
			}
		}
	}
	return sources
}

func (use *providerUse) note(block *hclsyntax.Block) {
	switch block.Type {
	case "terraform":
		for _, required := range hclfile.Blocks(block.Body, "required_providers") {
			for name, attribute := range required.Body.Attributes {
				use.require(name, attribute.Expr)
			}
		}
	case "resource", "data", "ephemeral":
		// A block with a provider argument is left for init to resolve.
		if block.Body.Attributes["provider"] == nil && len(block.Labels) > 0 {
			name, _, _ := strings.Cut(block.Labels[0], "_")
			use.used[name] = true
		}
	}
}

// require records an entry of required_providers. It evaluates only the source, because configuration_aliases in the
// same object cannot be evaluated.
func (use *providerUse) require(name string, requirement hcl.Expression) {
	use.used[name] = true
	pairs, _ := hcl.ExprMap(requirement) // A bare version string has no pairs.
	for _, pair := range pairs {
		if source, _ := hclfile.Literal(pair.Value); hclfile.Key(pair.Key) == "source" && source != "" {
			use.sources[name] = source
		}
	}
}
