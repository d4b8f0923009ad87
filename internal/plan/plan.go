// Package plan reads what the engine writes: plan JSON into changes, diffs and
// a digest, and the log of an apply into a ledger.
//
// Whatever can be stored or shown (Change, Output, Ledger, Diagnostic) is
// redacted when it is built. Raw values are reached only through Value and Plan.Config.
package plan

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// Options adjust how a plan is read. In patterns, * stands for any text, and an
// address without instance keys stands for all its instances.
type Options struct {
	// Secrets are hidden in addition to the secrets that are found in the plan.
	Secrets []string
	// Disposable holds patterns of types and addresses whose loss is not destructive.
	Disposable []string
	// Unstable holds patterns of ADDRESS.PATH or TYPE.PATH, for attributes that differ in every plan.
	Unstable []string
	// Inventory asks for Plan.Inventory.
	Inventory bool
	// Protected, if set, reports whether a change's object is never disposable, whatever the patterns say.
	Protected func(Change) bool
	// UnstableLimit, unless nil, holds patterns too. Only an attribute that both lists name is then unstable.
	UnstableLimit []string
}

func (o Options) isDisposable(c Change) bool {
	return c.Guest == nil && c.IsAmong(o.Disposable) && (o.Protected == nil || !o.Protected(c))
}

// isUnstable reports whether an attribute is unstable, given all the names by which a pattern can refer to it.
func (o Options) isUnstable(names ...string) bool {
	return patterns(o.Unstable).match(names...) && (o.UnstableLimit == nil || patterns(o.UnstableLimit).match(names...))
}

// Plan is a plan that succeeded.
type Plan struct {
	EngineVersion string
	// Changes has the managed objects to which something happens, in the engine's order.
	Changes []Change
	// Outputs has the outputs that change, by name.
	Outputs []Output
	// Invocations are the addresses of the provider actions that an apply runs.
	Invocations []string
	// Deferred are the addresses that the engine cannot plan before an apply.
	Deferred []string
	// FailedChecks has the check blocks that fail.
	FailedChecks []Diagnostic

	// Resources has every managed object, changed or not, with its values.
	Resources []Resource `json:"-"`
	// Drift has the objects that changed outside the engine: Before is the
	// state, After what was found. It is never destructive.
	Drift []Resource `json:"-"`
	// Inventory is nil unless Options asked for it.
	Inventory *Inventory `json:"-"`
	// Config holds secrets in clear; pass its expressions through Evaluate. It may be nil.
	Config *tfjson.Config `json:"-"`

	variables   map[string]*tfjson.PlanVariable
	dataSources []string
	redactor    *redact.Redactor
	secrets     []string
	digest      func() string
	doc         *document
}

// Read reads the output of `show -json` for a plan, also when it is gzipped, in
// UTF-16, or among other lines. An errored plan, and anything that is not one
// whole plan, is an error. A reader that cannot seek is first read into memory.
func Read(r io.Reader, o Options) (*Plan, error) {
	r, err := withinLimit(r, MaxBytes)
	if err != nil {
		return nil, explain(err)
	}
	doc, err := decode(r, MaxBytes, o)
	if err != nil {
		return nil, err
	}
	p := &Plan{
		EngineVersion: doc.TerraformVersion, Config: doc.Config,
		variables: doc.Variables, secrets: doc.allSecrets(),
	}
	p.redactor = redact.New(o.Secrets...).With(p.secrets...)
	p.doc = doc
	p.addOutputs(doc.OutputChanges)
	p.dataSources = dataSourcesOf(doc)
	for _, invocation := range doc.ActionInvocations {
		p.Invocations = append(p.Invocations, hideKeys(invocation.Address, p.redactor))
	}
	for _, deferred := range doc.DeferredChanges {
		p.Deferred = append(p.Deferred, hideKeys(deferred.ResourceChange.Address, p.redactor))
	}
	p.FailedChecks = failedChecks(doc.Checks, p.redactor)
	p = p.With(o)
	if o.Inventory {
		p.Inventory = p.inventory(doc)
	}
	return p, nil
}

// With returns a copy of the plan with other disposable objects and unstable attributes. It keeps the plan's secrets.
func (p *Plan) With(o Options) *Plan {
	doc := cmp.Or(p.doc, &document{})
	other := *p
	other.Resources, other.Changes, other.Drift = nil, nil, nil
	other.addResources(doc, o)
	other.addDrift(doc.ResourceDrift, o)
	other.digest = sync.OnceValue(func() string { return digest(doc, o) })
	return &other
}

func (p *Plan) addResources(doc *document, o Options) {
	p.Resources = slices.Grow(p.Resources, len(doc.ResourceChanges))
	for _, rc := range doc.ResourceChanges {
		if !managed(rc) {
			continue
		}
		r := newResource(rc, p.redactor, o)
		r.Tainted = r.Deposed == "" && doc.tainted[rc.Address]
		p.Resources = append(p.Resources, r)
		if r.Action != NoOp {
			p.Changes = append(p.Changes, r.Change)
		}
	}
}

func (p *Plan) addDrift(changes []*tfjson.ResourceChange, o Options) {
	for _, rc := range changes {
		if !managed(rc) {
			continue
		}
		r := newResource(withoutUnstable(rc, o), p.redactor, o)
		r.Destructive, r.DisksLost, r.Alteration = false, nil, ""
		if !r.Disposable && (r.Action == Delete || len(r.Diff) > 0) {
			p.Drift = append(p.Drift, r)
		}
	}
}

func (p *Plan) addOutputs(changes map[string]*tfjson.Change) {
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		action := classify(changes[name].Actions)
		if action == NoOp {
			continue
		}
		before, after := sides(changes[name], p.redactor)
		var d differ
		d.walk("output."+name, before.named(name), after.named(name), nil)
		p.Outputs = append(p.Outputs, Output{Name: name, Action: action, Diff: d.found})
	}
}

// Digest identifies what an apply would do: addresses, actions, unredacted
// values and outputs. It is equal for a replan of the same change, and leaves
// out unstable attributes and the objects to which nothing happens.
func (p *Plan) Digest() string { return p.digest() }

// Secrets returns the plan's marked values, its sensitive variables, and the
// values under names such as "password", sorted.
func (p *Plan) Secrets() []string { return slices.Clone(p.secrets) }

// Redact hides the plan's secrets and Options.Secrets in text from outside planwarden, such as a line of source.
func (p *Plan) Redact(s string) string { return p.redactor.String(s) }

// Variable returns the value of one of the root's variables.
func (p *Plan) Variable(name string) Value {
	variable := cmp.Or(p.variables[name], &tfjson.PlanVariable{})
	return Value{raw: variable.Value, marks: sensitiveVariable(p.Config, name), redactor: p.redactor}.named(name)
}

// Evaluate returns the value of an expression of Config: null when e is nil,
// and unknown unless it is a constant.
func (p *Plan) Evaluate(e *tfjson.Expression) Value {
	switch {
	case e == nil || e.ExpressionData == nil:
		return Value{}
	case len(e.References) > 0 || len(e.NestedBlocks) > 0:
		return Value{unknown: true}
	}
	return Value{raw: asTree(e.ConstantValue), redactor: p.redactor}
}
