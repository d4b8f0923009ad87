package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
)

var renameRules = []Rule{{
	ID: "rename-without-move", Severity: Warn, check: renameWithoutMove,
	Summary: "A resource changes its address without a `moved` block",
	Explanation: "A renamed resource is destroyed and created again. Removing an item from a `count` list also " +
		"changes the address of every later item. Add the `moved` blocks from the finding.",
}}

// renames maps each object that leaves its address to the resource that has its identity at a new address.
type renames map[*plan.Resource]*plan.Resource

func (rv *review) findRenames() renames {
	found := renames{}
	var leaving, arriving []*plan.Resource
	for _, r := range rv.changed {
		shifts := r.Guest != nil && (r.Action == plan.Update || r.Action == plan.Replace) &&
			r.GuestBefore().Name().Text() != r.GuestAfter().Name().Text()
		if shifts || r.Action == plan.Delete && r.Deposed == "" {
			leaving = append(leaving, r)
		}
		if shifts || r.Action == plan.Create && !rv.vanished(r) {
			arriving = append(arriving, r)
		}
	}
	if len(leaving) == 0 {
		return found
	}
	taken := map[*plan.Resource]bool{}
	for _, identity := range []func(*plan.Resource, plan.Value) string{guestName, guestVMID, settings(arriving)} {
		var waiting groups[[3]string]
		for _, r := range arriving {
			if id := identity(r, r.After); id != "" && !taken[r] {
				waiting.add([3]string{rv.cluster(r), movableType(r), id}, r)
			}
		}
		for _, old := range leaving {
			key := [3]string{rv.cluster(old), movableType(old), identity(old, old.Before)}
			if next := waiting.of[key]; found[old] == nil && len(next) > 0 && sameObject(old, next[0]) {
				found[old] = next[0]
				taken[next[0]] = true
				waiting.of[key] = next[1:]
			}
		}
	}
	return found
}

// movableType is equal for the types between which a moved block can carry an object.
func movableType(r *plan.Resource) string {
	switch {
	case r.Type == bpgVM || kind(r) == "":
		return r.Type
	case kind(r) == "vm2":
		return "proxmox_vm"
	}
	return "proxmox_" + kind(r)
}

func guestName(r *plan.Resource, side plan.Value) string { return r.GuestIn(side).Name().Text() }

func guestVMID(r *plan.Resource, side plan.Value) string {
	if vmid, _ := r.GuestIn(side).VMID(); vmid > 0 {
		return strconv.FormatInt(vmid, 10)
	}
	return ""
}

// settings returns a function that identifies a resource other than a guest. The identity consists of the plain
// attributes that all new objects of its type set.
func settings(arriving []*plan.Resource) func(*plan.Resource, plan.Value) string {
	shared := map[string][]string{}
	for _, r := range arriving {
		if r.Guest != nil {
			continue
		}
		keys, seen := shared[movableType(r)]
		if !seen {
			keys = r.After.Keys()
		}
		shared[movableType(r)] = slices.DeleteFunc(keys, func(key string) bool { return r.After.Get(key).Text() == "" })
	}
	return func(r *plan.Resource, side plan.Value) string {
		if r.Guest != nil {
			return ""
		}
		var identity []string
		for _, key := range shared[movableType(r)] {
			identity = append(identity, side.Get(key).Text())
		}
		return fmt.Sprintf("%q", identity)
	}
}

func sameObject(old, next *plan.Resource) bool {
	switch {
	case old == next:
		return false
	case old.Guest == nil:
		agreeing, ok := agree(old.Before, next.After)
		return ok && agreeing > 0
	case old.Action != plan.Delete || next.Action != plan.Create:
		// A count list has shifted. VMIDs often stay with the index then, so only the names are compared.
		return plan.WithoutKeys(old.Address) == plan.WithoutKeys(next.Address) &&
			guestName(old, old.Before) == guestName(next, next.After) && lastIndex.MatchString(old.Address)
	}
	// A guest that gets another VMID is replaced even with a moved block.
	return guestVMID(next, next.After) == "" || guestVMID(next, next.After) == guestVMID(old, old.Before)
}

// agree reports whether the existing object already has every planned value, and how many values it compared.
func agree(existing, planned plan.Value) (values int, ok bool) {
	if planned.Unknown() || planned.Empty() {
		return 0, true
	}
	var pairs [][2]plan.Value
	for i, element := range planned.List() {
		pairs = append(pairs, [2]plan.Value{existing.Index(i), element})
	}
	for _, key := range planned.Keys() {
		pairs = append(pairs, [2]plan.Value{existing.Get(key), planned.Get(key)})
	}
	if len(pairs) == 0 {
		return 1, existing.Text() == planned.Text()
	}
	for _, pair := range pairs {
		n, ok := agree(pair[0], pair[1])
		if !ok {
			return 0, false
		}
		values += n
	}
	return values, true
}

func renameWithoutMove(rv *review) (findings []Finding) {
	var shifted groups[string]
	for _, r := range rv.changed {
		switch to := rv.renames()[r]; {
		case to == nil:
		case r.Action == plan.Delete && to.Action == plan.Create:
			f := about(r, "seems to be renamed from", code(r.Address), "to", code(to.Address)+",",
				"so it is destroyed and an empty one is created.")
			f = f.fix("To keep it, add a `moved` block.").paste(moved(r.Address, to.Address))
			findings = append(findings, f.at(rv.block(to).Place()))
		default:
			shifted.add(plan.WithoutKeys(r.Address), r)
		}
	}
	if len(shifted.keys) == 0 {
		return findings
	}
	var instances groups[string]
	for _, r := range rv.guests {
		instances.add(plan.WithoutKeys(r.Address), r)
	}
	for _, resource := range shifted.keys {
		findings = append(findings, rv.shift(shifted.of[resource], instances.of[resource]))
	}
	return findings
}

var lastIndex = regexp.MustCompile(`^(.*)\[\d+\]`)

// shift reports a count list that has shifted. Moves between indexes would
// collide with the existing instances, so the fix is for_each with keys.
func (rv *review) shift(shifted, instances []*plan.Resource) Finding {
	wanted := map[string]bool{}
	for _, r := range instances {
		wanted[guestName(r, r.After)] = true
	}
	var blocks []string
	for _, r := range instances {
		m := lastIndex.FindStringSubmatch(r.Address)
		if m != nil && r.Action != plan.Create && r.Guest.Name != "" && wanted[r.Guest.Name] {
			blocks = append(blocks, moved(m[0], m[1]+"["+hclString(r.Guest.Name)+"]"))
		}
	}
	first := shifted[0]
	f := about(first, "passes from", code(first.Address), "to", code(rv.renames()[first].Address)+":",
		"a `count` list has shifted under", counted(shifted)+".",
		"Names and settings move to other addresses, but disks do not.")
	return f.fix("Use `for_each` with the names as keys, and add these `moved` blocks.").
		paste(strings.Join(slices.Compact(blocks), "\n\n"))
}

var templateSigns = strings.NewReplacer("${", "$${", "%{", "%%{")

func hclString(s string) string { return templateSigns.Replace(strconv.QuoteToGraphic(s)) }

func moved(from, to string) string {
	return fmt.Sprintf("moved {\n  from = %s\n  to   = %s\n}", from, to)
}
