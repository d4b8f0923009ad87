package api

import (
	"context"
	"encoding/csv"
	"strconv"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/web/overview"
)

// Guest is a VM or container that is in a state, or is missing. Secret and unknown values are left out.
type Guest struct {
	Name string `json:"name,omitempty"`
	// Kind is "VM" or "container".
	Kind     string   `json:"kind"`
	VMID     int64    `json:"vmid,omitempty"`
	Node     string   `json:"node,omitempty"`
	IPs      []string `json:"ips"`
	Cores    int      `json:"cores,omitempty"`
	MemoryMB int      `json:"memory_mb,omitempty"`
	DiskGB   int      `json:"disk_gb,omitempty"`
	Template bool     `json:"template"`

	Forge  string `json:"forge"`
	Repo   string `json:"repo"`
	Root   string `json:"root"`
	RootID string `json:"root_id"`
	// Address is the address of the guest's resource.
	Address string `json:"address"`
	// Seen is when a plan last read it from its state.
	Seen time.Time `json:"seen,omitzero"`
	// Outdated is true when an apply has changed it since then.
	Outdated bool `json:"outdated"`

	LastApply  *GuestEvent `json:"last_apply,omitempty"`
	LastBackup *GuestEvent `json:"last_backup,omitempty"`
	Archive    string      `json:"archive,omitempty"`

	Drifted bool `json:"drifted"`
	// Vanished is true when the state has it, and the cluster does not.
	Vanished bool `json:"vanished"`
	Missing  bool `json:"missing"`
	// MissingCause is "not-replaced", "may-be-gone" or "mistaken".
	MissingCause string `json:"missing_cause,omitempty"`
	CMDBWarning  string `json:"cmdb_warning,omitempty"`
}

// GuestEvent is something that a run did to a guest.
type GuestEvent struct {
	At time.Time `json:"at"`
	// Request is a name such as "infra/prod!12".
	Request string `json:"request,omitempty"`
	// Run is the run's ID, until its record expires.
	Run string `json:"run,omitempty"`
}

// Size returns such words as "2 cores, 4 GB RAM, 40 GB disk".
func (g Guest) Size() string {
	return plan.ManagedGuest{Cores: g.Cores, MemoryMB: g.MemoryMB, DiskGB: g.DiskGB}.Size()
}

func newGuest(g overview.Guest) Guest {
	vmid, _ := strconv.ParseInt(g.VMID, 10, 64) // 0 stands for unknown
	return Guest{
		Name: g.Name, Kind: string(g.Kind), VMID: vmid, Node: g.Node, IPs: texts(g.IPs),
		Cores: g.Cores, MemoryMB: g.MemoryMB, DiskGB: g.DiskGB, Template: g.Template,
		Forge: g.Repo.Forge, Repo: g.Repo.Path, Root: g.Root, RootID: record.RootKey(g.RepoRef, g.Root),
		Address: g.Address, Seen: g.Seen.UTC(), Outdated: g.Outdated,
		LastApply: maybe(g.LastApply, newGuestEvent), LastBackup: maybe(g.LastBackup, newGuestEvent),
		Archive: g.Archive,
		Drifted: g.Drifted, Vanished: g.Vanished, Missing: g.Missing != "", MissingCause: string(g.Missing),
		CMDBWarning: g.CMDBWarning,
	}
}

func newGuestEvent(e overview.GuestEvent) GuestEvent {
	return GuestEvent{At: e.At.UTC(), Request: e.Request, Run: e.RunKey}
}

func (c call) guests() error {
	filter := overview.GuestFilter{Search: c.gin.Query("search"), Status: c.gin.Query("status")}
	if err := filter.Check(); err != nil {
		return badRequest("%v", err)
	}
	switch c.gin.Query("format") {
	case "", "json":
		return list(c, func(ctx context.Context, q overview.Query) (overview.Page[overview.Guest], error) {
			return c.reader.Guests(ctx, filter, q)
		}, newGuest)
	case "csv":
		return c.exportGuests(filter)
	}
	return badRequest("format must be json or csv")
}

func (c call) exportGuests(filter overview.GuestFilter) error {
	q, err := c.query()
	if err != nil {
		return err
	}
	guests, err := c.reader.AllGuests(c.ctx, filter, q.Repo)
	if err := c.requireComplete(err); err != nil {
		return err
	}
	rows := [][]string{guestColumns}
	for _, g := range guests {
		rows = append(rows, guestRow(newGuest(g)))
	}
	c.attach("text/csv; charset=utf-8", "planwarden-guests.csv")
	return csv.NewWriter(c.gin.Writer).WriteAll(rows)
}

var guestColumns = []string{
	"name", "kind", "vmid", "node", "ips",
	"cores", "memory_mb", "disk_gb", "template",
	"forge", "repo", "root", "address", "seen", "outdated",
	"last_apply", "last_backup", "archive",
	"drifted", "vanished", "missing",
	"missing_cause", "cmdb_warning",
}

func guestRow(g Guest) []string {
	return []string{
		cell(g.Name), cell(g.Kind), number(g.VMID), cell(g.Node), cell(strings.Join(g.IPs, " ")),
		number(int64(g.Cores)), number(int64(g.MemoryMB)), number(int64(g.DiskGB)), strconv.FormatBool(g.Template),
		cell(g.Forge), cell(g.Repo), cell(g.Root), cell(g.Address), timeCell(g.Seen), strconv.FormatBool(g.Outdated),
		eventCell(g.LastApply), eventCell(g.LastBackup), cell(g.Archive),
		strconv.FormatBool(g.Drifted), strconv.FormatBool(g.Vanished), strconv.FormatBool(g.Missing),
		g.MissingCause, cell(g.CMDBWarning),
	}
}

func eventCell(event *GuestEvent) string {
	if event == nil {
		return ""
	}
	return timeCell(event.At)
}

func timeCell(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Format(time.RFC3339)
}
