package proxmox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Identity distinguishes a guest from another with the same VMID. An empty Name or MACs matches any guest.
type Identity struct {
	VMID int64          `json:"vmid"`
	Kind plan.GuestKind `json:"kind"`
	Name string         `json:"name,omitempty"`
	// MACs are in lower case.
	MACs []string `json:"macs,omitempty"`
}

// matches reports whether a guest with these settings can be this one.
// The name is read from the settings, since the cluster's list has a new guest's name only after some seconds.
func (i Identity) matches(g cluster.Guest, s settings) bool {
	g.Name = s.name()
	named := g.Is(plan.Guest{Kind: i.Kind, Name: i.Name})
	return g.VMID == i.VMID && named && !cluster.Config{MACs: s.macs()}.Contradicts(i.MACs)
}

// Original holds what a restore needs to know about a guest, including what a destroy removes and no archive
// contains. Any of it may be a secret of the plan, so it is stored encrypted.
type Original struct {
	Identity
	// UUID is a VM's SMBIOS UUID. A restore keeps it, and a new VM gets another even if the code sets its MAC address.
	UUID    string `json:"uuid,omitempty"`
	Node    string `json:"node"`
	Pool    string `json:"pool,omitempty"`
	Running bool   `json:"running,omitempty"`
	// Mounts has the settings of a container's rootfs and mount points. Without it, they are read from the archive.
	Mounts      map[string]string `json:"mounts,omitempty"`
	Memberships []Membership      `json:"memberships,omitempty"`
	// Unread are the kinds of membership that the token could not list.
	Unread []MembershipKind `json:"unread,omitempty"`
	// Since is a time at which the guest still existed. Only later tasks can have destroyed or restored it.
	Since time.Time `json:"since"`
}

// Describe reads a guest while it still exists. It is called after the guest's backup, and before the apply.
func (c *Client) Describe(ctx context.Context, vmid int64) (Original, error) {
	guests, err := c.Guests(ctx)
	if err != nil {
		return Original{}, err
	}
	g, listed := guests[vmid]
	if !listed {
		return Original{}, errUnlisted(vmid)
	}
	s, err := c.settings(ctx, g)
	if err != nil {
		return Original{}, err
	}
	o := Original{Identity: Identity{vmid, g.Kind, s.name(), s.macs()}, Node: g.Node, Pool: g.Pool, Mounts: s.mounts()}
	o.UUID = s.uuid()
	if o.Running, err = c.isRunning(ctx, g); err != nil {
		return Original{}, err
	}
	if o.Since, err = c.LastTaskTime(ctx, g); err != nil {
		return Original{}, err
	}
	err = c.readMemberships(ctx, &o, g.InHA)
	return o, err
}

// LastTaskTime returns when the guest's newest task, such as its backup, started. That time is by the cluster's
// clock, which may differ from ours. If no task is visible, it returns the current time.
func (c *Client) LastTaskTime(ctx context.Context, g cluster.Guest) (time.Time, error) {
	tasks, err := c.tasksOf(ctx, g.Node, g.VMID)
	if len(tasks) > 0 {
		return time.Unix(int64(tasks[0].StartTime), 0), nil
	}
	if Final(err) {
		err = nil
	}
	return time.Now(), err
}

// ErrUnlisted means that a guest is gone, or that the token may not see it.
var ErrUnlisted = errors.New("the cluster lists no such guest that the token may see")

func errUnlisted(vmid int64) error { return fmt.Errorf("VMID %d: %w", vmid, ErrUnlisted) }

// Undescribed is an Original for a guest that Describe could not read. A restore then lists its memberships as unknown.
func Undescribed(id Identity, node string, since time.Time) Original {
	return Original{Identity: id, Node: node, Since: since, Unread: []MembershipKind{InHA, InReplication, InBackupJob}}
}

// settings is a guest's configuration, without its digest.
type settings map[string]string

func (c *Client) settings(ctx context.Context, g cluster.Guest) (settings, error) {
	raw, err := get[map[string]json.RawMessage](ctx, c, guestPath(g)+"/config")
	s := settings{}
	for key, value := range raw {
		s[key] = strings.Join(formValues(value), ",")
	}
	delete(s, "digest")
	return s, err
}

// archivedSettings reads the configuration in an archive. That needs VM.Backup on the guest's VMID.
func (c *Client) archivedSettings(ctx context.Context, node, archive string) (settings, error) {
	text, err := get[string](ctx, c, nodePath(node)+"/vzdump/extractconfig?volume="+url.QueryEscape(archive))
	// Sections such as [pve:pending] follow the configuration itself.
	text, _, _ = strings.Cut(text, "\n[")
	s := settings{}
	for line := range strings.Lines(text) {
		if key, value, found := strings.Cut(line, ":"); found {
			s[key] = strings.TrimSpace(value)
		}
	}
	return s, err
}

func (s settings) name() string { return cmp.Or(s["name"], s["hostname"]) }

func (s settings) macs() (macs []string) {
	for key, value := range s {
		if mac := macAddress.FindStringSubmatch(value); mac != nil && strings.HasPrefix(key, "net") {
			macs = append(macs, strings.ToLower(mac[1]))
		}
	}
	slices.Sort(macs)
	return macs
}

var smbiosUUID = regexp.MustCompile(`\buuid=[0-9A-Fa-f-]+`)

func (s settings) uuid() string {
	return strings.TrimPrefix(smbiosUUID.FindString(s["smbios1"]), "uuid=")
}

func (s settings) marks() string { return fmt.Sprint(s["smbios1"], s["meta"], s.macs()) }

var mountSlot = regexp.MustCompile(`^(rootfs|mp\d+)$`)

func (s settings) mounts() map[string]string {
	mounts := maps.Clone(s)
	maps.DeleteFunc(mounts, func(key, _ string) bool { return !mountSlot.MatchString(key) })
	return mounts
}

// formValues converts a JSON value from the API to form values: an object becomes "a=1,b=2", and a list becomes one
// value for each item.
func formValues(raw json.RawMessage) []string {
	var text string
	var list []json.RawMessage
	var object map[string]json.RawMessage
	var parts []string
	switch {
	case json.Unmarshal(raw, &text) == nil:
		return []string{text}
	case json.Unmarshal(raw, &list) == nil:
		for _, item := range list {
			parts = append(parts, formValues(item)...)
		}
		return parts
	case json.Unmarshal(raw, &object) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			parts = append(parts, key+"="+strings.Join(formValues(object[key]), ";"))
		}
		return []string{strings.Join(parts, ",")}
	}
	return []string{string(raw)}
}
