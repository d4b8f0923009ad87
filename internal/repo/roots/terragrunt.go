package roots

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

const (
	unitFile   = "terragrunt.hcl"
	stackFile  = "terragrunt.stack.hcl"
	valuesFile = "terragrunt.values.hcl"
	// maxConfigs limits the number of Terragrunt files that one root loads.
	maxConfigs = 512
)

// terragruntFile is a file in Terragrunt's language, as one unit sees it.
type terragruntFile struct {
	*file
	path string
	// dir is the result of get_terragrunt_dir(): the folder of the including file, if this file is included. original
	// is the unit's folder.
	dir, original string
	included      bool
	// values are the values that a stack passes to a unit.
	values value
	// includes is nil until scope.includes has been called.
	includes []include
}

type include struct {
	label  string
	merged bool
	scope
}

// load loads a Terragrunt file. A file that is already loaded is reused, which ends a cycle of includes.
func (r *evaluation) load(config terragruntFile) (scope, bool) {
	key := config.path + " for " + config.dir + " in " + config.original
	if s, ok := r.configs[key]; ok {
		return s, true
	}
	if len(r.configs) >= maxConfigs {
		r.exhausted = true
	}
	if r.configs == nil {
		r.configs = map[string]scope{}
	} else if r.exhausted {
		return scope{}, false
	}
	config.file = r.repo.parse(config.path)
	s := r.scope(newModule(config.dir, namedFile{config.path, config.file}), nil)
	r.spend(len(config.body.Blocks) + len(s.module.locals))
	s.config = &config
	r.configs[key] = s
	r.loaded = append(r.loaded, s)
	return s, true
}

// fromUnit makes a path absolute as Terragrunt's own functions and blocks do.
func (s scope) fromUnit(v value) value {
	return mapTexts(v, func(name string) value { return text(s.abspath(name)) })
}

func (s scope) includes() []include {
	if s.config.includes != nil {
		return s.config.includes
	}
	s.config.includes = []include{}
	for _, block := range hclfile.Blocks(s.config.body, "include") {
		for _, name := range s.fromUnit(s.attribute(block.Body.Attributes, "path")).texts {
			found := s.locate(name)
			if found == "" {
				continue
			}
			config := terragruntFile{
				path: found, dir: s.config.dir, original: s.config.original, included: true, values: s.config.values,
			}
			if parent, ok := s.load(config); ok {
				merged := !s.attribute(block.Body.Attributes, "merge_strategy").is("no_merge")
				s.config.includes = append(s.config.includes, include{hclfile.Label(block, 0), merged, parent})
			}
		}
	}
	return s.config.includes
}

// layers returns the files that are merged into s, followed by s. Later files override earlier files.
func (s scope) layers() (layers []scope) {
	seen := map[*frame]bool{}
	var visit func(s scope)
	visit = func(s scope) {
		if seen[s.frame] || !s.spend(1) && len(seen) > 0 {
			return
		}
		seen[s.frame] = true
		for _, parent := range s.includes() {
			if parent.merged {
				visit(parent.scope)
			}
		}
		layers = append(layers, s)
	}
	visit(s)
	return layers
}

// sections are the parts of a Terragrunt file that another file can refer to.
var sections = []string{"locals", "inputs", terraform, "remote_state", "generate", "dependency", "dependencies"}

// section evaluates a section of this file, without its includes. The section may be blocks or an attribute.
func (s scope) section(name string) value { return s.member("<section>", name) }

// merged evaluates a section, merged over the same section of the included files.
func (s scope) merged(name string) value {
	var parts []value
	for _, layer := range s.layers() {
		if part := layer.section(name); !part.isNull() && s.spend(part.size/4) {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return null
	}
	return s.mergeInDoubt(parts)
}

// exported returns the value of this file for read_terragrunt_config or an exposed include.
func (s scope) exported() value {
	fields := map[string]value{"locals": s.section("locals")}
	for _, name := range sections[1:] {
		fields[name] = s.merged(name)
	}
	return object(fields)
}

func (s scope) terragruntMember(owner, name string) value {
	switch owner {
	case "<section>":
		return s.evalSection(name)
	case "values":
		if name == "" {
			return s.config.values
		}
		return s.config.values.field(name)
	case "include":
		for _, parent := range s.includes() {
			if parent.label == name {
				return parent.exported()
			} else if parent.label == "" && slices.Contains(sections, name) {
				return parent.section(name)
			}
		}
	}
	return unknownFrom(owner + "." + name)
}

func (s scope) evalSection(name string) value {
	blocks := hclfile.Blocks(s.config.body, name)
	fields := map[string]value{}
	switch {
	case name == "locals":
		for _, local := range sortedKeys(s.module.locals) {
			fields[local] = s.member("local", local)
		}
	case len(blocks) == 0:
		return s.attribute(s.config.body.Attributes, name)
	case name == "generate", name == "dependency":
		for _, block := range blocks {
			label := hclfile.Label(block, 0)
			fields[label] = merge(s.body(block.Body), object(map[string]value{"outputs": unknownFrom(label)}))
		}
	case name == terraform: // Its nested blocks can repeat, so unit.arguments reads them separately.
		return s.body(&hclsyntax.Body{Attributes: blocks[0].Body.Attributes})
	default:
		return s.body(blocks[0].Body)
	}
	return object(fields)
}
