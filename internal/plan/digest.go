package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
)

// digest hashes each change separately and sorts the hashes, so that the order of the changes does not matter.
func digest(doc *document, o Options) string {
	var sums []string
	for _, rc := range doc.ResourceChanges {
		moved := rc.PreviousAddress != "" && rc.PreviousAddress != rc.Address
		if rc.Change.Actions.NoOp() && !moved && rc.Change.Importing == nil {
			continue
		}
		c := withoutUnstable(rc, o).Change
		sums = append(sums, sum("resource", rc.Address, rc.DeposedKey, rc.PreviousAddress,
			c.Importing, c.Actions, c.Before, c.After, c.AfterUnknown))
	}
	for name, c := range doc.OutputChanges {
		if c.Actions.NoOp() {
			continue
		}
		stable := withoutUnstable(&tfjson.ResourceChange{Address: "output", Change: &tfjson.Change{
			Before: objectOf(map[string]any{name: c.Before}), After: objectOf(map[string]any{name: c.After}),
		}}, o).Change
		sums = append(sums, sum("output", name,
			c.Actions, stable.Before, stable.After, c.AfterUnknown, c.AfterSensitive))
	}
	for _, invocation := range doc.ActionInvocations {
		sums = append(sums, sum("invocation", invocation))
	}
	for _, deferred := range doc.DeferredChanges {
		sums = append(sums, sum("deferred", deferred.ResourceChange.Address))
	}
	slices.Sort(sums)
	return sum(sums)
}

// Stake returns a hash of what this change loses: the existing object (its id, or all its values if it has no id)
// and the lost disks.
func (r Resource) Stake() string {
	existing := r.Before.Get("id")
	if existing.Empty() {
		existing = r.Before
	}
	var disks []string
	for _, d := range r.DisksLost {
		disks = append(disks, d.identity())
	}
	slices.Sort(disks)
	return sum(existing.raw, disks)[:16]
}

func sum(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // decoded JSON always encodes, with its keys sorted
	return hex.EncodeToString(hash.Sum(nil))
}

// withoutUnstable returns a copy of rc that lacks the unstable attributes.
func withoutUnstable(rc *tfjson.ResourceChange, o Options) *tfjson.ResourceChange {
	if len(o.Unstable) == 0 {
		return rc
	}
	resource := WithoutKeys(rc.Address)
	drop := func(path string) bool {
		return o.isUnstable(rc.Address+"."+path, resource+"."+path, resource+"."+WithoutKeys(path), rc.Type+"."+path)
	}
	pruned, change := *rc, *rc.Change
	change.Before, change.After = prune(change.Before, "", drop), prune(change.After, "", drop)
	change.AfterUnknown = prune(change.AfterUnknown, "", drop)
	pruned.Change = &change
	return &pruned
}

func prune(value any, path string, drop func(path string) bool) any {
	switch value := value.(type) {
	case *jsonObject:
		kept := make(map[string]any, len(value.keys))
		for key, member := range value.members {
			if at := keyPath(path, key); !drop(at) {
				kept[key] = prune(member, at, drop)
			}
		}
		return objectOf(kept)
	case []any:
		kept := make([]any, len(value))
		for i, element := range value {
			if at := indexPath(path, i); !drop(at) {
				kept[i] = prune(element, at, drop)
			}
		}
		return kept
	}
	return value
}
