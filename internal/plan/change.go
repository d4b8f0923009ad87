package plan

import (
	"fmt"
	"strings"
)

// Action is what a plan does to one object.
type Action string

// The actions. Import and Move are for changes that do nothing else. Together with another action, an import
// appears as Change.ImportID and a move as Change.MovedFrom.
const (
	NoOp    Action = "no-op"
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Forget  Action = "forget"
	Import  Action = "import"
	Move    Action = "move"
	// Unknown is an action from a newer engine. It counts as destructive.
	Unknown Action = "unknown"
)

// Change is what happens to one managed object. It holds no secret, and is stored as JSON.
type Change struct {
	Address string `json:"address"`
	Type    string `json:"type,omitempty"`
	Action  Action `json:"action"`
	// Destructive is set for a delete, a replace, an unknown action, and an update
	// that takes a disk from a guest or has an Alteration, unless the object is Disposable.
	Destructive bool `json:"destructive"`
	Disposable  bool `json:"disposable,omitempty"`
	// ForcedBy lists the attribute paths that force a replace, sorted.
	ForcedBy []string `json:"forced_by,omitempty"`
	// Reason is the engine's own annotation, such as replace_because_tainted.
	Reason string `json:"reason,omitempty"`
	// ID is the provider's name for the existing object.
	ID string `json:"id,omitempty"`
	// Deposed is the key of an old object that an earlier replace left behind.
	Deposed string `json:"deposed,omitempty"`
	// CreateFirst is set when a replace creates the new object before it deletes the old.
	CreateFirst bool `json:"create_first,omitempty"`
	// ForgetsOld is set when a create leaves the old object running, no longer managed.
	ForgetsOld bool        `json:"forgets_old,omitempty"`
	Imported   bool        `json:"imported,omitempty"`
	ImportID   string      `json:"import_id,omitempty"`
	MovedFrom  string      `json:"moved_from,omitempty"`
	Guest      *Guest      `json:"guest,omitempty"`
	DisksLost  []Disk      `json:"disks_lost,omitempty"`
	Alteration Alteration  `json:"alteration,omitempty"`
	Diff       []Attribute `json:"diff,omitempty"`
}

// Label names the object in plain words: "web01 (VM 1201 on pve01)" for a
// guest, else its address.
func (c Change) Label() string {
	name, detail := c.LabelParts()
	if detail == "" {
		return name
	}
	return name + " (" + detail + ")"
}

// LabelParts returns Label's name and what it puts in brackets, which may be empty.
func (c Change) LabelParts() (name, detail string) {
	name = c.Address
	var details []string
	if c.Guest != nil {
		if c.Guest.Name != "" {
			name = c.Guest.Name
		}
		details = append(details, c.Guest.place())
	}
	if c.Deposed != "" {
		details = append(details, "deposed object "+c.Deposed)
	}
	return name, strings.Join(details, ", ")
}

// Attribute is one line of a diff. Before and After are written as in HCL, and
// are empty where there is no value.
type Attribute struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Lines stands in for Before and After when a document or a text of several
	// lines changes. Each begins with a sign: '-' removed, '+' added, '!' changed,
	// ' ' unchanged, or '#' for a note from planwarden.
	Lines []string `json:"lines,omitempty"`
	// Syntax is "JSON" or "YAML" when Lines compare a document's keys, not its lines.
	Syntax string `json:"syntax,omitempty"`
	// Forces is set when this difference forces the replace.
	Forces bool `json:"forces,omitempty"`
}

// Output is a change to one of the root's outputs.
type Output struct {
	Name   string      `json:"name"`
	Action Action      `json:"action"`
	Diff   []Attribute `json:"diff,omitempty"`
}

// Counts has the number of managed objects for each action. A replace counts once. An import or a move counts in
// addition to any other action.
type Counts struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Delete  int `json:"delete"`
	Forget  int `json:"forget"`
	Import  int `json:"import"`
	Move    int `json:"move"`
	Unknown int `json:"unknown,omitempty"`
}

// Count counts changes by their action.
func Count(changes []Change) Counts {
	var n Counts
	byAction := map[Action]*int{
		Create: &n.Create, Update: &n.Update, Replace: &n.Replace,
		Delete: &n.Delete, Forget: &n.Forget, Unknown: &n.Unknown,
	}
	for _, c := range changes {
		if count := byAction[c.Action]; count != nil {
			*count++
		}
		if c.ForgetsOld {
			n.Forget++
		}
		if c.Imported {
			n.Import++
		}
		if c.MovedFrom != "" {
			n.Move++
		}
	}
	return n
}

// String returns a text such as "1 to add, 1 to replace", or "no changes".
func (n Counts) String() string {
	return n.words("to add", "to change", "to replace", "to destroy", "to forget", "to import", "to move")
}

// Past is String for a plan that was applied: "1 added, 1 replaced".
func (n Counts) Past() string {
	return n.words("added", "changed", "replaced", "destroyed", "forgotten", "imported", "moved")
}

func (n Counts) words(verbs ...string) string {
	verbs = append(verbs, "with an unknown action")
	var parts []string
	for i, count := range []int{n.Create, n.Update, n.Replace, n.Delete, n.Forget, n.Import, n.Move, n.Unknown} {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", verbs[i]))
		}
	}
	if len(parts) == 0 {
		return "no changes"
	}
	return strings.Join(parts, ", ")
}
