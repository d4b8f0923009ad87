package rest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

// Pages joins a list's pages, from page 1. Fetch returns the next page's
// number, or 0 after the last.
func Pages[T any](fetch func(page int) (items []T, next int, err error)) ([]T, error) {
	var all []T
	for page := 1; ; {
		items, next, err := fetch(page)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if next <= page {
			return all, nil
		}
		page = next
	}
}

// Map converts each item.
func Map[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Since joins pages of requests, newest first, until they are older than since.
func Since(since time.Time, fetch func(page int) ([]forge.Request, int, error)) ([]forge.Request, error) {
	// Some forges count in whole seconds. A request without a time may have changed.
	old := func(r forge.Request) bool {
		return !r.Updated.IsZero() && r.Updated.Before(since.Truncate(time.Second))
	}
	requests, err := Pages(func(page int) ([]forge.Request, int, error) {
		requests, next, err := fetch(page)
		if slices.ContainsFunc(requests, old) {
			next = 0
		}
		return requests, next, err
	})
	slices.SortStableFunc(requests, func(a, b forge.Request) int { return b.Updated.Compare(a.Updated) })
	// An update between two pages shifts the list, which repeats a request.
	seen := map[int64]bool{}
	return slices.DeleteFunc(requests, func(r forge.Request) bool {
		repeated := seen[r.Number]
		seen[r.Number] = true
		return repeated || old(r)
	}), err
}

// Overlay adds requests to a list that is newest first. Each replaces the one with its number.
func Overlay(listed, more []forge.Request) []forge.Request {
	listed = slices.DeleteFunc(listed, func(r forge.Request) bool {
		return slices.ContainsFunc(more, func(other forge.Request) bool { return other.Number == r.Number })
	})
	listed = append(listed, more...)
	slices.SortStableFunc(listed, func(a, b forge.Request) int { return b.Updated.Compare(a.Updated) })
	return listed
}

// Verdict is a review that replaces its author's earlier review. A dismissed review neither approves nor objects.
type Verdict struct {
	forge.Approval
	Approves, Objects bool
}

// Standing returns the approvals and the objectors according to each user's last verdict. Verdicts with the same time
// count in the order given.
func Standing(verdicts []Verdict) (approvals []forge.Approval, objectors []forge.User) {
	byTime := func(a, b Verdict) int { return a.At.Compare(b.At) }
	last := map[int64]Verdict{}
	for _, verdict := range slices.SortedStableFunc(slices.Values(verdicts), byTime) {
		last[verdict.User.ID] = verdict
	}
	delete(last, 0) // A deleted account has no id.
	for _, id := range slices.Sorted(maps.Keys(last)) {
		if verdict := last[id]; verdict.Approves {
			approvals = append(approvals, verdict.Approval)
		} else if verdict.Objects {
			objectors = append(objectors, verdict.User)
		}
	}
	return approvals, objectors
}

// ForCurrentTarget clears OfHead in the approvals that came before the last change of the target branch, since they
// were given for another diff. It calls retargeted only if that matters. Within one second, the change counts as later.
func ForCurrentTarget(approvals []forge.Approval, retargeted func() (time.Time, error)) ([]forge.Approval, error) {
	if !slices.ContainsFunc(approvals, func(a forge.Approval) bool { return a.OfHead }) {
		return approvals, nil
	}
	at, err := retargeted()
	if err != nil {
		return nil, err
	}
	for i, approval := range approvals {
		approvals[i].OfHead = approval.OfHead && approval.At.After(at)
	}
	return approvals, nil
}

// Missing returns the elements of wanted that are not in had.
func Missing(wanted, had []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(had, name) })
}

// HookID returns id if it is not 0. Otherwise it returns the ID of the webhook for url, or 0 if there is none. So a
// webhook is not created twice after a lost response.
func HookID(ctx context.Context, admin forge.Admin, repo string, id int64, url string) (int64, error) {
	if id != 0 {
		return id, nil
	}
	hooks, err := admin.Webhooks(ctx, repo)
	for _, hook := range hooks {
		if hook.URL == url {
			return hook.ID, nil
		}
	}
	return 0, err
}

// OldestFirst sorts comments by ID, and drops duplicates from overlapping pages. Unlike a creation time, an ID cannot
// be chosen by a user.
func OldestFirst(comments []forge.Comment) []forge.Comment {
	slices.SortStableFunc(comments, func(a, b forge.Comment) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(comments, func(a, b forge.Comment) bool { return a.ID == b.ID })
}
