// Package hclfile reads configuration files as OpenTofu and Terraform do. It knows which files of a folder count,
// in what order, and how much of them is safe to parse. It evaluates nothing.
package hclfile

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Dialect says which engine's rules select a module's files.
type Dialect uint8

const (
	// OpenTofu loads x.tofu in place of x.tf, and x.tofu.json in place of x.tf.json.
	OpenTofu Dialect = iota
	// Terraform ignores .tofu and .tofu.json files.
	Terraform
)

// DialectOf returns the dialect of an engine, given its program's name. An unknown engine counts as OpenTofu.
func DialectOf(engine string) Dialect {
	if engine == "terraform" {
		return Terraform
	}
	return OpenTofu
}

// IsJSON reports whether a file is in the JSON syntax.
func IsJSON(name string) bool { return strings.HasSuffix(name, ".json") }

// split cuts "a/b.tf.json" or "a/b.tf" into "a/b" and ".tf".
func split(name string) (stem, extension string) {
	name = strings.TrimSuffix(name, ".json")
	extension = path.Ext(name)
	return strings.TrimSuffix(name, extension), extension
}

// IsConfiguration reports whether either engine may load a file as part of a module. Hidden files never count.
func IsConfiguration(name string) bool {
	_, extension := split(name)
	return (extension == ".tf" || extension == ".tofu") && !strings.HasPrefix(path.Base(name), ".")
}

// IsTofu reports whether a file is a .tofu or .tofu.json file.
func IsTofu(name string) bool {
	_, extension := split(name)
	return extension == ".tofu"
}

// IsOverride reports whether a configuration file's settings replace those of the module's other files.
func IsOverride(name string) bool {
	stem, _ := split(name)
	return path.Base(stem) == "override" || strings.HasSuffix(stem, "_override")
}

// IsVariables reports whether a file is a .tfvars or .tfvars.json file.
func IsVariables(name string) bool {
	_, extension := split(name)
	return extension == ".tfvars"
}

// IsAutoLoaded reports whether an engine loads a variable file in its folder without being told to.
func IsAutoLoaded(name string) bool { return isDefaultVariables(name) || isAutoVariables(name) }

func isDefaultVariables(name string) bool {
	return strings.TrimSuffix(path.Base(name), ".json") == "terraform.tfvars"
}

func isAutoVariables(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".auto.tfvars")
}

// List returns the sorted paths of the files and links in dir, or nil if dir cannot be read.
func List(fsys fs.FS, dir string) (names []string) {
	entries, _ := fs.ReadDir(fsys, dir)
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return names
}

// LoadOrder picks, from the sorted names of a folder's files, the configuration that an engine loads.
// It loads the primary files first. Each override file then wins over all files before it.
func LoadOrder(names []string, dialect Dialect) (primary, overrides []string) {
	for _, name := range names {
		switch {
		case !IsConfiguration(name):
		case dialect == Terraform && IsTofu(name):
		case dialect == OpenTofu && isReplacedByTofu(name, names):
		case IsOverride(name):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return primary, overrides
}

func isReplacedByTofu(name string, sorted []string) bool {
	stem, extension := split(name)
	syntax := name[len(stem)+len(extension):] // ".json" or nothing
	_, found := slices.BinarySearch(sorted, stem+".tofu"+syntax)
	return found && extension == ".tf"
}

// AutoLoaded picks, from the sorted names of a folder's files, the variable files that an engine loads by itself.
// A later one wins over an earlier one.
func AutoLoaded(names []string) []string {
	var defaults, auto []string
	for _, name := range names {
		switch {
		case isDefaultVariables(name):
			defaults = append(defaults, name)
		case isAutoVariables(name):
			auto = append(auto, name)
		}
	}
	return append(defaults, auto...)
}

// LocalSource returns a module's source with forward slashes, and whether it is a path from the calling module.
// Engines accept backslashes on every system.
func LocalSource(source string) (dir string, isLocal bool) {
	dir = strings.ReplaceAll(source, `\`, "/")
	return dir, strings.HasPrefix(dir, "./") || strings.HasPrefix(dir, "../")
}
