package proxmox

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
)

// MembershipKind is a kind of entry in the cluster's configuration that refers to a guest. A destroy with purge
// removes the guest from all of them.
type MembershipKind string

// The kinds, as they read after "its place in".
const (
	InHA             MembershipKind = "HA"
	InHARule         MembershipKind = "the HA rule"
	InReplication    MembershipKind = "the replication job"
	InBackupJob      MembershipKind = "the backup job"
	InBackupExcludes MembershipKind = "the exclusions of the backup job"
)

// Membership is an entry of the cluster's configuration that named a guest.
type Membership struct {
	Kind MembershipKind `json:"kind"`
	ID   string         `json:"id"`
	// Settings holds the parameters that create the entry again.
	Settings url.Values `json:"settings"`
}

// section is where the API keeps the entries of one kind.
type section struct {
	kind MembershipKind
	path string
	// idKey is the key of an entry's ID. memberKey is the key of its guests. Some kinds have only one guest.
	idKey, memberKey string
	// computed lists the keys that a listing returns, but that a create call refuses.
	computed []string
}

// sections are in the order in which they are put back: an HA rule takes only guests that are in HA.
var sections = []section{
	{InHA, "/cluster/ha/resources", "sid", "sid", []string{"type", "digest", "errors"}},
	{InHARule, "/cluster/ha/rules", "rule", "resources", []string{"order", "digest", "errors"}},
	{InReplication, "/cluster/replication", "id", "guest", []string{"guest", "jobnum", "source", "digest"}},
	{InBackupJob, "/cluster/backup", "id", "vmid", []string{"type", "next-run", "digest"}},
	{InBackupExcludes, "/cluster/backup", "id", "exclude", []string{"type", "next-run", "digest"}},
}

func (s section) ofHA() bool { return s.kind == InHA || s.kind == InHARule }

// member is how the section names a guest.
func (s section) member(guest Identity) string {
	vmid := strconv.FormatInt(guest.VMID, 10)
	switch {
	case !s.ofHA():
		return vmid
	case guest.Kind == plan.Container:
		return "ct:" + vmid
	}
	return "vm:" + vmid
}

func (s section) members(entry url.Values) []string {
	return strings.FieldsFunc(entry.Get(s.memberKey), func(r rune) bool { return strings.ContainsRune(",; ", r) })
}

// entries lists a section's entries by ID. A section that this release of Proxmox lacks is empty.
func (c *Client) entries(ctx context.Context, s section) (map[string]url.Values, error) {
	rows, err := get[[]map[string]json.RawMessage](ctx, c, s.path)
	if s.kind == InHARule && hasStatus(err, http.StatusNotImplemented) {
		return nil, nil
	}
	entries := map[string]url.Values{}
	for _, row := range rows {
		entry := url.Values{}
		for key, value := range row {
			entry[key] = formValues(value)
		}
		entries[entry.Get(s.idKey)] = entry
	}
	return entries, err
}

// readMemberships fills in the memberships of o. inHA comes from the list of guests, which needs no Sys.Audit.
func (c *Client) readMemberships(ctx context.Context, o *Original, inHA bool) error {
	for _, s := range sections {
		entries, err := c.entries(ctx, s)
		if err != nil && !Final(err) {
			return err
		}
		if err != nil && (s.kind == InBackupJob || s.kind == InReplication || s.kind == InHA && inHA) {
			o.Unread = append(o.Unread, s.kind)
		}
		for _, id := range slices.Sorted(maps.Keys(entries)) {
			entry := entries[id]
			// A replication job with remove_job is being deleted.
			if !slices.Contains(s.members(entry), s.member(o.Identity)) || entry.Has("remove_job") {
				continue
			}
			for _, key := range s.computed {
				entry.Del(key)
			}
			o.Memberships = append(o.Memberships, Membership{Kind: s.kind, ID: id, Settings: entry})
		}
	}
	return nil
}
