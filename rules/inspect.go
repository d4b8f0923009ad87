package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Site is what the service knows of the cluster that a root's guests are in.
type Site struct {
	// URL is the address of the configured cluster, or "". BackupStorage is "" when no backups are taken.
	URL, BackupStorage string
	RequireBackup      bool
	// Endpoint is the Proxmox endpoint in the providers' environment, or "".
	Endpoint string
}

// Inspection checks a plan against the live cluster. The caller asks the cluster the Questions and passes the
// answers to Judge, so that the rules do no I/O.
type Inspection struct {
	*review
	site Site
	// operators is the inspection under the operator's policy, or nil.
	operators *Inspection
	// touched has the guests that the apply creates or changes. losing has the resources that lose a guest or its data.
	touched, losing []*plan.Resource
	snapshot        *cluster.Snapshot
	// unchecked collects what the rules could not learn.
	unchecked []string
	// These indexes are built on first use: the root's current VMIDs, and the VMIDs and names that the plan assigns.
	vmids, newVMIDs map[int64]bool
	newNames        map[string]bool
}

// Verdict is what a plan means for the cluster.
type Verdict struct {
	Findings       []Finding
	Losses         []cluster.Loss
	PossibleLosses []cluster.PossibleLoss
	DesiredGuests  []cluster.DesiredGuest
	Claims         []cluster.Claim
	// Needs must be checked again just before the apply.
	Needs []cluster.Need
}

// Inspect prepares the rules that only the service runs.
func Inspect(in Input, site Site) *Inspection {
	x := newInspection(newReview(in), site)
	if operators := x.operatorsReview(); operators != nil {
		x.operators = newInspection(operators, site)
	}
	return x
}

func newInspection(rv *review, site Site) *Inspection {
	x := &Inspection{review: rv, site: site}
	x.live = x
	for _, r := range x.changed {
		if r.Guest != nil && (creates(r) || r.Action == plan.Update) {
			x.touched = append(x.touched, r)
		}
		// An unknown action may be about an object that does not exist yet.
		if (r.Guest != nil || r.Type == telmateDisk) && !r.Before.Null() && (r.Destructive || len(disksAtRisk(r)) > 0) {
			x.losing = append(x.losing, r)
		}
	}
	return x
}

// Questions returns what to ask the cluster, and whether anything needs to be asked.
func (x *Inspection) Questions() (q cluster.Questions, needed bool) {
	if x.operators != nil {
		return x.operators.Questions() // It sees every change that x sees, and perhaps more.
	}
	for _, r := range x.losing {
		vmid := oldVMID(r)
		q.VMIDs = append(q.VMIDs, vmid)
		q.Configs = append(q.Configs, vmid)
		q.Backups = append(q.Backups, vmid)
		q.Storages = append(q.Storages, x.site.BackupStorage)
		if r.Guest != nil && destroys(r) {
			q.Destroyed = append(q.Destroyed, vmid)
		}
	}
	for _, r := range x.touched {
		if resetsDisks(r) {
			q.Configs = append(q.Configs, oldVMID(r))
			q.Backups = append(q.Backups, oldVMID(r))
		}
		q.Storages = append(q.Storages, datastoresUsed(r)...)
		needed = needed || newNode(r) != ""
		if !creates(r) {
			continue
		}
		origin := r.GuestAfter().Origin()
		template, _ := origin.VMID.Int()
		q.VMIDs = append(q.VMIDs, newVMID(r), x.vanishedVMID(r), template)
		q.Templates = append(q.Templates, origin.Name.Text())
		for _, volume := range append(x.unlistedSnippetsOf(r), templateVolume(r)) {
			if volume.ID != "" && !slices.Contains(q.Volumes, volume) {
				q.Volumes = append(q.Volumes, volume)
			}
		}
	}
	q.VMIDs = set(q.VMIDs)
	q.Configs = set(q.Configs)
	q.Backups = set(q.Backups)
	q.Destroyed = set(q.Destroyed)
	q.Storages = set(q.Storages)
	q.Templates = set(q.Templates)
	q.BackupStorage = x.site.BackupStorage
	needed = needed || len(q.VMIDs)+len(q.Configs)+len(q.Storages)+len(q.Templates)+len(q.Volumes) > 0
	return q, needed && x.site.URL != ""
}

