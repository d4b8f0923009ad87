// Package sandbox starts processes that can reach only the files they are given.
//
// Landlock (https://docs.kernel.org/userspace-api/landlock.html) decides what they can read and write.
// It does not cover a file's mode, owner or times. Those are protected by read-only mounts where the
// kernel grants mount and PID namespaces, and by a seccomp supervisor elsewhere. That supervisor also
// covers signals and Unix sockets, where Landlock is too old to.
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
	// Read is to read, list and run.
	Read Access = "read"
	// Connect is Read, and the use of sockets.
	Connect Access = "connect"
	// Write is everything but the making of devices. The path itself cannot be removed or replaced.
	Write Access = "write"
	// Share is to make and use plain files whose names one knows.
	Share Access = "share"
)

// Rule gives access to a path. One for a path that does not exist gives nothing.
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
	// What names it for people, such as "data_dir".
	What, Path string
	// AllowByName is true if the operator may allow it. It is still never allowed for lying beside programs.
	AllowByName bool
}

// Host knows what every process on this machine is given, and what none is.
// It is safe for concurrent use.
type Host struct {
	secrets []Secret
	// private are the secrets that may be allowed by name.
	private []string
	base    []Rule
	// covered has the folders and files that base lets be read, with links resolved.
	covered []string
	// namespaces, hidden and aliasDir are those of Options.
	namespaces bool
	hidden     []string
	aliasDir   string

	mu sync.Mutex
	// searched has the rules for each value of PATH.
	searched map[string][]Rule
}

// Options are what a Host is made from.
type Options struct {
	// Read are the paths that every process may read, beside the system's.
	Read    []string
	Secrets []Secret
	// Namespaces has Run use mount and PID namespaces, where the kernel grants them.
	Namespaces bool
	// Hidden are folders in which a command with namespaces sees only what its rules name.
	Hidden []string
	// AliasDir, unless empty, is where a command with namespaces can be shown its own folder.
	AliasDir string
}

// Protection says which mechanisms work on a host, beside Landlock.
type Protection struct {
	// Namespaces is true if Run uses mount and PID namespaces.
	Namespaces bool
}

// New fails if the paths that every process may read would give a secret away.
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

// Check fails if a secret lies under one of the paths, which are to be allowed for a reason.
func (h *Host) Check(reason string, paths ...string) error {
	for _, path := range paths {
		if secret, found := h.secretUnder(path); found {
			return fmt.Errorf("every plan could read %s, %s, since %s %s: "+
				"keep the two apart, as the sandbox cannot leave out part of a folder",
				secret.What, secret.Path, path, reason)
		}
	}
	return nil
}

// WithoutSecrets returns those rules that give no secret away. It is for access that nobody asked for by name.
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

// existing returns those of the paths that exist, with links resolved.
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
