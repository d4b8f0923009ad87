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

// cliConfigNames are where an engine looks in a home. Terraform knows only the second.
var cliConfigNames = []string{".tofurc", ".terraformrc", ".config/opentofu/tofurc"}

// impliedMirrors are where an engine finds providers in a home, unless its configuration names other sources.
var impliedMirrors = []string{".terraform.d/plugins", ".local/share/terraform/plugins"}

// cliToken matches a comment, a string, a word or a brace. A CLI configuration
// is JSON or the first HCL, which the parser of the second refuses.
var cliToken = regexp.MustCompile(`(?s)#[^\n]*|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|[\w.-]+|[{}]`)

// providerSources is where CLI configurations have engines find providers on this host.
type providerSources struct {
	// files are the configurations, and folders their mirrors and overrides.
	files, folders []string
	// overridden are the providers in dev_overrides.
	overridden []string
	// inCheckout is true when a configuration or a mirror has a relative path.
	inCheckout bool
}

// readSources reads the configurations that the operator wrote for a job with
// these variables and files. It never reads the copy in the job's home, or a
// path from the checkout: there, a merge request could name any folder.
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

// linkMirrors gives the job's home the implied mirrors of the service's user, unless its files fill them.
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

// hostCLIConfig finds the CLI configuration where the service's environment says, or in the home of its user.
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
			if len(words) > 0 { // Else it is the next of a JSON list.
				block, words = words[len(words)-1], nil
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

// note takes the names and values in a block.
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

// paths returns all that an engine reads of the sources: also where the links in a mirror lead.
func (p providerSources) paths() []string {
	paths := slices.Concat(p.files, p.folders)
	for _, folder := range p.folders {
		_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error { // What cannot be read is the engine's to report.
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
