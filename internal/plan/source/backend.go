package source

import (
	"bytes"
	"io/fs"
	"path"
	"strings"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// maxEntries bounds the search for other roots.
const maxEntries = 100_000

// Backend is where a root keeps its state.
type Backend struct {
	// Type is "local" when no backend is declared, and "" when the source does not show the type.
	Type     string
	Settings Value
	Place    Place
}

// Backend returns the root's backend. A child module's does not count, as the engine ignores it.
func (m *Module) Backend() Backend {
	if m == nil {
		return Backend{}
	}
	generated, mayGenerate := m.terragruntBackend()
	if generated.Type != "" {
		return generated
	}
	if declared := declaredBackend(m.Top()); declared.Type != "" {
		return declared
	}
	if mayGenerate || !m.complete {
		return Backend{}
	}
	return Backend{Type: "local", Place: m.Top().Get("terraform").Place()}
}

func declaredBackend(top Value) Backend {
	for _, terraform := range top.All("terraform") {
		if settings := First(terraform.Get("backend").Members()); settings.Exists() {
			return Backend{settings.Name(), settings, settings.Place()}
		}
		if cloud := terraform.Get("cloud"); cloud.Exists() {
			return Backend{"cloud", cloud, cloud.Place()}
		}
	}
	return Backend{}
}

// stateNames has, for each backend, the settings that identify a state. The first setting is required.
var stateNames = map[string][]string{
	"http":       {"address"},
	"s3":         {"key", "bucket", "endpoint", "endpoints.s3"},
	"gcs":        {"bucket", "prefix"},
	"azurerm":    {"key", "container_name", "storage_account_name"},
	"consul":     {"path", "address"},
	"pg":         {"conn_str", "schema_name", "table_name"},
	"kubernetes": {"secret_suffix", "namespace", "host"},
	"oss":        {"bucket", "prefix", "key"},
	"cos":        {"bucket", "prefix", "key"},
	"remote":     {"workspaces.name", "organization", "hostname"},
	"cloud":      {"workspaces.name", "organization", "hostname"},
}

// State identifies the state, and may hold a secret. It is "" when the source
// does not name the state, as when its address is given to init.
func (b Backend) State() string {
	parts := []string{b.Type}
	for _, name := range stateNames[b.Type] {
		parts = append(parts, b.Settings.Text(strings.Split(name, ".")...))
	}
	if state := strings.Join(parts, "\n"); len(parts) > 1 && parts[1] != "" && Known(state) {
		return state
	}
	return ""
}

// SameState returns the other folders of the repository whose backend names
// this root's state. It parses only the folders that mention the state's name or the backend's type.
func (m *Module) SameState() (dirs []string) {
	backend := m.Backend()
	state := backend.State()
	if state == "" {
		return nil
	}
	// Most states are named by a literal, so folders without that literal need not be parsed.
	hint := backend.Settings.Get(strings.Split(stateNames[backend.Type][0], ".")...).Written()
	if hint == "" || !Known(hint) {
		hint = backend.Type
	}
	seen := map[string]bool{m.dir: true}
	entries := 0
	// Files and folders that cannot be read are skipped.
	_ = fs.WalkDir(m.repo.fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		dir := path.Dir(name)
		entries++
		switch {
		case entries > maxEntries:
			return fs.SkipAll
		case err != nil || name == ".":
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case seen[dir]:
		case entry.Name() == terragruntFile, hclfile.IsConfiguration(name) && m.repo.mentions(name, hint):
			seen[dir] = true
			other := &Module{folder: m.repo.folder(dir), repo: m.repo}
			if other.complete && other.Backend().State() == state {
				dirs = append(dirs, dir)
			}
		}
		return nil
	})
	return dirs
}

func (r *repository) mentions(name, text string) bool {
	content, _ := r.read(name)
	return bytes.Contains(content, []byte(text))
}
