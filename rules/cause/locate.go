package cause

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/rules"
)

// maxChain bounds how many resources a replace is followed through.
const maxChain = 3

// locate finds a finding's line. It returns the finding with the moved block that keeps its object, if there is one.
func (s *search) locate(f rules.Finding) (_ rules.Finding, line Line, found bool) {
	change := s.changes[f.Address]
	switch {
	case f.Deposed != "":
		// An earlier apply left it behind.
	case f.Rule == "destroy":
		if move, renamed := s.moves[f.Address]; renamed {
			f.Snippet = move.Snippet
			line, found = s.ofCreate(move.Edit().To)
		}
		if !found {
			line, found = s.ofDelete(change.Address)
		}
	case f.Rule == "replace":
		line, found = s.ofChange(change, maxChain)
	default:
		line, found = s.ofBlock(f, change)
	}
	return f, line, found
}

// ofBlock finds the cause of a block finding, starting from the finding's own line.
func (s *search) ofBlock(f rules.Finding, change plan.Change) (Line, bool) {
	path, number, _ := s.code.FromMerged.Follow(f.File, f.Line)
	own := source.Span{File: path, First: number, Last: number}
	instance := s.head.Instance(f.Address)
	spans := []source.Span{own}
	if instance.Resource().Span().File == path {
		spans = append(spans, instance.TraceLine(number).Spans...)
	}
	if line, found := s.lines.first(spans, isAdded); found {
		return line, true
	}
	if change.Action == plan.Create {
		return s.ofCreate(change.Address)
	}
	if own != instance.Resource().Header() {
		return Line{}, false
	}
	// The finding is about the whole change.
	if change.Action == plan.Delete {
		return s.ofDelete(change.Address)
	}
	return s.ofChange(change, maxChain)
}

func (s *search) ofCreate(address string) (Line, bool) {
	head, base := s.head.Instance(address), s.base.Instance(address)
	if i := slices.IndexFunc(base, isMissing); i >= 0 {
		return s.lines.first([]source.Span{head[i].Block.Header()}, isAdded)
	}
	return s.lines.first(head.TraceExistence().Spans, isAdded)
}

func isMissing(step source.Step) bool { return step.Missing }

func (s *search) ofDelete(address string) (Line, bool) {
	head, base := s.head.Instance(address), s.base.Instance(address)
	if i := slices.IndexFunc(head, isMissing); i >= 0 && base[i].Block.Exists() {
		return s.lines.first([]source.Span{base[i].Block.Header()}, isRemoved)
	}
	before := base.TraceExistence().Spans
	if line, found := s.lines.first(before, isDropped); found {
		return line, true
	}
	if line, found := s.lines.first(head.TraceExistence().Spans, isAdded); found {
		return line, true
	}
	if line, found := s.lines.first(before, isRemoved); found {
		return line, true
	}
	for _, step := range slices.Backward(head) {
		if line, found := s.byKey(head, step.Key); found {
			return line, true
		}
	}
	return s.ofModuleVersion(head)
}

// ofChange finds the cause of a replace or an update. It follows references through at most depth more resources.
func (s *search) ofChange(change plan.Change, depth int) (Line, bool) {
	head, base := s.head.Instance(change.Address), s.base.Instance(change.Address)
	paths := decidingPaths(change)
	var used []string
	for _, path := range paths {
		trace := head.TraceAttribute(path)
		if line, found := s.lines.first(trace.Spans, isAdded); found {
			return line, true
		}
		if line, found := s.lines.first(base.TraceAttribute(path).Spans, isRemoved); found {
			return line, true
		}
		used = append(used, trace.Resources...)
	}
	for _, resource := range slices.Compact(used) {
		if origin, changed := s.sibling(change, resource); changed && depth > 0 {
			if line, found := s.ofChange(origin, depth-1); found {
				return line, true
			}
		}
	}
	for _, attribute := range change.Diff {
		if attribute.Forces || change.Action == plan.Update {
			if line, found := s.byValues(head, attribute); found {
				return line, true
			}
		}
	}
	if len(paths) == 0 {
		return Line{}, false
	}
	return s.ofModuleVersion(head)
}

// decidingPaths returns the attributes that cause a change. It returns nothing for a tainted object.
func decidingPaths(change plan.Change) (paths []string) {
	switch {
	case change.Reason == "replace_by_triggers":
		return []string{"lifecycle.replace_triggered_by"}
	case change.Action == plan.Replace:
		return change.ForcedBy
	}
	for _, attribute := range change.Diff {
		paths = append(paths, attribute.Path)
	}
	return paths
}

// sibling returns the change of the resource TYPE.NAME that belongs with the change of: the instance with the same
// key, or else the only instance.
func (s *search) sibling(of plan.Change, resource string) (plan.Change, bool) {
	names := strings.Split(plan.WithoutKeys(of.Address), ".")
	name := strings.Join(names[max(0, len(names)-2):], ".")
	if i := strings.LastIndex(of.Address, name); i >= 0 {
		if change, changed := s.changes[of.Address[:i]+resource+of.Address[i+len(name):]]; changed {
			return change, true
		}
	}
	module := strings.TrimSuffix(plan.WithoutKeys(of.Address), name)
	for _, candidates := range [][]plan.Change{s.instances[module+resource], s.instances[resource]} {
		if len(candidates) == 1 {
			return candidates[0], true
		}
	}
	return plan.Change{}, false
}

// ofModuleVersion finds the line that changes the source or version of the remote module that contains the object.
func (s *search) ofModuleVersion(instance source.Instance) (Line, bool) {
	for i := 1; i < len(instance); i++ {
		if call := instance[i-1].Block; !instance[i].Block.Exists() {
			return s.lines.first([]source.Span{call.Get("source").Span(), call.Get("version").Span()}, isAdded)
		}
	}
	return Line{}, false
}

// byValues finds the only line in the root's folder that replaces an attribute's old value with its new value. This
// works where references cannot be followed: in YAML, in Terragrunt's inputs and in a registry's module.
func (s *search) byValues(instance source.Instance, attribute plan.Attribute) (Line, bool) {
	hasOld, hasNew := wordFinder(attribute.Before), wordFinder(attribute.After)
	return s.lines.only(s.folder, func(l changedLine) bool {
		return !l.Removed && !traced(instance, l) && hasNew(l.Text) && slices.ContainsFunc(l.hunk.Removed, hasOld)
	})
}

// byKey finds the only line in the root's folder that removes an instance's key. It ignores an index of count,
// because a number matches too many lines.
func (s *search) byKey(instance source.Instance, key string) (Line, bool) {
	if strings.Trim(key, "0123456789") == "" {
		return Line{}, false
	}
	hasKey := wordFinder(key)
	return s.lines.only(s.folder, func(l changedLine) bool {
		return l.Removed && !traced(instance, l) && hasKey(l.Text) && !slices.ContainsFunc(l.hunk.Added, hasKey)
	})
}

// traced reports whether a line is in a file where following the instance's references would already have found it.
func traced(instance source.Instance, l changedLine) bool {
	return instance.Resource().Exists() && slices.Contains([]string{".tf", ".tofu", ".tfvars"}, filepath.Ext(l.Path))
}

// wordFinder returns a function that looks for a value, as a plan shows it, in a line.
func wordFinder(value string) func(line string) bool {
	value = strings.Trim(value, `"`)
	pattern, err := regexp.Compile(`(^|[^\w.-])` + regexp.QuoteMeta(value) + `($|[^\w.-])`)
	return func(line string) bool { return value != "" && err == nil && pattern.MatchString(line) }
}
