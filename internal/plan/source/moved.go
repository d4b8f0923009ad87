package source

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// maxFormer bounds the search, since moves that wrap a module in itself never end.
const maxFormer = 100

var moduleStep = regexp.MustCompile(`^module\.([^.\[]+)(?:\[(?:\d+|"(?:\\.|[^"\\])*")\])?\.`)

// move is a moved block. Its addresses are from the module that has it.
type move struct{ from, to string }

// Moves has the moved blocks of a root and of its local modules.
type Moves struct {
	root    *Module
	rewrite func(string) string
	read    map[*Module][]move
}

// Moves returns the module's moved blocks. rewrite converts their addresses to the form that is passed to Former.
func (m *Module) Moves(rewrite func(address string) string) *Moves {
	return &Moves{root: m, rewrite: rewrite, read: map[*Module][]move{}}
}

// Former returns the earlier addresses of an instance, by following moved blocks back through any number of steps.
func (ms *Moves) Former(address string) []string {
	all := []string{address}
	for i := 0; i < len(all) && len(all) <= maxFormer; i++ {
		for _, former := range ms.oneStepBack(all[i]) {
			if !slices.Contains(all, former) {
				all = append(all, former)
			}
		}
	}
	return all[1:]
}

func (ms *Moves) oneStepBack(address string) (former []string) {
	prefix := ""
	for m := ms.root; m != nil; {
		rest := address[len(prefix):]
		for _, mv := range ms.of(m) {
			if tail, found := strings.CutPrefix(rest, mv.to); found && mv.covers(tail) {
				former = append(former, prefix+mv.from+tail)
			}
		}
		step := moduleStep.FindStringSubmatch(rest)
		if step == nil {
			break
		}
		prefix += step[0]
		m = m.Child(step[1])
	}
	return former
}

// covers reports whether the move takes an address that has tail after its target.
// A key on either side makes it the move of one instance. Otherwise all instances move, and keep their keys.
func (mv move) covers(tail string) bool {
	oneInstance := strings.HasSuffix(mv.from, "]") || strings.HasSuffix(mv.to, "]")
	return tail == "" || tail[0] == '.' || tail[0] == '[' && !oneInstance
}

func (ms *Moves) of(m *Module) []move {
	if moves, read := ms.read[m]; read {
		return moves
	}
	// The JSON syntax has an address as a string.
	address := func(v Value) string { return ms.rewrite(cmp.Or(v.Path(), v.Written())) }
	var moves []move
	for _, block := range m.Top().All("moved") {
		if mv := (move{address(block.Get("from")), address(block.Get("to"))}); mv.from != "" && mv.to != "" {
			moves = append(moves, mv)
		}
	}
	ms.read[m] = moves
	return moves
}
