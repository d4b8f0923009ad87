package roots

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/goccy/go-yaml"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// maxContent is the size of the largest file whose content is used in an expression.
const maxContent = 64 << 10

// fileFunction evaluates the functions that read or decode files, since a file's content may name more files.
func (s scope) fileFunction(name string, args arguments) (value, bool) {
	var apply func(known string) value
	switch name {
	case "file":
		apply = func(name string) value { return s.content(s.locate(name)) }
	case "templatefile":
		apply = func(name string) value {
			if f := s.repo.parseAs(s.locate(name), template); !f.broken {
				return scope{frame: s.frame}.with(templateVariables, args.at(1)).eval(f.template)
			}
			return unknownFrom(name, args.at(1))
		}
	case "fileset":
		apply = func(dir string) value { return s.fileset(dir, args.at(1)) }
	case "jsondecode", "yamldecode":
		apply = func(document string) value { return s.decode(document, name == "yamldecode") }
	default:
		return unknown, false
	}
	return mapTexts(args.at(0), func(arg string) value {
		if hasHole(arg) || s.exhausted {
			return unknownFrom(name + arg)
		}
		return apply(arg)
	}), true
}

// content returns a file's text. It is unknown for a missing file, which may exist when the plan runs.
func (s scope) content(name string) value {
	v, ok := s.repo.contents[name]
	if !ok {
		v = unknownFrom(name)
		if source, ok := hclfile.Read(s.repo.fsys, name, maxContent); ok {
			v = text(string(source))
		}
		s.repo.contents[name] = v
	}
	return v
}

func (s scope) fileset(dir string, pattern value) value {
	glob, ok := pattern.known()
	if !ok || !isCheap(glob) {
		return unknownFrom(dir, pattern)
	}
	var found []value
	dir = s.locate(dir + "/.")
	if dir != "" {
		base, _ := doublestar.SplitPattern(glob)
		for _, name := range s.repo.indexTree().files.under(path.Join(dir, base)) {
			if !s.spend(1) {
				return unknown
			}
			if rel, _ := inside(dir, name); doublestar.MatchUnvalidated(strings.TrimPrefix(glob, "./"), rel) {
				found = append(found, text(rel))
			}
		}
	}
	if len(found) == 0 { // The files may be behind a link, or be written before the plan.
		return unknownFrom(dir, pattern)
	}
	return toSet(list(found))
}

// isCheap reports whether a glob is simple enough that matching it cannot take exponential time.
func isCheap(glob string) bool {
	return len(glob) <= 256 && strings.Count(glob, "*") <= 6 && strings.Count(glob, "{") <= 3
}

var (
	yamlAlias = regexp.MustCompile(`[\s\[{,:]\*\w`)
	// yamlNesting matches a line whose entries nest without any indentation.
	yamlNesting = regexp.MustCompile(`([-?:]\s+){32}`)
)

func (s scope) decode(document string, isYAML bool) value {
	if v, ok := s.repo.documents[document]; ok {
		return v
	}
	if len(document) > maxContent || !s.spend(len(document)/2) {
		return unknownFrom(document)
	}
	var data any
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	ok := decoder.Decode(&data) == nil
	if !ok && isYAML && isSafeYAML(document) {
		ok = decodeYAML(document, &data)
	}
	v := unknownFrom(document)
	if ok {
		v = s.fromData(data)
	}
	if !s.exhausted {
		s.repo.documents[document] = v
	}
	return v
}

// isSafeYAML reports whether the decoder can read a document in linear time.
func isSafeYAML(document string) bool {
	return len(yamlAlias.FindAllStringIndex(document, 17)) <= 16 && !yamlNesting.MatchString(document) &&
		strings.Count(document, "[")+strings.Count(document, "{") <= hclfile.MaxNesting
}

func decodeYAML(document string, data *any) (ok bool) {
	// The document comes from a merge request, so a panic in the decoder must not stop the service.
	defer func() { ok = recover() == nil && ok }()
	return yaml.Unmarshal([]byte(document), data) == nil
}

func (s scope) fromData(data any) value {
	if !s.spend(1) {
		return unknown
	}
	switch data := data.(type) {
	case nil:
		return null
	case []any:
		items := make([]value, len(data))
		for i, item := range data {
			items[i] = s.fromData(item)
		}
		return list(items)
	case map[string]any:
		fields := make(map[string]value, len(data))
		for key, field := range data {
			fields[key] = s.fromData(field)
		}
		return object(fields)
	}
	return text(fmt.Sprint(data))
}
