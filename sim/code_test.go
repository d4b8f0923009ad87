package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
)

// The repository has three roots of two guests each. web reads the outputs of net.
var (
	rootNames = []string{"db", "net", "web"}
	dependsOn = map[string][]string{"web": {"net"}}
)

// guest is a VM as the code or a state has it. A new image replaces it, and a new size updates it.
// The zero value is no VM.
type guest struct{ image, size int }

// guests are those of one root.
type guests [2]guest

func addressOf(slot int) string { return fmt.Sprint("vm.g", slot) }

// code is a commit: the guests of each root.
type code map[string]guests

// place identifies one guest: its root and its slot.
type place struct {
	root string
	slot int
}

// patch is what a branch changes.
type patch map[place]guest

// with returns the merge of a branch into the code.
func (c code) with(p patch) code {
	merged := maps.Clone(c)
	for at, g := range p {
		root := merged[at.root]
		root[at.slot] = g
		merged[at.root] = root
	}
	return merged
}

// touched lists the roots in which two commits differ.
func (c code) touched(other code) []string {
	return slices.DeleteFunc(slices.Clone(rootNames), func(root string) bool { return c[root] == other[root] })
}

// diff returns the changes that make a root's state match its code.
func diff(state, wanted guests, replace []string) (changes []plan.Change) {
	for slot := range state {
		was, now := state[slot], wanted[slot]
		change := plan.Change{
			Address: addressOf(slot), Type: "vm", Guest: &plan.Guest{Kind: plan.VM, Name: fmt.Sprint("g", slot)},
		}
		switch {
		case was == guest{} && now == guest{}:
			continue
		case was == guest{}:
			change.Action = plan.Create
		case now == guest{}:
			change.Action = plan.Delete
		case was.image != now.image || slices.Contains(replace, change.Address):
			change.Action = plan.Replace
		case was != now:
			change.Action = plan.Update
		default:
			continue
		}
		change.Destructive = change.Action == plan.Delete || change.Action == plan.Replace
		changes = append(changes, change)
	}
	return changes
}

func slotOf(address string) int { return int(address[len(address)-1] - '0') }
