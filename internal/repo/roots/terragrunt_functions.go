package roots

import (
	"cmp"
	"path"
	"strings"
)

func (s scope) terragruntFunction(name string, args arguments) (value, bool) {
	if s.config == nil {
		return unknown, false
	}
	switch dir := s.config.dir; name {
	case "get_terragrunt_dir":
		return text(absolute(dir)), true
	case "get_original_terragrunt_dir", "get_working_dir":
		return text(absolute(s.config.original)), true
	case "get_repo_root":
		return text(checkout), true
	case "get_path_from_repo_root":
		return text(dir), true
	case "get_path_to_repo_root":
		return text(relative(dir, ".")), true
	case "get_parent_terragrunt_dir":
		return text(absolute(s.parentDir(args.at(0)))), true
	case "path_relative_to_include":
		return text(relative(s.parentDir(args.at(0)), dir)), true
	case "path_relative_from_include":
		return text(relative(dir, s.parentDir(args.at(0)))), true
	case "get_env":
		return either(value{texts: args.at(1).texts}, unknownFrom(name, args.at(0))), true
	case "find_in_parent_folders":
		found, _ := s.findInParents(args)
		return found, true
	case "read_terragrunt_config":
		return mapTexts(s.fromUnit(args.at(0)), func(name string) value { return s.readConfig(name, args.at(1)) }), true
	case "read_tfvars_file":
		// Terragrunt returns JSON text here. This returns the decoded map, and jsondecode below passes it through.
		read := func(name string) value { return s.readVariables(s.locate(name)) }
		return mapTexts(s.fromUnit(args.at(0)), read), true
	case "jsondecode":
		return args.at(0), args.at(0).isCollection()
	}
	return unknown, false
}

// parentDir returns the folder of the included file with the given label, or of the first included file for null.
func (s scope) parentDir(name value) string {
	if s.config.included {
		return path.Dir(s.config.path)
	}
	for _, parent := range s.includes() {
		if name.isNull() || name.is(parent.label) {
			return path.Dir(parent.config.path)
		}
	}
	return s.config.dir
}

// findInParents evaluates find_in_parent_folders. It also returns the paths that it tried, since a new file at any of
// them would change the result.
func (s scope) findInParents(args arguments) (found value, tried []string) {
	found = mapTexts(args.at(0).orElse(text(unitFile)), func(name string) value {
		var possible []string
		for dir := s.config.dir; dir != "." && s.spend(4); {
			dir = path.Dir(dir)
			candidate := path.Join(checkout, dir, cmp.Or(name, unitFile))
			tried = append(tried, candidate)
			if hasHole(name) {
				possible = append(possible, candidate)
			} else if s.locate(candidate) != "" {
				return text(candidate)
			} else if name == unitFile && s.locate(candidate+".json") != "" {
				return text(candidate + ".json")
			}
		}
		if len(possible) > 0 {
			return text(possible...)
		}
		return args.at(1)
	})
	return found, tried
}

func (s scope) readConfig(name string, fallback value) value {
	if hasHole(name) {
		return unknownFrom(name)
	}
	found := s.locate(name)
	found = cmp.Or(s.repo.unitFileIn(found), found)
	if found == "" {
		return fallback
	}
	config := terragruntFile{path: found, dir: path.Dir(found), original: s.config.original, values: null}
	if other, ok := s.load(config); ok {
		return other.exported()
	}
	return unknown
}

func (r *evaluation) readVariables(name string) value {
	if f := r.repo.parse(name); f != unreadable {
		return r.emptyScope().body(f.body)
	}
	return unknownFrom(name)
}

// unitFileIn returns the path of a folder's terragrunt.hcl, or "".
func (r *repository) unitFileIn(dir string) string {
	for _, name := range r.list(dir) {
		if strings.TrimSuffix(path.Base(name), ".json") == unitFile {
			return name
		}
	}
	return ""
}
