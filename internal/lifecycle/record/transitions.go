package record

import (
	"fmt"
	"slices"
)

// Transitions lists, for each state, the states that may follow it.
type Transitions[State ~string] map[State][]State

// Allows reports whether a transition is allowed. Staying in the same state is always allowed.
func (t Transitions[State]) Allows(from, to State) bool {
	return from == to || slices.Contains(t[from], to)
}

// move changes a state. A transition that the table lacks is a bug, so it panics, and
// the transaction commits nothing.
func (t Transitions[State]) move(thing string, state *State, to State) {
	if !t.Allows(*state, to) {
		panic(fmt.Sprintf("%s cannot go from %q to %q", thing, *state, to))
	}
	*state = to
}
