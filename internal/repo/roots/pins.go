package roots

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/hclfile"
	"github.com/planwarden/planwarden/internal/support/textfile"
)

const (
	tofu = "tofu"
	// toolVersions is the version file of asdf and mise. Each line has a tool and its versions.
	toolVersions = ".tool-versions"
)

var (
	// versionFiles maps the version files of tfenv, tofuenv, tgenv and tenv to the program that each one pins.
	versionFiles = map[string]string{
		".opentofu-version": tofu, ".terraform-version": terraform, ".terragrunt-version": terragrunt,
	}
	toolPrograms = map[string]string{"opentofu": tofu, tofu: tofu, terraform: terraform, terragrunt: terragrunt}
)

// Pin is the version that a version file requires for one program.
type Pin struct {
	// Program is "tofu", "terraform" or "terragrunt".
	Program string
	// File is relative to the top of the repository.
	File string
	// Values are the versions as written, such as "1.9.1" or "latest". Each is allowed, and the first is preferred.
	Values []string
}

// pinsOf returns a program's pins in the nearest folder that has any, from dir up to the top.
func (r *repository) pinsOf(program, dir string) (pins []Pin) {
	for ; ; dir = path.Dir(dir) {
		for _, pin := range r.pinsIn(dir) {
			if pin.Program == program {
				pins = append(pins, pin)
			}
		}
		if len(pins) > 0 || dir == path.Dir(dir) {
			return pins
		}
	}
}

func (r *repository) pinsIn(dir string) []Pin {
	if pins, known := r.pins[dir]; known {
		return pins
	}
	var pins []Pin
	for _, name := range r.list(dir) {
		program, isVersionFile := versionFiles[path.Base(name)]
		switch {
		case isVersionFile:
			if lines := r.pinLines(name); len(lines) > 0 {
				value := strings.Trim(strings.Join(lines, " "), `"'`)
				pins = append(pins, Pin{Program: program, File: name, Values: []string{value}})
			}
		case path.Base(name) == toolVersions:
			for _, line := range r.pinLines(name) {
				if words := strings.Fields(line); len(words) > 1 && toolPrograms[words[0]] != "" {
					pins = append(pins, Pin{Program: toolPrograms[words[0]], File: name, Values: words[1:]})
				}
			}
		}
	}
	r.pins[dir] = pins
	return pins
}

// pinLines returns a file's lines without comments, blank lines or a byte-order mark.
func (r *repository) pinLines(name string) (lines []string) {
	resolved, _ := r.resolve(place{".", name})
	// Version managers ignore a file that they cannot read.
	data, _ := hclfile.Read(r.fsys, resolved, hclfile.MaxSize)
	isLineEnd := func(c rune) bool { return c == '\n' || c == '\r' }
	for line := range strings.FieldsFuncSeq(string(textfile.ToUTF8(data)), isLineEnd) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// choosePrograms sets a root's Engine, Wrapped and Pins from its settings, its lock file and the version files. It
// declines the root if these disagree. For a unit, Engine is already set.
func (r *repository) choosePrograms(root *Root) {
	root.Engine = cmp.Or(root.Engine, root.Settings.Engine)
	engine, setting := &root.Engine, "engine"
	if root.Engine == terragrunt {
		root.Wrapped = root.Settings.TerragruntEngine
		root.Pins = r.pinsOf(terragrunt, root.Path)
		engine, setting = &root.Wrapped, "terragrunt_engine"
	}
	pins := map[string][]Pin{tofu: r.pinsOf(tofu, root.Path), terraform: r.pinsOf(terraform, root.Path)}
	var conflict string
	if *engine == "" {
		*engine, conflict = r.inferEngine(root.Path, pins)
	}
	if conflict == "" {
		root.Pins = slices.Concat(root.Pins, pins[*engine])
	} else {
		root.Pins = slices.Concat(root.Pins, pins[tofu], pins[terraform])
		root.Declined = fmt.Sprintf("It is not clear whether OpenTofu or Terraform runs this root: %s. "+
			"Remove the outdated file or version, or set the root's `%s` to `tofu` or `terraform` in %s.",
			conflict, setting, config.ProjectFile)
	}
	for _, pin := range root.Pins {
		target, links := r.resolve(place{".", pin.File})
		root.pinFiles = append(append(root.pinFiles, target), links...)
	}
}

// inferEngine returns the engine that a folder's files indicate, or "". If the files disagree, conflict says how.
func (r *repository) inferEngine(dir string, pins map[string][]Pin) (engine, conflict string) {
	engine, sign := r.lockedEngine(dir), path.Join(dir, lockFile)
	if name := r.onlyForTofu(dir); engine == "" && name != "" {
		engine, sign = tofu, name
	}
	other := map[string]string{tofu: terraform, terraform: tofu}[engine]
	switch {
	case engine == "":
		return nearestPinned(pins)
	case len(pins[engine]) == 0 && len(pins[other]) > 0:
		return "", fmt.Sprintf("%s is for %s, but %s pins %s", sign, engine, pins[other][0].File, other)
	}
	return engine, ""
}

func nearestPinned(pins map[string][]Pin) (engine, conflict string) {
	depth := func(program string) int {
		if len(pins[program]) == 0 {
			return -1
		}
		return strings.Count(pins[program][0].File, "/")
	}
	switch {
	case depth(tofu) > depth(terraform):
		return tofu, ""
	case depth(tofu) < depth(terraform):
		return terraform, ""
	case depth(tofu) < 0:
		return "", ""
	}
	return "", fmt.Sprintf("%s pins tofu, and %s pins terraform", pins[tofu][0].File, pins[terraform][0].File)
}

// onlyForTofu returns a .tofu file in dir that has no .tf counterpart, or "". Terraform would ignore such a file.
func (r *repository) onlyForTofu(dir string) string {
	names := r.list(dir)
	for _, name := range names {
		stem, isTofu := strings.CutSuffix(strings.TrimSuffix(name, ".json"), ".tofu")
		hasTwin := isTofu && (slices.Contains(names, stem+".tf") || slices.Contains(names, stem+".tf.json"))
		if isTofu && hclfile.IsConfiguration(name) && !hasTwin {
			return name
		}
	}
	return ""
}
