// Package roots finds the root modules of a repository, and the files that each of them reads. It parses configuration
// and never runs it.
//
// Expressions are evaluated only as far as is possible before a plan. These terms are used throughout:
//
//   - A hole is a part of a string that only a plan could compute.
//   - A guess is a path with holes. The root counts as reading every file that it matches.
//   - A site is an expression that may name a file.
//   - Fuel counts evaluation steps. A root that runs out of fuel counts as reading all files except documentation.
//   - A declined root is one that planwarden refuses to plan.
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

// Root is a root module: a folder and a state that are planned and applied on their own.
type Root struct {
	// Name is unique among the roots. It is Path, unless the settings give a name.
	Name string
	// Path is relative to the top of the repository, which is ".".
	Path     string
	Settings config.Root
	// Engine comes from the settings. Otherwise it is "terragrunt" for a unit, or is inferred from the version files
	// and the lock file's registry. It may be empty.
	Engine string
	// Wrapped is the engine that Terragrunt runs. It is found in the same way, and may be empty.
	Wrapped string
	// Pins are the versions that the nearest version files require for the root's programs.
	Pins []Pin
	// State is a hash of the backend's settings and the workspace. It ignores formatting and credentials, and contains
	// no secret.
	State string
	// StateID is equal for two roots that share a state. Unlike State, it depends only on where the state is stored.
	StateID string
	// StateFromEnv is true if the code leaves a part of the state's address to the environment.
	StateFromEnv bool
	// BackendID is State without the workspace.
	BackendID string
	// Backend is the backend's type, "cloud", or "" for none.
	Backend string
	// DependsOn names the roots that come first: those in the settings and in Terragrunt's dependencies, and those
	// whose states this root reads.
	DependsOn []string
	// OrderOnly lists the entries of DependsOn that only set the order. This root is not known to read their outputs.
	OrderOnly []string
	// Mocked are the folders of the dependencies for which mock outputs are declared.
	Mocked []string
	// MergedMocks are the dependency blocks that Terragrunt does not render, and that may mix mocks with real outputs.
	MergedMocks []MergedMock
	// Declined is a message that says why the root cannot be planned, or "".
	Declined string
	// Unresolved has a message for each path or dependency that could not be resolved.
	Unresolved []string
	// EscapingModules are the relative module sources that lead out of the copy
	// in which Terragrunt 1.x runs a unit that sets no terraform.source.
	EscapingModules []string

	reads        *readSet
	address      address
	remoteStates []remoteState
	// pinFiles are the files that hold Pins, and the links to them. Inputs hashes only the pins, not these files.
	pinFiles []string
}

// binary returns the engine that loads the root's files.
func (r Root) binary() string { return cmp.Or(r.Wrapped, r.Engine) }

// Reads reports whether a change to a file can change the root's plan. name is relative to the top of the repository,
// and the file need not exist.
func (r Root) Reads(name string) bool {
	_, ok := r.Why(name)
	return ok
}

// Why returns the reason why the root reads a file, for users to read. Like Unresolved, it may quote names from the
// repository.
func (r Root) Why(name string) (reason string, ok bool) {
	if r.reads == nil {
		return "", false
	}
	name = path.Clean(name)
	reason, ok = r.reads.why(name)
	if !ok && slices.Contains(r.pinFiles, name) {
		return "its version file", true
	}
	return reason, ok
}

// Inputs hashes the root's settings and the files that it reads. While the hash stays the same, a plan can be kept.
// blobs maps every path of the tree in which the root was discovered to its blob ID. The cost depends on the files that
// the root reads, not on the size of the tree.
func (r Root) Inputs(blobs map[string]string) string {
	var read []string
	if r.reads != nil {
		read = slices.Collect(r.reads.candidates(&r.reads.index.files))
		// The index leaves out cache folders, but the code can still name a committed file in one.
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

// settingsText returns the part of Inputs that comes from the settings. Stored plans are compared by that hash, so add
// a new setting as a separate line, and only when it is set.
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
