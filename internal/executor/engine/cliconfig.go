package engine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// cliConfigNames are the paths in a home folder where an engine looks for its CLI configuration.
// Terraform knows only the second.
var cliConfigNames = []string{".tofurc", ".terraformrc", ".config/opentofu/tofurc"}

// impliedMirrors are the paths in a home folder where an engine finds providers, unless its CLI
// configuration names other sources.
var impliedMirrors = []string{".terraform.d/plugins", ".local/share/terraform/plugins"}

// cliToken matches a comment, a string, a word or a brace. A CLI configuration is JSON or HCL 1, and the
// parser of HCL 2 refuses HCL 1.
var cliToken = regexp.MustCompile(`(?s)#[^\n]*|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|[\w.-]+|[{}]`)

// providerSources lists the places on this host where CLI configurations tell engines to find providers.
type providerSources struct {
	// files are the CLI configurations. folders are the mirrors and overrides that they name.
	files, folders []string
	// overridden are the providers in dev_overrides.
	overridden []string
	// inCheckout is true when a configuration or a mirror has a relative path.
	inCheckout bool
}

// readSources reads the CLI configurations that the operator wrote for a job with these variables and files. It never
// reads the copy in the job's home, or a path in the checkout, because a merge request could name any folder there.
func readSources(env, files map[string]string) (sources providerSources) {
	candidates := []string{env["TF_CLI_CONFIG_FILE"], hostCLIConfig(cliConfigNames), hostCLIConfig(cliConfigNames[1:2])}
	for _, name := range cliConfigNames {
		candidates = append(candidates, files["~/"+name])
	}
	for _, path := range candidates {
		if filepath.IsAbs(path) && !slices.Contains(sources.files, path) {
			sources.files = append(sources.files, path)
			sources.parse(string(readRegular(path)))
		}
		sources.inCheckout = sources.inCheckout || path != "" && !filepath.IsAbs(path)
	}
	for _, name := range impliedMirrors {
		if mirror := hostMirror(name); mirror != "" {
			sources.folders = append(sources.folders, mirror)
		}
	}
	return sources
}

// hostMirror returns the path of an implied mirror in the home of the service's user, or "".
func hostMirror(name string) string { return firstIn(os.Getenv("HOME"), []string{name}) }

// linkMirrors links the implied mirrors of the service's user into the job's home, unless the job's files
// are already at those paths.
func (s *Session) linkMirrors() error {
	for _, name := range impliedMirrors {
		if mirror, link := hostMirror(name), filepath.Join(s.home(), name); mirror != "" && !exists(link) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(mirror, link)); err != nil {
				return err
			}
		}
	}
	return nil
}

// hostCLIConfig returns the path in the service's TF_CLI_CONFIG_FILE, or else the CLI configuration in the home of the
// service's user, or else "".
func hostCLIConfig(names []string) string {
	if named := os.Getenv("TF_CLI_CONFIG_FILE"); named != "" {
		if path, err := filepath.Abs(named); err == nil {
			return path
		}
	}
	return firstIn(os.Getenv("HOME"), names)
}

func firstIn(home string, names []string) string {
	for _, name := range names {
		if path := filepath.Join(home, name); home != "" && exists(path) {
			return path
		}
	}
	return ""
}

func (p *providerSources) parse(text string) {
	var block string
	var words []string
	for _, token := range cliToken.FindAllString(text, -1) {
		switch token[0] {
		case '#', '/':
		case '{':
			if len(words) > 0 { // Otherwise this is the next element of a JSON list.
				block = words[len(words)-1]
				words = nil
			}
		case '}':
			p.note(block, words)
			words = nil
		default:
			if word, err := strconv.Unquote(token); err == nil {
				token = word
			}
			words = append(words, token)
		}
	}
}

// note records the overrides or the mirror that a block declares. words are the block's names and values.
func (p *providerSources) note(block string, words []string) {
	for i := 1; i < len(words); i++ {
		override := block == "dev_overrides" && i%2 == 1
		if override {
			p.overridden = append(p.overridden, words[i-1])
		}
		mirror := block == "filesystem_mirror" && words[i-1] == "path"
		if (override || mirror) && filepath.IsAbs(words[i]) {
			p.folders = append(p.folders, words[i])
		} else if mirror {
			p.inCheckout = true
		}
	}
}

// paths returns every path that an engine reads from the sources, including the links inside a mirror.
func (p providerSources) paths() []string {
	paths := slices.Concat(p.files, p.folders)
	for _, folder := range p.folders {
		// The engine reports what cannot be read.
		_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.Type() == fs.ModeSymlink:
				paths = append(paths, filepath.Join(folder, name))
			case entry.IsDir() && strings.Count(name, "/") > strings.Count(packagePattern, "/"):
				return fs.SkipDir
			}
			return nil
		})
	}
	return paths
}
