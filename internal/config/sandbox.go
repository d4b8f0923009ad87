package config

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
)

// The modes of the sandbox.
const (
	SandboxRequired = "required"
	SandboxOff      = "off"
	// sandboxAuto is an older name, and is read as SandboxRequired.
	sandboxAuto = "auto"
)

// Sandbox says how engines and hooks are confined.
type Sandbox struct {
	// Mode is "required" or "off". "auto" is read as "required".
	Mode string `yaml:"mode"`
	// Namespaces, unless false, gives plans their own mount and PID namespaces where the kernel grants them.
	Namespaces *bool `yaml:"namespaces"`
	// Read lists further paths that an engine may read.
	Read []string `yaml:"read"`
}

// UsesNamespaces reports whether plans get their own namespaces, which is the default.
func (s Sandbox) UsesNamespaces() bool { return s.Namespaces == nil || *s.Namespaces }

// CheckoutDir is the path at which a job with namespaces sees its own files.
func (s *Server) CheckoutDir() string {
	return filepath.Join(cmp.Or(s.ServiceDir, s.DataDir), "checkout")
}

var providerGlob = regexp.MustCompile(`^([\pL\pN.:*?\[\]-]+/)?[\pL\pN_*?\[\]-]+/[\pL\pN_*?\[\]-]+$`)

func (l loader) sandbox(s *Server) {
	s.Included = slices.Compact(slices.Sorted(slices.Values(l.included)))
	if s.Sandbox.Mode == "" || s.Sandbox.Mode == sandboxAuto {
		s.Sandbox.Mode = SandboxRequired
	}
	l.oneOf("sandbox.mode", s.Sandbox.Mode, SandboxRequired, SandboxOff)
	for i, given := range s.Sandbox.Read {
		s.Sandbox.Read[i] = l.resolve(given)
		if _, err := os.Stat(s.Sandbox.Read[i]); err != nil || given == "" {
			l.add(item("sandbox.read", i),
				"must be an existing file or folder, and not a glob; a relative path starts from %s", l.folder)
		}
	}
	l.providers("allow_providers", s.AllowProviders)
	for i, repo := range s.Repos {
		l.providers(item("repos", i)+".allow_providers", repo.AllowProviders)
	}
}

func (l loader) providers(key string, globs []string) {
	for i, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || !providerGlob.MatchString(glob) {
			l.add(item(key, i), "expected NAMESPACE/TYPE or HOST/NAMESPACE/TYPE with no version, "+
				"such as bpg/proxmox or hashicorp/*")
		}
	}
}