// set sorts items, and removes duplicates and zero values.
func set[T cmp.Ordered](items []T) []T {
	var zero T
	slices.Sort(items)
	return slices.DeleteFunc(slices.Compact(items), func(item T) bool { return item == zero })
}

// Judge runs the rules. The snapshot is nil when the cluster was not asked.
func (x *Inspection) Judge(snapshot *cluster.Snapshot) Verdict {
	findings := x.findings(snapshot)
	if x.operators != nil {
		findings = stricter(findings, x.operators.findings(snapshot))
	}
	return Verdict{
		Findings:       findings,
		Losses:         x.losses(),
		PossibleLosses: x.possibleLosses(),
		DesiredGuests:  x.desiredGuests(),
		Claims:         x.claims(),
		Needs:          x.needs(),
	}
}

func (x *Inspection) findings(snapshot *cluster.Snapshot) []Finding {
	x.snapshot = cmp.Or(snapshot, &cluster.Snapshot{})
	x.unchecked = nil
	for _, r := range x.touched {
		if !r.Destructive && len(x.unmanaged(r)) > 0 && !slices.Contains(x.losing, r) {
			x.losing = append(x.losing, r)
		}
	}
	return x.run(slices.Concat(backupRules, liveRules))
}

// inspecting turns a check that needs the service into a rule's check. Outside the service, it finds nothing.
func inspecting(check func(*Inspection) []Finding) func(*review) []Finding {
	return func(rv *review) []Finding {
		if rv.live == nil {
			return nil
		}
		return check(rv.live)
	}
}

// guestCheck checks one guest against the cluster. It returns a Finding without a Message if there is no problem.
type guestCheck func(*Inspection, *plan.Resource) Finding

// eachTouched runs judge on each guest that the apply creates or changes in the configured cluster.
func eachTouched(judge guestCheck) func(*review) []Finding {
	return inspecting(func(x *Inspection) []Finding {
		return x.each(slices.DeleteFunc(slices.Clone(x.touched), x.elsewhere), judge)
	})
}

func (x *Inspection) each(resources []*plan.Resource, judge guestCheck) (findings []Finding) {
	for _, r := range resources {
		if f := judge(x, r); f.Message != "" {
			findings = append(findings, f)
		}
	}
	return findings
}

// skip notes something that could not be checked, and returns no finding.
func (x *Inspection) skip(what string) Finding {
	if x.site.URL != "" && !slices.Contains(x.unchecked, what) {
		x.unchecked = append(x.unchecked, what)
	}
	return Finding{}
}

// quote formats a word from the cluster as code. It redacts the word, which may be one of the plan's secrets.
func (x *Inspection) quote(word string) string { return code(x.Plan.Redact(word)) }

// elsewhere reports whether, in a root with several clusters, r is not in the configured one.
func (x *Inspection) elsewhere(r *plan.Resource) bool {
	if !slices.ContainsFunc(x.providers(), func(p *provider) bool { return p.cluster != "" }) {
		return false
	}
	host := hostOf(x.site.URL)
	if slices.ContainsFunc(x.providers(), func(p *provider) bool { return p.host == host }) {
		return cmp.Or(x.providerOf(r), x.defaultProvider(r.Provider)).host != host
	}
	// The configuration reaches the cluster by another name than the code.
	node := cmp.Or(r.GuestBefore().Node().Text(), r.GuestAfter().Node().Text())
	_, has := x.snapshot.Online[node]
	return node != "" && x.snapshot.Online != nil && !has
}

// oldVMID returns the VMID of the guest that r is or belongs to, or 0.
func oldVMID(r *plan.Resource) int64 {
	if r.Type == telmateDisk {
		container := r.Before.Get("container").Text()
		vmid, _ := strconv.ParseInt(container[strings.LastIndexByte(container, '/')+1:], 10, 64) // 0 stands for unknown
		return vmid
	}
	vmid, _ := r.GuestBefore().VMID()
	return vmid
}

// newVMID returns the VMID that r takes and did not have, or 0.
func newVMID(r *plan.Resource) int64 {
	before, _ := r.GuestBefore().VMID()
	if after, _ := r.GuestAfter().VMID(); creates(r) && after != before {
		return after
	}
	return 0
}
