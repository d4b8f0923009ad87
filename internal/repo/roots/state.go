package roots

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// credential matches the names of backend settings that are credentials.
var credential = regexp.MustCompile(
	`^(username|password|token|credentials|(access|secret)_key|(access|sas)_token|client_secret)$`)

// noteState sets the root's backend and state fields from the module that it runs. remote is Terragrunt's remote_state,
// whose settings add to or override those of the backend block.
func (t *tracer) noteState(s scope, remote value) {
	backend, settings := "", null
	if block := s.module.backend; block != nil {
		backend, settings = cmp.Or(hclfile.Label(block, 0), block.Type), s.body(block.Body)
	}
	if !remote.isNull() {
		name, known := remote.field("backend").known()
		if !known {
			name = cmp.Or(backend, "unknown")
		}
		backend, settings = name, merge(settings, remote.field("config"))
	}
	settings = merge(settings, s.backendConfig())
	if s.root.Settings.State != "" {
		backend = "http"
		settings = merge(settings, object(map[string]value{s.root.Settings.State: text(s.root.Settings.StateName)}))
	}
	withWorkspace, withoutWorkspace := sha256.New(), sha256.New()
	_, _ = fmt.Fprintf(withWorkspace, "%q", cmp.Or(s.root.Settings.Workspace, defaultWorkspace))
	sum := io.MultiWriter(withWorkspace, withoutWorkspace)
	isGuess := s.exhausted || !remote.isNull() && remote.field("config").open != ""
	if isGuess {
		_, _ = fmt.Fprintf(sum, "%q", s.root.Path) // The state's key most likely contains the path.
	}
	withoutCredentials(settings).write(sum)
	t.declineHiddenBackend(s.module)
	root := &t.root
	root.Backend = backend
	root.State = fmt.Sprintf("%s-%x", cmp.Or(backend, localBackend), withWorkspace.Sum(nil)[:16])
	root.BackendID = fmt.Sprintf("%s-%x", backend, withoutWorkspace.Sum(nil)[:16])

	possible := s.addresses(backend, settings, []string{cmp.Or(root.Settings.Workspace, defaultWorkspace)})
	switch {
	case root.Settings.State == config.Gitea:
		root.address = address{kind: inForge, key: strings.ToLower(root.Settings.StateName)}
	case root.Settings.State != "":
		root.address = address{kind: inForge, key: root.Settings.StateName}
	case len(possible) == 1 && !isGuess:
		root.address = possible[0]
	}
	root.StateFromEnv = root.Settings.State == "" && !root.address.isComplete()
	switch {
	case isKnown(root.address.key) && !hasHole(root.address.store+root.address.server):
		root.StateID = hashing.Sum(fmt.Sprintf("%q", root.address))
	case cmp.Or(backend, localBackend) == localBackend:
		root.StateID = hashing.Sum(root.State, root.Path)
	default:
		root.StateID = root.State
	}
}

// maxSearched is the size of the largest file that is searched for a backend block.
const maxSearched = 32 << 20

// backendBlock matches a backend or cloud block in either syntax, anywhere after the start of a terraform block.
var backendBlock = regexp.MustCompile(
	`(?s)terraform(\s*\{.*(\bbackend\s+"?\w+"?|\bcloud)\s*\{|"\s*:\s*[{\[].*"(backend|cloud)"\s*:\s*[{\[])`)

// declineHiddenBackend declines a root whose backend may be in a file that is too large to parse. A merge request could
// point the root at another state, and no finding would report that.
func (t *tracer) declineHiddenBackend(m *module) {
	for _, f := range m.files {
		if f.withinLimits {
			continue
		}
		name, _ := t.repo.resolve(place{".", f.name})
		if source, _ := hclfile.Read(t.repo.fsys, name, maxSearched); backendBlock.Match(source) {
			t.root.Declined = cmp.Or(t.root.Declined, f.name+" has a backend block, but is too large to parse. "+
				"planwarden would not notice if the root switched to another state. "+
				"Move the `terraform` block to a file of its own.")
		}
	}
}

// backendConfig returns the backend settings from the root's backend_config: both files and KEY=VALUE pairs.
func (r *evaluation) backendConfig() value {
	var parts []value
	for _, setting := range r.root.Settings.BackendConfig {
		if key, given, ok := strings.Cut(setting, "="); ok {
			parts = append(parts, object(map[string]value{key: text(given)}))
		} else {
			parts = append(parts, r.readVariables(path.Join(r.root.Path, setting)))
		}
	}
	return merge(parts...)
}

func withoutCredentials(v value) value {
	fields := map[string]value{}
	for name, field := range v.fields {
		if !credential.MatchString(name) && !field.isNull() {
			fields[name] = withoutCredentials(field)
		}
	}
	v.fields = fields
	return v
}

// body evaluates a block's body as a map. Each nested block is stored under its type.
func (s scope) body(body *hclsyntax.Body) value {
	if body == nil {
		return null
	}
	fields := map[string]value{}
	for _, name := range sortedKeys(body.Attributes) {
		fields[name] = s.attribute(body.Attributes, name)
	}
	for _, block := range body.Blocks {
		if s.spend(1 + fields[block.Type].size/4) {
			fields[block.Type] = merge(fields[block.Type], s.body(block.Body))
		}
	}
	return object(fields)
}
