package plan

import (
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// Resource is a managed object with its values, for rules to read. Store and show its Change.
type Resource struct {
	Change
	// Module is the address of the module instance, empty in the root.
	Module string
	Name   string
	// Provider is the source without its host, in lower case: "bpg/proxmox".
	Provider string
	// Actions are the actions as the engine names them.
	Actions       []string
	Before, After Value
	// Tainted is true when the state marks the object as tainted.
	Tainted bool

	// actual is the engine's own address, with any secret in its keys.
	actual string
}

func managed(rc *tfjson.ResourceChange) bool {
	return rc.Mode != tfjson.DataResourceMode && rc.Mode != "ephemeral"
}

// classify returns the Action for the engine's actions. It ignores the reason, because new engines add new reasons.
func classify(actions tfjson.Actions) Action {
	switch {
	case actions.NoOp():
		return NoOp
	case actions.Create():
		return Create
	case actions.Update():
		return Update
	case actions.Replace():
		return Replace
	case actions.Delete():
		return Delete
	case actions.Forget():
		return Forget
	case len(actions) == 2 && slices.Contains(actions, tfjson.ActionCreate) &&
		slices.Contains(actions, tfjson.ActionForget):
		return Create
	}
	return Unknown
}

func newResource(rc *tfjson.ResourceChange, redactor *redact.Redactor, o Options) Resource {
	r := Resource{
		Change: newChange(rc, redactor),
		Module: rc.ModuleAddress, Name: rc.Name, Provider: providerSource(rc.ProviderName),
	}
	for _, action := range rc.Change.Actions {
		r.Actions = append(r.Actions, string(action))
	}
	r.Before, r.After = sides(rc.Change, redactor)
	r.ID = r.Before.Get("id").Plain()
	r.Guest = r.guest()
	r.Disposable = o.isDisposable(r.Change)
	r.DisksLost = r.disksLost()
	r.Alteration = r.alteration()
	lost := r.Action == Delete || r.Action == Replace || r.Action == Unknown ||
		len(r.DisksLost) > 0 || r.Alteration != ""
	r.Destructive = lost && !r.Disposable
	r.Diff = r.diff(rc.Change.ReplacePaths)
	r.hideKeys(redactor)
	return r
}

func newChange(rc *tfjson.ResourceChange, redactor *redact.Redactor) Change {
	actions := rc.Change.Actions
	c := Change{
		Address: rc.Address, Type: rc.Type, Action: classify(actions), Reason: string(rc.ActionReason),
		Deposed: rc.DeposedKey, CreateFirst: actions.CreateBeforeDestroy(),
	}
	c.ForgetsOld = c.Action == Create && len(actions) > 1
	if rc.PreviousAddress != rc.Address {
		c.MovedFrom = rc.PreviousAddress
	}
	if importing := rc.Change.Importing; importing != nil {
		c.Imported, c.ImportID = true, redactor.String(importing.ID)
	}
	switch {
	case c.Action == NoOp && c.Imported:
		c.Action = Import
	case c.Action == NoOp && c.MovedFrom != "":
		c.Action = Move
	}
	before, after := sides(rc.Change, redactor)
	for _, path := range rc.Change.ReplacePaths {
		c.ForcedBy = append(c.ForcedBy, formatPath(steps(path), before, after))
	}
	slices.Sort(c.ForcedBy)
	c.ForcedBy = slices.Compact(c.ForcedBy)
	return c
}

func providerSource(name string) string {
	parts := strings.Split(strings.ToLower(name), "/")
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}
