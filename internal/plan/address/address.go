// Package address parses the resource addresses that users write.
package address

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// Parse returns a resource address in the form that the engine writes. It returns false if text is not an address.
func Parse(text string) (string, bool) {
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() || len(traversal) < 2 {
		return "", false
	}
	return string(hclwrite.TokensForTraversal(traversal).Bytes()), true
}

// Forget is a resource or an instance to remove from the state without destroying it.
type Forget struct {
	Address string `json:"address"`
	// Via, if set, is the address that the instance moves to first, because a removed block cannot name one instance.
	Via string `json:"via,omitempty"`
}

var (
	instanceKey = regexp.MustCompile(`\[(\d+|"(\\.|[^"\\])*")\]`)
	notInName   = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// Covers reports whether an address is that of an instance, or of the resource or module that holds it.
func Covers(address, instance string) bool {
	rest, ok := strings.CutPrefix(instance, address)
	return ok && (rest == "" || rest[0] == '[' || rest[0] == '.' && strings.HasPrefix(address, "module."))
}

// Forgets returns the forgets that replace the chosen deletes among a plan's changes.
func Forgets(changes []plan.Change, chosen func(plan.Change) bool) (forgets []Forget) {
	resource := func(c plan.Change) string { return instanceKey.ReplaceAllString(c.Address, "") }
	spared := map[string]bool{}
	for _, c := range changes {
		spared[resource(c)] = spared[resource(c)] || !chosen(c)
	}
	for _, c := range changes {
		forget := Forget{Address: resource(c)}
		wholeResource := c.Reason == "delete_because_no_resource_config" && !spared[forget.Address]
		if !wholeResource && forget.Address != c.Address {
			name := strings.Trim(notInName.ReplaceAllString(strings.Replace(c.Address, c.Type+".", "", 1), "_"), "_")
			forget = Forget{Address: c.Address, Via: c.Type + ".forgotten_" + name + "_" + hashing.Sum(c.Address)[:4]}
		}
		if chosen(c) && !slices.Contains(forgets, forget) {
			forgets = append(forgets, forget)
		}
	}
	return forgets
}
