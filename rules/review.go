package rules

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/source"
)

// review is one Check in progress: its input, and the indexes that keep rules
// linear in the number of resources. The functions do their work once, when first called.
type review struct {
	Input
	// forOperator is true when Policy is the operator's.
	forOperator bool
	// proxmox is Policy.Proxmox, completed from the other policy. reserved has the address ranges of both policies.
	proxmox  Proxmox
	reserved []string
	// code is nil without Source.
	code *source.Module
	// changed has the resources that change and are not disposable. guests has every guest.
	changed, guests []*plan.Resource
	drifted         map[string]*plan.Resource
	// edits and topEdits cache Resource.Edits and Resource.TopEdits.
	edits, topEdits map[*plan.Resource][]plan.Edit
	// live is nil outside an Inspection.
	live *Inspection

	// base is the root on the target branch, and nil without Base.
	base      func() *source.Module
	backend   func() source.Backend
	providers func() []*provider
	declared  func() map[string]*tfjson.ConfigResource
	causes    func() *causes
	renames   func() renames
	borrowers func() map[vmidKey][]borrower
}

func newReview(in Input) *review {
	in.Plan = cmp.Or(in.Plan, &plan.Plan{})
	in.Root = path.Clean(in.Root)
	in.Name = cmp.Or(in.Name, in.Root)
	in.ReviewedAs = cmp.Or(in.ReviewedAs, RootID{Name: in.Name, Folder: in.Root})
	rv := &review{Input: in, drifted: map[string]*plan.Resource{}}
	rv.edits = map[*plan.Resource][]plan.Edit{}
	rv.topEdits = map[*plan.Resource][]plan.Edit{}
	operators := in.Policy.operators().Proxmox
	rv.proxmox = in.Policy.Proxmox.or(operators)
	rv.reserved = slices.Concat(in.Policy.Proxmox.IPRanges, operators.IPRanges)
	rv.code = source.Load(in.Source, in.Root, in.Engine, rv.variable)
	for r := range rv.resources() {
		if r.Action != plan.NoOp && !r.Disposable {
			rv.changed = append(rv.changed, r)
		}
		if r.Guest != nil {
			rv.guests = append(rv.guests, r)
		}
	}
	for i := range in.Plan.Drift {
		rv.drifted[in.Plan.Drift[i].Address] = &in.Plan.Drift[i]
	}
	rv.base = sync.OnceValue(func() *source.Module { return source.Load(in.Base, in.Root, in.Engine, nil) })
	rv.backend = sync.OnceValue(rv.code.Backend)
	rv.providers = sync.OnceValue(rv.findProviders)
	rv.declared = sync.OnceValue(rv.findDeclared)
	rv.causes = sync.OnceValue(rv.findCauses)
	rv.renames = sync.OnceValue(rv.findRenames)
	rv.borrowers = sync.OnceValue(rv.findBorrowers)
	return rv
}

// resources yields every managed object, changed or not.
func (rv *review) resources() iter.Seq[*plan.Resource] {
	return func(yield func(*plan.Resource) bool) {
		for i := range rv.Plan.Resources {
			if !yield(&rv.Plan.Resources[i]) {
				return
			}
		}
	}
}

// eachChange runs judge on each change. judge returns a Finding without a Message if there is no problem.
func eachChange(judge func(*review, *plan.Resource) Finding) func(*review) []Finding {
	return func(rv *review) (findings []Finding) {
		for _, r := range rv.changed {
			if f := judge(rv, r); f.Message != "" {
				findings = append(findings, f)
			}
		}
		return findings
	}
}

// finish gives a finding about a resource its stake and its place in the source.
func (rv *review) finish(f Finding) Finding {
	if r := f.subject; r != nil {
		if f.Severity >= Confirm {
			f.Stake = r.Stake() + f.Stake
		}
		if f.File == "" && rv.code != nil {
			f = f.at(rv.block(r).Nearest(attributeNames(f.attribute)...).Place())
		}
	}
	f.floor, f.subject, f.attribute = Off, nil, ""
	return f
}

// block returns the resource's block. It is absent without Source, and for a resource that is no longer in the code.
func (rv *review) block(r *plan.Resource) source.Value {
	calls, name := splitAddress(r.Address)
	return source.First(rv.code.Child(calls...).Named(name))
}

// variable implements source.Given.
func (rv *review) variable(name string, keys []string) (string, bool) {
	value := rv.Plan.Variable(name)
	return value.Get(keys...).Text(), !value.Null()
}

// configModule follows module calls in the plan's own copy of the configuration. It never returns nil.
func (rv *review) configModule(calls []string) *tfjson.ConfigModule {
	module := cmp.Or(rv.Plan.Config, &tfjson.Config{}).RootModule
	for _, name := range calls {
		if module == nil || module.ModuleCalls[name] == nil {
			return &tfjson.ConfigModule{}
		}
		module = module.ModuleCalls[name].Module
	}
	return cmp.Or(module, &tfjson.ConfigModule{})
}

// findDeclared indexes the resources and data sources of the plan's configuration by their addresses without keys.
func (rv *review) findDeclared() map[string]*tfjson.ConfigResource {
	declared := map[string]*tfjson.ConfigResource{}
	var add func(calls []string)
	add = func(calls []string) {
		module := rv.configModule(calls)
		for _, resource := range module.Resources {
			if resource != nil {
				declared[joinAddress(calls, resource.Address)] = resource
			}
		}
		for name := range module.ModuleCalls {
			add(append(slices.Clip(calls), name))
		}
	}
	add(nil)
	return declared
}

// kind returns r's type without "proxmox_" or "proxmox_virtual_environment_", because bpg/proxmox has many types
// under both prefixes. It returns "" for a type of another provider.
func kind(r *plan.Resource) string {
	if short, ok := strings.CutPrefix(r.Type, "proxmox_"); ok {
		return strings.TrimPrefix(short, "virtual_environment_")
	}
	return ""
}

// The types that rules know by name. bpg's proxmox_vm is not bpgVM, so these do not go through kind.
const (
	bpgVM        = "proxmox_virtual_environment_vm"
	bpgContainer = "proxmox_virtual_environment_container"
	telmateVM    = "proxmox_vm_qemu"
	telmateLXC   = "proxmox_lxc"
	telmateGuest = "proxmox_lxc_guest"
	telmateDisk  = "proxmox_lxc_disk"
)

// creates reports whether the apply creates a new object for r, in a create or a replace.
func creates(r *plan.Resource) bool { return r.Action == plan.Create || r.Action == plan.Replace }

// destroys reports whether the apply destroys r's existing object, in a delete or a replace.
func destroys(r *plan.Resource) bool { return r.Action == plan.Delete || r.Action == plan.Replace }

// remains reports whether the state has an object at r's address after the apply.
func remains(r *plan.Resource) bool { return r.Action != plan.Delete && r.Action != plan.Forget }

// touches reports whether the apply creates r, or changes one of these top-level attributes.
func touches(r *plan.Resource, names ...string) bool {
	return creates(r) ||
		slices.ContainsFunc(r.Diff, func(a plan.Attribute) bool { return slices.Contains(names, topName(a.Path)) })
}
