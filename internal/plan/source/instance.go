package source

import (
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Step is a part of a resource's address: a module call, or the resource itself.
type Step struct {
	// Block is absent when the code lacks it, or when it is in a module from outside the repository.
	Block Value
	// Key is its key in count or for_each, or "".
	Key string
	// Missing is true when the module's code could be read, and lacks the block.
	Missing bool
}

// Instance is the blocks that lead to one object, from the root down.
type Instance []Step

// Instance finds the blocks of an address. It returns nil for an address that it cannot read.
func (m *Module) Instance(address string) (steps Instance) {
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(address), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	for len(traversal) >= 2 {
		names := keysOf(traversal[:2], nil)
		step := Step{Block: First(m.Named(names[0] + "." + names[1]))}
		step.Missing = m != nil && !step.Block.Exists()
		traversal = traversal[2:]
		if len(traversal) > 0 {
			if index, ok := traversal[0].(hcl.TraverseIndex); ok {
				step.Key = scalar(index.Key)
				traversal = traversal[1:]
			}
		}
		steps = append(steps, step)
		if names[0] == "module" {
			m = m.Child(names[1])
		}
	}
	return steps
}

// Resource returns the resource's own block.
func (in Instance) Resource() Value {
	if len(in) == 0 {
		return Value{}
	}
	return in[len(in)-1].Block
}

// TraceAttribute finds what gives an attribute its value. path is as a plan writes it: "disk[0].size".
func (in Instance) TraceAttribute(path string) Trace {
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(path), "", hcl.InitialPos)
	if diags.HasErrors() || !in.Resource().Exists() {
		return Trace{}
	}
	t := newTracer(in)
	t.attribute(scope{Step: in[len(in)-1]}, in.Resource(), keysOf(traversal, nil))
	return t.Trace
}

// TraceLine is TraceAttribute for the attribute that starts on a line of the resource's block.
func (in Instance) TraceLine(line int) Trace {
	t := newTracer(in)
	for members := in.Resource().Members(); len(members) > 0; {
		i := slices.IndexFunc(members, func(v Value) bool { return v.Span().Holds(line) })
		if i < 0 {
			break
		}
		if members[i].Place().Line == line {
			t.value(scope{Step: in[len(in)-1]}, members[i], nil)
			break
		}
		members = members[i].Members()
	}
	return t.Trace
}

// TraceExistence finds what decides whether the object exists: count and for_each, of its block and its modules.
func (in Instance) TraceExistence() Trace {
	t := newTracer(in)
	for _, step := range slices.Backward(in) {
		t.values(scope{Step: step}, step.Block.All("for_each"), []string{step.Key})
		t.values(scope{Step: step}, step.Block.All("count"), nil)
	}
	return t.Trace
}

// attribute goes down through a block's nested blocks, and traces what it finds there.
func (t *tracer) attribute(s scope, block Value, keys []string) {
	if len(keys) == 0 {
		t.value(s, block, nil)
		return
	}
	values := block.All(keys[0])
	for i, v := range values {
		if !v.Listed() || v.node.position > 0 {
			t.value(s, v, keys[1:])
			continue
		}
		inner, rest := s, keys[1:]
		if isDynamic(v) {
			inner.dynamic = append(slices.Clip(s.dynamic), v)
		}
		if len(rest) > 0 {
			if index, err := strconv.Atoi(rest[0]); err == nil {
				if index != i && !slices.ContainsFunc(values, isDynamic) {
					continue
				}
				rest = rest[1:]
			}
		}
		t.attribute(inner, v, rest)
	}
}

func isDynamic(block Value) bool { return block.Get("for_each").Exists() }
