package web

import (
	"context"
	"net/url"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/web/overview"
)

const (
	pageSize = 50
	// fastRefresh is the seconds between updates of a page that shows work in progress.
	fastRefresh = 2
	// slowRefresh is the seconds between updates of a page on which work may begin.
	slowRefresh = 15
)

// tally is a count on the first page, and the section that it leads to.
type tally struct {
	Anchor, Label, Tone string
	Count               int
}

type overviewBody struct {
	overview.Status
	Verdict string
	Tallies []tally
}

func (v visit) overview() (page, error) {
	s, err := v.reader.Status(v.ctx)
	body := overviewBody{Status: s, Verdict: verdict(s), Tallies: []tally{
		{"damage", "Missing or tainted", bad, len(s.Missing) + len(s.Tainted)},
		{"failed", "Failed applies", bad, len(s.Failed)}, {"tickets", "Open tickets", bad, len(s.Tickets)},
		{"running", "Running", busy, len(s.Running)}, {"waiting", "Waiting", wary, len(s.Waiting)},
		{"held", "Held roots", wary, heldRoots(s)}, {"drift", "Drifted roots", wary, driftedRoots(s)},
	}}
	if v.reader.AccessError() != nil {
		body.Verdict = "This overview is incomplete"
	}
	p := page{Template: "overview", Title: body.Verdict, Section: "overview", Refresh: slowRefresh, Body: body}
	if len(s.Running)+len(s.Waiting) > 0 {
		p.Refresh = 2 * fastRefresh
	}
	return p, err
}

// listing is a page of a list, with the queries of the pages around it.
type listing[T any] struct {
	Items []T
	Repo  string
	// First and Next are empty where there is no such page.
	First, Next string
}

// list reads one page. filters are the parameters, beside repo, that the links to other pages keep.
func list[T any](
	v visit, read func(context.Context, overview.Query) (overview.Page[T], error), filters ...string,
) (listing[T], error) {
	q := overview.Query{Repo: strings.TrimSpace(v.gin.Query("repo")), Cursor: v.gin.Query("cursor"), Limit: pageSize}
	found, err := read(v.ctx, q)
	l := listing[T]{Items: found.Items, Repo: q.Repo}
	query := url.Values{}
	if q.Repo != "" {
		query.Set("repo", q.Repo)
	}
	for _, name := range filters {
		if value := v.gin.Query(name); value != "" {
			query.Set(name, value)
		}
	}
	if q.Cursor != "" {
		l.First = "?" + query.Encode()
	}
	if found.Next != "" {
		query.Set("cursor", found.Next)
		l.Next = "?" + query.Encode()
	}
	return l, err
}

func (v visit) key() string { return strings.TrimPrefix(v.gin.Param("key"), "/") }

func (v visit) runs() (page, error) {
	body, err := list(v, v.reader.Runs)
	return page{Template: "runs", Title: "Runs", Section: "runs", Body: body}, err
}

func (v visit) roots() (page, error) {
	body, err := list(v, v.reader.Roots)
	return page{Template: "roots", Title: "Roots", Section: "roots", Body: body}, err
}

func (v visit) audit() (page, error) {
	body, err := list(v, v.reader.LatestAudit)
	return page{Template: "audit", Title: "Audit log", Section: "audit", Body: body}, err
}

type rootBody struct {
	overview.Root
	History listing[overview.Run]
}

func (v visit) root() (page, error) {
	if v.key() == "" {
		return v.roots()
	}
	root, err := v.reader.Root(v.ctx, v.key())
	if err != nil {
		return page{}, err
	}
	history, err := list(v, func(ctx context.Context, q overview.Query) (overview.Page[overview.Run], error) {
		return v.reader.RunsOn(ctx, root.Key, q)
	})
	title := root.Path + " in " + root.Repo.Path
	return page{Template: "root", Title: title, Section: "roots", Body: rootBody{root, history}}, err
}

func (v visit) request() (page, error) {
	request, err := v.reader.Request(v.ctx, v.key())
	p := page{Template: "request", Title: request.Name, Refresh: slowRefresh, Body: request}
	if request.Live {
		p.Refresh = fastRefresh
	}
	return p, err
}

func (v visit) run() (page, error) {
	if v.key() == "" {
		return v.runs()
	}
	run, err := v.reader.Run(v.ctx, v.key())
	if err != nil {
		return page{}, err
	}
	p := page{Template: "run", Title: runTitle(run.Run) + " · " + run.Request.Name, Section: "runs", Body: run}
	switch unopened := run.Incident != nil && run.Incident.Receipt == nil; {
	case run.Live() || unopened && run.Incident.Trouble == "":
		p.Refresh = fastRefresh
	case run.Phase == record.Unknown || unopened:
		p.Refresh = slowRefresh
	}
	return p, nil
}
