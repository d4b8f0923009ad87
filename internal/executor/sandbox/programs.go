package sandbox

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/planwarden/planwarden/internal/support/paths"
)

var (
	binNames = []string{"bin", "sbin", "shims", "condabin"}
	// prefixMarks identify a folder that holds only software: a conda or Homebrew prefix, or a virtualenv.
	prefixMarks = []string{"conda-meta", "pyvenv.cfg", "Cellar"}
	// companions are the only entries that are allowed in any other parent of a bin folder, since that parent may be a
	// home folder. The entries after the libraries are for asdf, mise, pyenv, tfenv and virtualenv.
	companions = []string{
		"lib", "lib64", "libexec", "installs", "plugins", "versions", "version", "pyenv.d", "pyvenv.cfg",
	}
	// scriptPath matches an absolute path in a script, also as the default of a variable.
	scriptPath = regexp.MustCompile(`(?:[\s"'=!(]|:-)(/[^\s"'$;&|<>(){}]+)`)
)

// maxWrapper is how much of a script is searched for the programs that it calls.
const maxWrapper = 16 << 10

// OnPath returns the rules that allow running the programs in the folders of a PATH. The rules are cached, so a link
// that is added to such a folder later works only after a restart.
func (h *Host) OnPath(list string) []Rule {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, known := h.searched[list]; !known {
		s := h.newSearch()
		for _, dir := range filepath.SplitList(list) {
			if filepath.IsAbs(dir) {
				s.folder(resolve(dir))
			}
		}
		h.searched[list] = s.rules
	}
	return h.searched[list]
}

// Programs returns the rules that allow running these files, following any links. For a wrapper script, the rules
// include the programs that the script names by an absolute path.
func (h *Host) Programs(paths ...string) []Rule {
	s := h.newSearch()
	for _, path := range paths {
		if filepath.IsAbs(path) {
			s.program(path)
			s.wrapper(resolve(path))
		}
	}
	return s.rules
}

// search collects the rules that programs need in addition to the base rules. It skips any path that holds a secret.
type search struct {
	host    *Host
	covered []string
	visited map[string]bool
	rules   []Rule
}

func (h *Host) newSearch() *search {
	return &search{host: h, covered: slices.Clone(h.covered), visited: map[string]bool{}}
}

func (s *search) covers(path string) bool {
	return slices.ContainsFunc(s.covered, func(dir string) bool { return paths.Within(dir, path) })
}

// allow adds a rule for a path, unless the path holds a secret. It reports whether the path can now be read.
func (s *search) allow(path string) bool {
	if s.covers(path) {
		return true
	}
	holds := func(private string) bool { return paths.Within(resolve(path), private) }
	holdsSecret := len(s.host.WithoutSecrets(Rule{path, Read})) == 0
	if !exists(path) || holdsSecret || !isProgram(path) && slices.ContainsFunc(s.host.private, holds) {
		return false
	}
	s.covered = append(s.covered, path)
	s.rules = append(s.rules, Rule{path, Read})
	return true
}

// folder allows a folder of programs. If the folder also holds a secret, it allows the programs one by one.
func (s *search) folder(dir string) {
	if s.visited[dir] {
		return
	}
	s.visited[dir] = true
	s.prefix(dir)
	whole := s.allow(dir)
	entries, _ := os.ReadDir(dir) // Folders on PATH need not exist.
	for _, entry := range entries {
		if !whole || entry.Type() == fs.ModeSymlink {
			s.program(filepath.Join(dir, entry.Name()))
		}
	}
}

func (s *search) program(path string) {
	path = resolve(path)
	if isProgram(path) && !s.covers(path) {
		s.prefix(filepath.Dir(path))
		s.allow(path)
	}
}

// wrapper allows a binary, or a script and the programs that the script names. It checks the file's first bytes,
// because a file of settings can be executable too.
func (s *search) wrapper(path string) {
	if s.visited[path] || !isProgram(path) {
		return
	}
	s.visited[path] = true
	switch start := startOf(path); {
	case bytes.HasPrefix(start, []byte("\x7fELF")):
		s.program(path)
	case bytes.HasPrefix(start, []byte("#!")):
		s.program(path)
		for _, match := range scriptPath.FindAllSubmatch(start, -1) {
			s.wrapper(resolve(string(match[1])))
		}
	}
}

// startOf returns the first maxWrapper bytes of a file, as far as they can be read.
func startOf(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, maxWrapper))
	return start
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// prefix allows the installation that a folder of programs is part of.
func (s *search) prefix(bin string) {
	top := filepath.Dir(bin)
	if !slices.Contains(binNames, filepath.Base(bin)) || s.covers(top) {
		return
	}
	onlySoftware := slices.ContainsFunc(prefixMarks, func(mark string) bool { return exists(filepath.Join(top, mark)) })
	if onlySoftware && s.allow(top) {
		s.program(filepath.Join(bin, "python")) // A virtualenv's interpreter is outside the virtualenv.
		return
	}
	for _, name := range companions {
		s.allow(filepath.Join(top, name))
	}
}
