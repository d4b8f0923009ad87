package admin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/planwarden/planwarden/internal/web/api"
)

// GuestQuery picks guests. Its zero value picks all.
type GuestQuery struct{ Search, Repo, Status string }

func (q GuestQuery) values() url.Values {
	return url.Values{"search": {q.Search}, "repo": {q.Repo}, "status": {q.Status}}
}

// Guests returns the managed VMs and containers.
func (c *Client) Guests(ctx context.Context, q GuestQuery) ([]api.Guest, error) {
	return allPages[api.Guest](ctx, c, "guests", q.values())
}

// ExportGuests writes the managed VMs and containers as CSV.
func (c *Client) ExportGuests(ctx context.Context, w io.Writer, q GuestQuery) error {
	query := q.values()
	query.Set("format", "csv")
	return c.copy(ctx, w, request{method: http.MethodGet, path: "guests", query: query})
}

// GuestsText formats guests for a terminal.
func GuestsText(guests []api.Guest) string {
	if len(guests) == 0 {
		return "No guest was found. A root's guests are listed after its first plan, apply or drift check.\n"
	}
	header := [][]string{{"NAME", "VMID", "NODE", "IP", "SIZE", "REPOSITORY", "ROOT", "STATUS"}}
	return table("", append(header, rows(guests, guestRow)...))
}

func guestRow(g api.Guest) []string {
	vmid, ip := "-", "-"
	if g.VMID != 0 {
		vmid = fmt.Sprint(g.VMID)
	}
	if len(g.IPs) > 0 {
		ip = g.IPs[0]
	}
	return []string{
		cmp.Or(g.Name, "-"), vmid, cmp.Or(g.Node, "-"), ip, cmp.Or(g.Size(), "-"), g.Repo, g.Root, guestStatus(g),
	}
}

func guestStatus(g api.Guest) string {
	var words []string
	if g.Missing {
		words = append(words, "missing ("+g.MissingCause+")")
	}
	switch {
	case g.Vanished:
		words = append(words, "not in the cluster")
	case g.Drifted:
		words = append(words, "drifted")
	}
	if g.Outdated && !g.Missing {
		words = append(words, "outdated")
	}
	if g.CMDBWarning != "" {
		words = append(words, "CMDB: "+g.CMDBWarning)
	}
	return cmp.Or(strings.Join(words, ", "), "-")
}
