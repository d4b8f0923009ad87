// Package sandbox starts processes that can reach only the files they are given.
//
// Landlock (https://docs.kernel.org/userspace-api/landlock.html) decides what they can read and write. It does not
// cover a file's mode, owner or times. Those are protected by read-only mounts if the kernel allows mount and PID
// namespaces, and otherwise by a seccomp supervisor. The supervisor also checks signals and Unix sockets, if the
// kernel's Landlock is too old to cover them.
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/planwarden/planwarden/internal/support/paths"
)

// Access is what may be done with a file, or with all that is under a folder.
type Access string

// The kinds of access.
const (
	// Read allows reading, listing and executing.
	Read Access = "read"
	// Connect allows the same as Read, and connecting to sockets.
	Connect Access = "connect"
	// Write allows everything except creating devices. The path itself cannot be removed or replaced.
	Write Access = "write"
	// Share allows creating, using and removing regular files by name, but not listing the folder.
	Share Access = "share"
)

// Rule gives access to a path. It gives nothing if the path does not exist.
type Rule struct {
	Path   string
	Access Access
}

// Allow returns a rule for each path.
func Allow(access Access, paths ...string) []Rule {
	rules := make([]Rule, len(paths))
	for i, path := range paths {
		rules[i] = Rule{path, access}
	}
	return rules
}

// Secret is a file or folder that no rule may cover.
type Secret struct {
	// What describes the secret in messages, such as "data_dir".
	What, Path string
	// AllowByName is true if the operator may allow the path explicitly. It is never allowed just
	// because it is next to programs.
	AllowByName bool
}

// Host has the rules that every sandboxed process on this machine gets, and the secrets that no process may read.
// It is safe for concurrent use.
type Host struct {
	secrets []Secret
	// private are the secrets that may be allowed by name.
	private []string
	base    []Rule
	// covered has the folders and files that base allows to be read, with links resolved.
	covered []string
	// namespaces, hidden and aliasDir are copied from Options.
	namespaces bool
	hidden     []string
	aliasDir   string

	mu sync.Mutex
	// searched has the rules for each value of PATH.
	searched map[string][]Rule
}

// Options configure a Host.
type Options struct {
	// Read lists the paths that every process may read, in addition to the system's.
	Read    []string
	Secrets []Secret
	// Namespaces makes Run use mount and PID namespaces, if the kernel allows them.
	Namespaces bool
	// Hidden are folders in which a command with namespaces sees only what its rules name.
	Hidden []string
	// AliasDir, if set, is where a command with namespaces can have its own folder mounted.
	AliasDir string
}

// Protection says which mechanisms work on a host, in addition to Landlock.
type Protection struct {
	// Namespaces is true if Run uses mount and PID namespaces.
	Namespaces bool
}

// New returns a Host. It fails if a path that every process may read contains a secret.
func New(opts Options) (*Host, error) {
	h := &Host{searched: map[string][]Rule{}, namespaces: opts.Namespaces, hidden: opts.Hidden, aliasDir: opts.AliasDir}
	for _, secret := range opts.Secrets {
		secret.Path = resolve(secret.Path)
		if secret.AllowByName {
			h.private = append(h.private, secret.Path)
		} else {
			h.secrets = append(h.secrets, secret)
		}
	}
	system := systemRules()
	for _, rule := range system {
		if err := h.Check("is part of the system", rule.Path); err != nil {
			return nil, err
		}
	}
	if err := h.Check("is in sandbox.read", opts.Read...); err != nil {
		return nil, err
	}
	h.base = append(system, Allow(Connect, opts.Read...)...)
	for _, rule := range h.base {
		h.covered = append(h.covered, resolve(rule.Path))
	}
	return h, nil
}

// Base returns the rules that every process gets.
func (h *Host) Base() []Rule { return slices.Clone(h.base) }

// Check fails if one of the paths contains a secret. reason says why the paths would be allowed, and completes a
// sentence that starts with the path.
func (h *Host) Check(reason string, paths ...string) error {
	for _, path := range paths {
		if secret, found := h.secretUnder(path); found {
			return fmt.Errorf("every plan could read %s (%s), because %s %s. "+
				"Keep it outside that path, because the sandbox cannot exclude a part of a folder",
				secret.What, secret.Path, path, reason)
		}
	}
	return nil
}

// WithoutSecrets returns the rules whose paths contain no secret. Use it for access that the operator
// did not ask for explicitly.
func (h *Host) WithoutSecrets(rules ...Rule) []Rule {
	return slices.DeleteFunc(rules, func(rule Rule) bool {
		_, found := h.secretUnder(rule.Path)
		return found
	})
}

func (h *Host) secretUnder(path string) (Secret, bool) {
	path = resolve(path)
	for _, secret := range h.secrets {
		if paths.Within(path, secret.Path) {
			return secret, true
		}
	}
	return Secret{}, false
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// resolver is resolve for many paths at once. It reads each folder on their way only once, so it must not be kept
// while links can change.
type resolver map[string]string

func (r resolver) resolve(path string) string {
	parent := filepath.Dir(path)
	if parent == path || filepath.Clean(path) != path {
		return resolve(path)
	}
	resolved, known := r[path]
	if !known {
		resolved = filepath.Join(r.resolve(parent), filepath.Base(path))
		if _, err := os.Readlink(resolved); err == nil {
			resolved = resolve(resolved)
		}
		r[path] = resolved
	}
	return resolved
}

// existing returns the paths that exist, with links resolved.
func existing(candidates []string) (found []string) {
	for _, path := range candidates {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			found = append(found, resolved)
		}
	}
	return found
}

// pathsWith returns the paths of the rules that give one of the kinds of access.
func pathsWith(rules []Rule, kinds ...Access) (found []string) {
	for _, rule := range rules {
		if slices.Contains(kinds, rule.Access) {
			found = append(found, rule.Path)
		}
	}
	return found
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return paths.Within(dir, path) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
