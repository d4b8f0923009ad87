package review

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/paths"
)

// location is where a root lies on this machine. Its paths are absolute.
type location struct {
	// dir is the root's folder, and top the repository's.
	dir, top string
	// configFile is the nearest .planwarden.yaml, or empty.
	configFile string
	// hasSource is unset when no folder was given, and dir is the working directory.
	hasSource bool
}

// locate finds a root's folder and the top of its repository. The top is the nearest git checkout, so that paths and
// the fingerprint match the service's. Outside a checkout, it is the folder of the nearest .planwarden.yaml.
func locate(given string) (location, error) {
	if err := checkFolder("--dir", given); err != nil {
		return location{}, err
	}
	dir, err := filepath.Abs(given)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return location{}, fmt.Errorf("find the root's folder: %w", err)
	}
	at := location{dir: dir, top: dir, hasSource: given != ""}
	for folder := dir; ; folder = filepath.Dir(folder) {
		if file := filepath.Join(folder, config.ProjectFile); at.configFile == "" && exists(file) {
			at.configFile, at.top = file, folder
		}
		if exists(filepath.Join(folder, ".git")) {
			at.top = folder
			break
		}
		if folder == filepath.Dir(folder) {
			break
		}
	}
	if !at.hasSource {
		at.top = dir
	}
	return at, nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func checkFolder(flag, name string) error {
	if name == "" {
		return nil
	}
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s %s does not exist: give the folder that holds the root's .tf files", flag, name)
	case err != nil:
		return fmt.Errorf("%s: %w", flag, err)
	case !info.IsDir():
		return fmt.Errorf("%s %s is a file: give the folder that holds the root's .tf files", flag, name)
	}
	return nil
}

func (l location) project(given string) (config.Project, error) {
	name := cmp.Or(given, l.configFile)
	if name == "" {
		return config.Project{}, nil
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return config.Project{}, fmt.Errorf("read the configuration: %w", err)
	}
	return config.ParseProject(name, data)
}

func (l location) root() string { return relative(l.top, l.dir) }

// mainFile returns main.tf, or else the root's first configuration file, relative to the top.
func (l location) mainFile() string {
	if !l.hasSource {
		return ""
	}
	for _, pattern := range []string{"main.tf", "*.tf", "*.tofu", "*.tf.json", "terragrunt.hcl"} {
		if names, _ := fs.Glob(os.DirFS(l.dir), pattern); len(names) > 0 { // the patterns are well formed
			return path.Join(l.root(), names[0])
		}
	}
	return ""
}

// fromTop converts a path that is relative to widened.top into one relative to l.top.
func (l location) fromTop(widened location, file string) string {
	if file == "" || widened.top == l.top {
		return file
	}
	return relative(l.top, filepath.Join(widened.top, file))
}

func relative(from, to string) string {
	rel, _ := filepath.Rel(from, to) // both are absolute, and on one volume
	return filepath.ToSlash(rel)
}

// includingModules returns l with its top raised above every local module that the root calls.
func (l location) includingModules(c *tfjson.Config) location {
	if c == nil || !l.hasSource {
		return l
	}
	for _, module := range localModules(".", c.RootModule) {
		for !paths.Within(l.top, filepath.Join(l.dir, module)) && l.top != filepath.Dir(l.top) {
			l.top = filepath.Dir(l.top)
		}
	}
	return l
}

func localModules(dir string, module *tfjson.ConfigModule) (dirs []string) {
	if module == nil {
		return nil
	}
	for _, call := range module.ModuleCalls {
		if call != nil && (strings.HasPrefix(call.Source, "./") || strings.HasPrefix(call.Source, "../")) {
			callee := path.Join(dir, call.Source)
			dirs = append(dirs, callee)
			dirs = append(dirs, localModules(callee, call.Module)...)
		}
	}
	return dirs
}

func (l location) source() fs.FS {
	if !l.hasSource {
		return nil
	}
	return os.DirFS(l.top)
}

// base returns the target branch's files, under the same paths as source has them.
func (l location) base(given string) fs.FS {
	if given == "" {
		return nil
	}
	if exists(filepath.Join(given, l.root())) {
		return os.DirFS(given)
	}
	return singleRootFS{root: l.root(), dir: given}
}

// singleRootFS presents dir, the folder of one root module, at the path root of a repository.
type singleRootFS struct{ root, dir string }

func (r singleRootFS) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	return os.Open(filepath.Join(r.dir, relative("/"+r.root, "/"+name)))
}
