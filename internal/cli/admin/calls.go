package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/planwarden/planwarden/internal/web/api"
)

// Status returns what needs attention, and what is in progress.
func (c *Client) Status(ctx context.Context) (api.Status, error) {
	return call[api.Status](ctx, c, request{method: http.MethodGet, path: "status"})
}

// Locks returns all locks that are held or waited for.
func (c *Client) Locks(ctx context.Context) ([]api.Lock, error) {
	return allPages[api.Lock](ctx, c, "locks", url.Values{})
}

// Release ends the holds of the merge request with an ID. by is for the audit log.
func (c *Client) Release(ctx context.Context, id, by string) error {
	query := url.Values{"request": {id}, "by": {by}}
	return c.copy(ctx, io.Discard, request{method: http.MethodDelete, path: "locks", query: query})
}

// Freezes returns the active freezes.
func (c *Client) Freezes(ctx context.Context) ([]api.Freeze, error) {
	return allPages[api.Freeze](ctx, c, "freeze", url.Values{})
}

// Freeze stops new applies.
func (c *Client) Freeze(ctx context.Context, order api.FreezeOrder) (api.Freeze, error) {
	body, err := json.Marshal(order)
	if err != nil {
		return api.Freeze{}, err
	}
	return call[api.Freeze](ctx, c, request{method: http.MethodPost, path: "freeze", body: body})
}

// Lift ends the freeze that has an order's repo and forge.
func (c *Client) Lift(ctx context.Context, order api.FreezeOrder) error {
	query := url.Values{"repo": {order.Repo}, "forge": {order.Forge}, "by": {order.By}}
	return c.copy(ctx, io.Discard, request{method: http.MethodDelete, path: "freeze", query: query})
}

// AuditQuery picks entries of the audit log. Format is "jsonl" or "csv".
type AuditQuery struct {
	Repo, Format string
	Since        time.Time
}

// Audit writes the audit log, the oldest entry first.
func (c *Client) Audit(ctx context.Context, w io.Writer, q AuditQuery) error {
	query := url.Values{"repo": {q.Repo}, "format": {q.Format}, "since": {q.Since.UTC().Format(time.RFC3339)}}
	return c.copy(ctx, w, request{method: http.MethodGet, path: "audit", query: query})
}

// CheckDrift has the service look for drift in the repositories that a glob matches. It can take minutes.
func (c *Client) CheckDrift(ctx context.Context, glob string) ([]api.Drift, error) {
	query := url.Values{"repo": {glob}}
	page, err := call[api.Page[api.Drift]](ctx, c, request{method: http.MethodPost, path: "drift", query: query})
	return page.Items, err
}

// Backup writes a backup of the service's store. After an error, what was written is incomplete.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	return c.copy(ctx, w, request{method: http.MethodGet, path: "backup"})
}

func (c *Client) copy(ctx context.Context, w io.Writer, r request) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if _, err := io.Copy(w, body); err != nil {
		return fmt.Errorf("the %s is incomplete: %w", r.path, err)
	}
	return nil
}

// allPages returns the items of every page of a list.
func allPages[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	items := []T{}
	query.Set("limit", strconv.Itoa(api.MaxLimit))
	for {
		page, err := call[api.Page[T]](ctx, c, request{method: http.MethodGet, path: path, query: query})
		items = append(items, page.Items...)
		if err != nil || page.Next == "" {
			return items, err
		}
		query.Set("cursor", page.Next)
	}
}
