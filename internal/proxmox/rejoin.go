package proxmox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/support/shell"
)

// Leftover is a setting of a restored guest that a user must put back manually.
type Leftover struct {
	// What is a phrase such as "its place in the backup job nightly". Reason says why planwarden did not put it back.
	What, Reason string
	// Command is a shell command that puts it back, as root on a node. It is empty if planwarden does not know
	// enough.
	Command string
	// Unsure is true if it is unknown whether the guest ever had the setting.
	Unsure bool
}

// change is one call that puts something back.
type change struct {
	method, path string
	form         url.Values
}

// command returns the same call as a shell command for root.
func (ch change) command() string {
	words := []string{"pvesh", "set", shell.Quote(ch.path)}
	if ch.method == http.MethodPost {
		words[1] = "create"
	}
	for _, key := range slices.Sorted(maps.Keys(ch.form)) {
		for _, value := range ch.form[key] {
			if key != "digest" {
				words = append(words, "--"+key, shell.Quote(value))
			}
		}
	}
	return strings.Join(words, " ")
}

// Rejoin puts a restored guest back into its pool, HA, replication and backup jobs, and returns what it could not put
// back. It changes only what is missing, so it is safe to repeat. HA starts a guest whose HA state is "started".
func (c *Client) Rejoin(ctx context.Context, o Original) ([]Leftover, error) {
	g, now, err := c.find(ctx, o.Identity)
	if err != nil {
		return nil, err
	}
	left := missingMounts(o, now)
	// note keeps what Proxmox has refused as a leftover, and returns any other error.
	note := func(what string, ch *change, err error) error {
		refusal, refused := errors.AsType[*Refusal](err)
		if !refused || !Final(err) {
			return err
		}
		leftover := Leftover{What: what, Reason: refusal.Reason}
		if ch != nil {
			leftover.Command = ch.command()
		}
		left = append(left, leftover)
		return nil
	}
	if o.Pool != "" && g.Pool != o.Pool {
		ch, err := c.rejoinPool(ctx, o)
		if err := note("its place in the pool "+o.Pool, ch, err); err != nil {
			return nil, err
		}
	}
	for _, m := range o.Memberships {
		ch, err := c.changeFor(ctx, o.Identity, m)
		if ch != nil {
			err = c.makeChange(ctx, *ch)
		}
		if err := note(m.what(), ch, err); err != nil {
			return nil, err
		}
	}
	for _, kind := range o.Unread {
		what := "its place in " + strings.Replace(string(kind), "the ", "any ", 1)
		const reason = "the token could not read that before the destroy"
		left = append(left, Leftover{What: what, Reason: reason, Unsure: true})
	}
	return left, nil
}

func (m Membership) what() string {
	if m.Kind == InHA {
		return "its place in HA"
	}
	return fmt.Sprintf("its place in %s %s", m.Kind, m.ID)
}

func (c *Client) makeChange(ctx context.Context, ch change) error {
	_, err := call[json.RawMessage](ctx, c, ch.method, ch.path, ch.form)
	return err
}

// rejoinPool adds a guest to its pool, for a guest that was restored manually without it.
func (c *Client) rejoinPool(ctx context.Context, o Original) (*change, error) {
	// Without Pool.Audit, the list of guests leaves the pool out, so the guest may well be in it.
	if audits, err := c.Can(ctx, "/pool/"+o.Pool, "Pool.Audit"); !audits {
		return nil, err
	}
	form := url.Values{"poolid": {o.Pool}, "vms": {strconv.FormatInt(o.VMID, 10)}}
	ch := change{http.MethodPut, "/pools", form}
	return &ch, c.makeChange(ctx, ch)
}

// changeFor returns the call that gives a guest a membership back, or nil when none is needed.
func (c *Client) changeFor(ctx context.Context, guest Identity, m Membership) (*change, error) {
	i := slices.IndexFunc(sections, func(s section) bool { return s.kind == m.Kind })
	if i < 0 {
		return nil, fmt.Errorf("a membership of the unknown kind %q", m.Kind)
	}
	s := sections[i]
	entries, err := c.entries(ctx, s)
	if err != nil {
		return nil, err
	}
	entry, exists := entries[m.ID]
	switch {
	case !exists && m.Kind == InBackupExcludes:
		// A purge never removes such a job, so a user removed it.
		return nil, nil
	case !exists:
		return c.recreation(ctx, s, guest, m)
	case slices.Contains(s.members(entry), s.member(guest)):
		return nil, nil
	case m.Kind == InBackupJob && !entry.Has("vmid"), m.Kind == InBackupExcludes && entry.Get("all") != "1":
		// The job now selects its guests in another way, which this change would undo.
		return nil, nil
	}
	form := url.Values{s.memberKey: {strings.Join(append(s.members(entry), s.member(guest)), ",")}}
	if m.Kind == InHARule {
		form["type"], form["digest"] = entry["type"], entry["digest"]
	}
	return &change{http.MethodPut, s.path + "/" + url.PathEscape(m.ID), form}, nil
}

// recreation returns the call that recreates an entry which was deleted with its last guest. The entry's other guests
// may still be missing.
func (c *Client) recreation(ctx context.Context, s section, guest Identity, m Membership) (*change, error) {
	form := maps.Clone(m.Settings)
	switch m.Kind {
	case InBackupJob:
		form.Set(s.memberKey, s.member(guest))
	case InHARule:
		// A rule between guests needs at least two, so it gets all of its former guests that are in HA.
		inHA, err := c.entries(ctx, sections[0])
		if err != nil {
			return nil, err
		}
		gone := func(member string) bool { return inHA[member] == nil && member != s.member(guest) }
		form.Set(s.memberKey, strings.Join(slices.DeleteFunc(s.members(form), gone), ","))
	}
	return &change{http.MethodPost, s.path, form}, nil
}
