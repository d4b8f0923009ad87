// Package roots finds the roots of a repository, and what each of them reads.
// It parses configuration and never runs it.
package roots

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
)

// Root is a folder and a state, which are planned and applied on their own.
type Root struct {
	// Name tells the root from all others. It is Path, unless the settings give one.
	Name string
	// Path is from the repository's top, which is ".".
	Path     string
	Settings config.Root
	// Engine comes from the settings. Otherwise it is "terragrunt" for a unit, or
	// what the version files and the lock file's registry tell. It may be empty.
	Engine string
	// Wrapped is the engine for Terragrunt to run, and is found likewise. It may be empty.
	Wrapped string
	// Pins are what the version files that govern the root say of its programs.
	Pins []Pin
	// State is equal in two trees when the backend and workspace are, whatever
	// their formatting and credentials. It holds no secret.
	State string
	// StateID is equal for two roots that share a state. Unlike State, it goes only by where the state is.
	StateID string
	// StateFromEnv is true if the code leaves a part of the state's address to the environment.
	StateFromEnv bool
	// BackendID is State without the workspace.
	BackendID string
	// Backend is the backend's type, "cloud", or "" for none.
	Backend string
	// DependsOn are the names of the roots that the settings and Terragrunt's dependencies
	// point to, and of those whose states it reads.
	DependsOn []string
	// OrderOnly are those of DependsOn that it only follows, and whose outputs it is not known to read.
	OrderOnly []string
	// Mocked are the folders of the dependencies for which mock outputs are declared.
	Mocked []string
	// MergedMocks are the blocks among those that Terragrunt does not render, and that may mix mocks with outputs.
	MergedMocks []MergedMock
	// Declined, unless empty, is a sentence on why the root cannot be planned.
	Declined string
	// Unresolved has a line for each path that could not be worked out.
	Unresolved []string
	// EscapingModules are the relative module sources that lead out of the copy
	// in which Terragrunt 1.x runs a unit that sets no terraform.source.
	EscapingModules []string

	reads        *readSet
	address      address
	remoteStates []remoteState
	// pinFiles hold Pins, or are links to those. Inputs has only the pins, and not what else the files say.
	pinFiles []string
}

// binary is the engine that loads the root's files.
func (r Root) binary() string { return cmp.Or(r.Wrapped, r.Engine) }

// Reads reports whether a change to the file at name, from the repository's
// top, can change the root's plan. The file need not exist.
func (r Root) Reads(name string) bool {
	_, ok := r.Why(name)
	return ok
}

// Why says in plain words how the root comes to read the file at name. Like
// Unresolved, it may quote names from the repository.
func (r Root) Why(name string) (reason string, ok bool) {
	if r.reads == nil {
		return "", false
	}
	name = path.Clean(name)
	if reason, ok = r.reads.why(name); !ok && slices.Contains(r.pinFiles, name) {
		return "its version file", true
	}
	return reason, ok
}

// Inputs hashes the root's settings and the files that it reads. blobs maps
// every path of the tree that the root was discovered in to its content's id.
// While the hash stays the same, a plan can be kept. The time it takes grows
// with what the root reads, and not with the tree.
func (r Root) Inputs(blobs map[string]string) string {
	var read []string
	if r.reads != nil {
		read = slices.Collect(r.reads.candidates(&r.reads.index.files))
		// The index leaves out a cache, but a committed one can still be named.
		read = slices.AppendSeq(read, maps.Keys(r.reads.files))
	}
	slices.Sort(read)
	text := r.settingsText()
	for _, name := range slices.Compact(read) {
		id, exists := blobs[name]
		if _, isRead := r.reads.why(name); exists && isRead {
			text = fmt.Appendf(text, "%q %q\n", name, id)
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// settingsText is what the settings add to Inputs. Stored plans are compared by that
// hash, so a new setting gets a line of its own, and only where it is set.
func (r Root) settingsText() []byte {
	s := r.Settings
	text := fmt.Appendf(nil, "%q %q {%q %q %q %q %q %q %q %q %q %q %q %q %q}\n", r.Path, r.Engine,
		s.Path, s.Engine, s.Version, s.TerragruntEngine, s.Workspace, s.Lock,
		s.VarFiles, s.DependsOn, s.Watch, s.BackendConfig, s.State, s.StateName, s.Hooks)
	if r.Name != r.Path {
		text = fmt.Appendf(text, "name %q\n", r.Name)
	}
	for _, pin := range r.Pins {
		text = fmt.Appendf(text, "pin %q %q\n", pin.Program, pin.Values)
	}
	if s.Parallelism != 0 {
		text = fmt.Appendf(text, "parallelism %d\n", s.Parallelism)
	}
	if s.Vars != nil || s.WhenModified != nil || s.Declined != "" {
		text = fmt.Appendf(text, "atlantis %#v %#v %q\n", s.Vars, s.WhenModified, s.Declined)
	}
	return text
}
