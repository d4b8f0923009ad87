package roots

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// credential matches the backend settings that say who connects, and not where to.
var credential = regexp.MustCompile(`^(username|password|token|credentials|(access|secret)_key|(access|sas)_token|client_secret)$`)

// state names a module's backend and state. remote is Terragrunt's
// remote_state, whose settings complete the backend block's or replace it.
func (s scope) state(remote value) (backend, state string) {
	settings := null
	if block := s.module.backend; block != nil {
		backend, settings = cmp.Or(label(block, 0), block.Type), s.body(block.Body)
	}
	if !remote.isNull() {
		name, known := remote.field("backend").known()
		if !known {
			name = cmp.Or(backend, "unknown")
		}
		backend, settings = name, merge(settings, remote.field("config"))
	}
	if settings = merge(settings, s.backendConfig()); s.root.Settings.State != "" {
		backend = "http"
		settings = merge(settings, object(map[string]value{s.root.Settings.State: text(s.root.Settings.StateName)}))
	}
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q", cmp.Or(s.root.Settings.Workspace, "default"))
	if s.exhausted || !remote.isNull() && remote.field("config").open != "" {
		_, _ = fmt.Fprintf(sum, "%q", s.root.Path) // The key most likely holds it.
	}
	withoutCredentials(settings).write(sum)
	return backend, fmt.Sprintf("%s-%x", cmp.Or(backend, "local"), sum.Sum(nil)[:16])
}

// backendConfig returns what the root's settings add to its backend: files, and KEY=VALUE.
func (r *run) backendConfig() value {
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

// body evaluates a block's inside as a map, with each nested block under its type.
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
