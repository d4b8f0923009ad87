package roots

import (
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// arguments are the arguments of a function call.
type arguments []value

func (a arguments) at(i int) value {
	if i < len(a) {
		return a[i]
	}
	return null
}

// call evaluates the functions that commonly build paths and state keys. The result of any other function is unknown.
func (s scope) call(e *hclsyntax.FunctionCallExpr) value {
	args := arguments(s.evalAll(e.Args))
	if last := len(args) - 1; e.ExpandFinal && last >= 0 {
		args = append(args[:last], args[last].elements()...)
	}
	name := strings.TrimPrefix(e.Name, "core::")
	if name == "merge" {
		return s.mergeInDoubt(args)
	}
	for _, family := range []func(string, arguments) (value, bool){
		s.terragruntFunction, s.textFunction, collectionFunction, s.fileFunction,
	} {
		if result, ok := family(name, args); ok {
			return result
		}
	}
	return unknownFrom(name, args...)
}

// mapTexts applies a function to each text that v may be.
func mapTexts(v value, apply func(string) value) value {
	var results []value
	size := 0
	for _, text := range v.strings() {
		results = append(results, apply(text))
		size += results[len(results)-1].size
		if size > maxValueSize {
			return unknown
		}
	}
	if v.absent {
		results = append(results, null)
	}
	return either(results...)
}

var trimmers = map[string]func(text, cut string) string{
	"trim": strings.Trim, "trimprefix": strings.TrimPrefix, "trimsuffix": strings.TrimSuffix,
}

func (s scope) textFunction(name string, args arguments) (value, bool) {
	second, secondKnown := args.at(1).known()
	var change func(string) string
	switch name {
	case "format":
		return format(args.at(0), args[min(1, len(args)):]), true
	case "join":
		return join(args.at(0), args.at(1)), true
	case "split", "regex", "regexall", "replace":
		return s.search(name, args)
	case "lower":
		change = strings.ToLower
	case "upper":
		change = strings.ToUpper
	case "trimspace":
		change = strings.TrimSpace
	case "chomp":
		change = func(text string) string { return strings.TrimRight(text, "\r\n") }
	case "basename", "dirname":
		change = func(text string) string { return splitPath(name, text) }
	case "abspath":
		change = s.abspath
	case "trim", "trimprefix", "trimsuffix":
		trim := trimmers[name]
		if secondKnown && len(second) < maxPathLength {
			change = func(text string) string { return trim(text, second) }
		}
	}
	if change == nil {
		return unknown, false
	}
	return mapTexts(args.at(0), func(before string) value { return text(change(before)) }), true
}

func splitPath(function, name string) string {
	switch {
	case hasHole(path.Base(name)): // The hole may contain slashes.
		return unknownFrom(function + name).open
	case function == "dirname":
		return path.Dir(name)
	}
	return path.Base(name)
}

func (s scope) abspath(name string) string {
	switch {
	case path.IsAbs(name), strings.HasPrefix(name, holeStart), strings.HasPrefix(name, "~"):
		return name
	case s.config != nil:
		return path.Join(checkout, s.config.dir, name)
	}
	return path.Join(checkout, s.workdir, name)
}

var verb = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z%]`)

// format evaluates the verbs %s, %d and %v, and leaves a hole for any other verb.
func format(layout value, args arguments) value {
	if len(layout.texts) != 1 || layout.open != "" {
		return unknownFrom("format", append(arguments{layout}, args...)...)
	}
	var parts []value
	rest, next := layout.texts[0], 0
	for at := verb.FindStringIndex(rest); at != nil; at = verb.FindStringIndex(rest) {
		part := text("%")
		if found := rest[at[0]:at[1]]; found != "%%" {
			part = args.at(next)
			next++
			if !slices.Contains([]string{"%s", "%d", "%v"}, found) {
				part = unknownFrom(found, part)
			}
		}
		parts = append(parts, text(rest[:at[0]]), part)
		rest = rest[at[1]:]
	}
	return concat(append(parts, text(rest)))
}

func join(separator, items value) value {
	if !items.isComplete() {
		return unknownFrom("join", separator, items)
	}
	var parts []value
	for i, item := range items.elements() {
		if i > 0 {
			parts = append(parts, separator)
		}
		parts = append(parts, item)
	}
	return concat(parts)
}

// search evaluates the functions that look for a pattern in a text.
func (s scope) search(name string, args arguments) (value, bool) {
	subject, needle := args.at(1), args.at(0)
	if name == "replace" {
		subject, needle = needle, subject
	}
	pattern, ok := needle.known()
	replacement, replaces := args.at(2).known()
	literal := name == "split" || name == "replace"
	if name == "replace" && len(pattern) > 1 && pattern[0] == '/' && strings.HasSuffix(pattern, "/") {
		pattern, literal = pattern[1:len(pattern)-1], false
	} else if literal {
		pattern, replacement = regexp.QuoteMeta(pattern), strings.ReplaceAll(replacement, "$", "$$")
	}
	if !ok || replaces != (name == "replace") || len(pattern)+len(replacement) > 256 {
		return unknown, false
	}
	re, cost := s.compile(pattern)
	return mapTexts(subject, func(in string) value {
		allowsHoles := name == "replace" && literal
		if re == nil || len(in) > maxPathLength || hasHole(in) && !allowsHoles || !s.spend(1+cost*len(in)/64) {
			return unknownFrom(name+pattern+replacement, text(in))
		}
		var found []value
		switch name {
		case "replace":
			return text(re.ReplaceAllString(in, replacement))
		case "split":
			for _, piece := range re.Split(in, -1) {
				found = append(found, text(piece))
			}
		default:
			for _, match := range re.FindAllStringSubmatch(in, -1) {
				found = append(found, captures(re, match))
			}
		}
		if name == "regex" {
			return arguments(found).at(0)
		}
		return list(found)
	}), true
}

// compile returns the compiled pattern, or nil, and its number of instructions as a measure of its cost.
func (s scope) compile(pattern string) (*regexp.Regexp, int) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, 0
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil || !s.spend(8+len(program.Inst)) {
		return nil, 0
	}
	re, _ := regexp.Compile(pattern)
	return re, len(program.Inst)
}

func captures(re *regexp.Regexp, match []string) value {
	var items []value
	named := map[string]value{}
	for i, name := range re.SubexpNames()[1:] {
		items = append(items, text(match[i+1]))
		if name != "" {
			named[name] = items[i]
		}
	}
	switch {
	case len(named) > 0:
		return object(named)
	case len(items) > 0:
		return list(items)
	}
	return text(match[0])
}
