package engine

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
	"github.com/planwarden/planwarden/internal/support/paths"
)

// unreadBackend finds a backend in a file that was not parsed.
var (
	unreadBackend = regexp.MustCompile(`"(backend|cloud)"\s*:\s*[{[]|(?m)^\s*(backend\s+"?\w+"?|cloud)\s*\{`)
	// callsProgram matches the state settings that make init run a program: an external key provider or method,
	// Kubernetes' exec, the provider of a state store, and AWS files with their credential_process. It also matches an
	// escape sequence, which could spell any of these.
	callsProgram = regexp.MustCompile(`\b(external|exec|state_store)(["\s{=/#]|$)|shared_|\\[uU]`)
)

// initInputs is the part of a root's code that init acts on.
type initInputs struct {
	tree string
	// facts is a set that changes whenever init would do something different.
	facts map[string]bool
	// values are the variables and locals. They count only if computed is true, which means that a fact depends on an
	// expression, as OpenTofu allows.
	values   []string
	computed bool
	// remote is true when a module comes from outside the checkout.
	remote bool
	// backend is true when the root module itself declares a backend.
	backend bool
	// calls is true when the root may make init run a program.
	calls   bool
	root    string
	visited map[string]bool
	// providerUses has an entry for each module's folder.
	providerUses map[string]*providerUse
}

// readInitInputs reads a root and its local modules, including the files of both engines. It leaves errors in the files
// for the engine to report.
func readInitInputs(tree, root string) *initInputs {
	n := &initInputs{
		facts: map[string]bool{}, visited: map[string]bool{}, providerUses: map[string]*providerUse{},
	}
	n.tree, _ = filepath.EvalSymlinks(tree)
	n.root, _ = filepath.EvalSymlinks(root)
	n.module(root)
	return n
}

func (n *initInputs) module(dir string) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || !paths.Within(n.tree, dir) || n.visited[dir] {
		return
	}
	n.visited[dir] = true
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case hclfile.IsVariables(path):
			n.values = append(n.values, path, hashOf(n.read(path)))
		case hclfile.IsConfiguration(entry.Name()):
			n.file(path)
		}
	}
}

func (n *initInputs) file(path string) {
	source := n.read(path)
	inRoot := filepath.Dir(path) == n.root
	providers := n.providerUseIn(filepath.Dir(path))
	body, err := hclfile.Parse(path, source, hclfile.Quick)
	if err != nil || source == nil || hclfile.IsJSON(path) {
		n.calls = n.calls || inRoot && (source == nil || callsProgram.Match(source))
		n.facts[path+" "+hashOf(source)] = true
		n.computed = true
		n.remote = true
		providers.unread = true
		n.backend = n.backend || inRoot && unreadBackend.Match(source)
		return
	}
	note := func(fact string) { n.facts[filepath.Dir(path)+filepath.Ext(path)+" "+fact] = true }
	for _, block := range body.Blocks {
		providers.note(block)
		text := string(block.Range().SliceBytes(source))
		argument := func(name string) string {
			if attribute := block.Body.Attributes[name]; attribute != nil {
				return string(attribute.Expr.Range().SliceBytes(source))
			}
			return ""
		}
		switch block.Type {
		case "variable", "locals":
			n.values = append(n.values, text)
		case "terraform":
			note(text)
			n.computed = n.computed || strings.Contains(text, "var.") || strings.Contains(text, "local.")
			n.backend = n.backend || inRoot && slices.ContainsFunc(block.Body.Blocks, hclfile.IsBackend)
			n.calls = n.calls || inRoot && slices.ContainsFunc(block.Body.Blocks, func(b *hclsyntax.Block) bool {
				return b.Type != "required_providers" && callsProgram.Match(b.Range().SliceBytes(source))
			})
		case "module":
			note(fmt.Sprintf("module %q %s %s", block.Labels, argument("source"), argument("version")))
			n.call(filepath.Dir(path), block)
		case "provider":
			note(fmt.Sprintf("provider %q %s", block.Labels, argument("version")))
		case "resource", "data", "ephemeral", "action":
			implied, _, _ := strings.Cut(strings.Join(block.Labels, "_"), "_")
			note("uses " + implied + " " + argument("provider"))
		case "check", "import", "removed": // These blocks can also require a provider.
			note(text)
		}
	}
}

func (n *initInputs) call(dir string, block *hclsyntax.Block) {
	source := hclfile.Argument(block, "source")
	computedVersion := block.Body.Attributes["version"] != nil && hclfile.Argument(block, "version") == ""
	n.computed = n.computed || source == "" || computedVersion
	if called, isLocal := hclfile.LocalSource(source); isLocal {
		n.module(filepath.Join(dir, called))
	} else {
		n.remote = true
	}
}

// names reports whether a terraform block spells out a provider's full address.
func (n *initInputs) names(provider string) bool {
	for fact := range n.facts {
		if strings.Contains(strings.ToLower(fact), `"`+provider+`"`) {
			return true
		}
	}
	return false
}

// summary lists all the inputs of init, given the hashes of further variable files.
func (n *initInputs) summary(varFiles []string) []string {
	facts := slices.Sorted(maps.Keys(n.facts))
	if n.computed {
		facts = slices.Concat(facts, n.values, varFiles)
	}
	return facts
}

// read returns the content of a regular file in the checkout, and nil for any other path.
func (n *initInputs) read(path string) (content []byte) {
	_ = under(n.tree, path, into(&content, maxSource))
	return content
}
