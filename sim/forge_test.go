package sim

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/retry"
)

var (
	robot    = forge.User{ID: 1, Login: "planwarden", Bot: true}
	author   = forge.User{ID: 2, Login: "author"}
	reviewer = forge.User{ID: 3, Login: "reviewer"}
	operator = forge.User{ID: 4, Login: "operator"}
	stranger = forge.User{ID: 5, Login: "stranger"}

	errNotFound = retry.Final(forge.ErrNotFound)
	dialect     = forge.Dialect{Noun: "merge request", Sigil: "#", CommentLimit: 60_000}
	// planToken is how a summary names a plan: the fake engine has its root and digest in its name.
	planToken = regexp.MustCompile(`engine(db|net|web)x([0-9a-f]+)`)
)

// site is the forge, with one repository.
type site struct {
	w   *world
	tip string
	// commits are the commits of the default branch, and patches are the commits of requests.
	commits  map[string]code
	patches  map[string]patch
	requests []*request
	// statuses are by commit and name.
	statuses map[string]map[string]forge.Status
	lastID   int64
}

// condition is something that stops an apply for as long as it lasts.
type condition struct{ since time.Time }

func (c *condition) set(on bool) {
	if !on {
		c.since = time.Time{}
	} else if c.since.IsZero() {
		c.since = time.Now()
	}
}

func (c condition) on() bool { return !c.since.IsZero() }

// onSince reports whether it has lasted all the while since a time.
func (c condition) onSince(at time.Time) bool { return c.on() && !c.since.After(at) }

// request is a merge request, and what really happened to it.
type request struct {
	forge.Request
	deleted   bool
	comments  []*comment
	approvals []*approval
	// closed is also on once the request is deleted.
	closed, draft, objected condition
	// shown has the digest of each root's last plan in the summary, and firstShown has the digest of its first plan.
	shown, firstShown map[string]string
	// atMerge is the /apply that a merge implies, and undo is the patch that reverts the merge.
	atMerge *comment
	undo    patch
	pushed  time.Time
	// letGo is when the request was last closed or released. It must have no hold from before then.
	letGo time.Time
	// vouched is when someone last wrote a command which says that the request's states are saved.
	vouched time.Time
}

type comment struct {
	forge.Comment
	written time.Time
	// shown is what the comment's author could read in the summary.
	shown map[string]string
	// tied is what the summary showed later, but at the same time on the forge's clock as the comment.
	tied    map[string]string
	reacted bool
}

type approval struct {
	forge.Approval
	head string
	// shown and tied are as for a comment.
	shown, tied map[string]string
	// ended is when the approval was withdrawn, or a push outdated it.
	ended time.Time
}

func newSite(w *world) *site {
	return &site{
		w: w, tip: "main0", commits: map[string]code{"main0": w.cluster.snapshot()},
		patches: map[string]patch{}, statuses: map[string]map[string]forge.Status{},
	}
}

func (s *site) now() time.Time {
	if s.w.wholeSeconds {
		return time.Now().Truncate(time.Second)
	}
	return time.Now()
}

func (s *site) id() int64 {
	s.lastID++
	return s.lastID
}

// codeOf returns the code of a source.
func (s *site) codeOf(source record.Source) code {
	return s.commits[source.Tip].with(s.patches[source.Head])
}

// changed records a change to a request, and sends a webhook.
func (s *site) changed(r *request) {
	r.Updated = s.now()
	s.w.deliveries = append(s.w.deliveries, forge.Hint{Repo: repoPath, RepoID: 1, Number: r.Number})
}

func (s *site) open(by forge.User, branch string, p patch) *request {
	number := int64(len(s.requests) + 1)
	r := &request{shown: map[string]string{}, firstShown: map[string]string{}, Request: forge.Request{
		Repo: repoPath, RepoID: 1, Number: number, URL: fmt.Sprint("https://forge.example/", number), Author: by,
		State: forge.Open, Source: branch, Target: "main", DefaultBranch: "main", Base: s.tip,
	}}
	s.requests = append(s.requests, r)
	for range s.w.chatter {
		s.addComment(r, stranger, "A remark.")
	}
	s.push(r, p)
	return r
}

func (s *site) push(r *request, p patch) {
	merged := patch{}
	maps.Copy(merged, s.patches[r.Head])
	maps.Copy(merged, p)
	r.Head = fmt.Sprint("head", s.id())
	r.pushed = time.Now()
	s.patches[r.Head] = merged
	for _, a := range r.approvals {
		a.end()
	}
	s.changed(r)
}

func (a *approval) end() {
	if a.ended.IsZero() {
		a.ended = time.Now()
	}
}

func (s *site) merge(r *request, by forge.User) {
	s.w.happened["a request is merged"] = true
	before := s.commits[s.tip]
	r.undo = patch{}
	for at := range s.patches[r.Head] {
		r.undo[at] = before[at.root][at.slot]
	}
	r.Base = s.tip
	s.tip = fmt.Sprint("main", s.id())
	s.commits[s.tip] = before.with(s.patches[r.Head])
	r.State = forge.Merged
	r.MergedAt = s.now()
	r.MergedBy = by
	r.draft.set(false)
	r.atMerge = &comment{
		Comment: forge.Comment{Author: by, Body: "/apply", Created: s.now()}, written: time.Now(),
		shown: maps.Clone(r.shown),
	}
	s.changed(r)
	s.w.deliveries = append(s.w.deliveries, forge.Hint{Repo: repoPath, RepoID: 1, Branch: "main"})
}

func (s *site) addComment(r *request, by forge.User, body string) *comment {
	id := s.id()
	c := &comment{written: time.Now(), shown: maps.Clone(r.shown), Comment: forge.Comment{
		ID: id, Author: by, Body: body, URL: fmt.Sprint(r.URL, "#", id), Created: s.now(), Updated: s.now(),
	}}
	r.comments = append(r.comments, c)
	return c
}

// ours returns planwarden's comments with a name. There must never be more than one.
func (r *request) ours(name string) (found []*comment) {
	for _, c := range r.comments {
		if c.Author == robot && c.Marked(forge.Marker(name)) {
			found = append(found, c)
		}
	}
	return found
}

// text returns the text of planwarden's comment with a name, or "".
func (r *request) text(name string) string {
	if found := r.ours(name); len(found) > 0 {
		return found[0].Body
	}
	return ""
}

// command returns the comment with a run's ID.
func (r *request) command(id int64) *comment {
	if i := slices.IndexFunc(r.comments, func(c *comment) bool { return c.ID == id }); i >= 0 {
		return r.comments[i]
	}
	return r.atMerge
}

// wrote notes a comment that planwarden has written.
func (s *site) wrote(r *request, c *comment) {
	heading, _, _ := strings.Cut(c.Body, "\n")
	s.w.note("    #%d, comment %d: %s", r.Number, c.ID, strings.TrimLeft(heading, "# "))
	r.Updated = s.now()
	if s.w.chance(0.1) {
		s.w.deliveries = append(s.w.deliveries, forge.Hint{Repo: repoPath, RepoID: 1, Number: r.Number, Marked: c.Body})
	}
	if !c.Marked(forge.Marker(record.SummaryEffect)) {
		return
	}
	for _, token := range planToken.FindAllStringSubmatch(c.Body, -1) {
		root, digest := token[1], token[2]
		r.shown[root] = digest
		if r.firstShown[root] == "" {
			r.firstShown[root] = digest
		}
	}
	for _, earlier := range append(slices.Clip(r.comments), r.atMerge) {
		if earlier != nil && earlier.Created.Equal(s.now()) {
			earlier.tied = maps.Clone(r.shown)
		}
	}
	for _, earlier := range r.approvals {
		if earlier.At.Equal(s.now()) {
			earlier.tied = maps.Clone(r.shown)
		}
	}
}

// forgeClient is a process's client of the forge. The methods that the workers never call are left nil.
type forgeClient struct {
	forge.Forge
	*process
}

func (forgeClient) Dialect() forge.Dialect { return dialect }

func (forgeClient) PollPause(string) time.Duration { return 0 }

func (forgeClient) Self(context.Context) (forge.User, error) { return robot, nil }

// ask is a call about the repository.
func ask[T any](ctx context.Context, p *process, what string, answer func() (T, error)) (found T, err error) {
	err = p.call(ctx, what, func() (err error) {
		found, err = answer()
		return err
	})
	if err != nil {
		return *new(T), err
	}
	return found, nil
}

// about is a call about a request.
func about[T any](ctx context.Context, f forgeClient, what string, number int64, answer func(
	*request,
) (T, error)) (T, error) {
	return ask(ctx, f.process, what, func() (none T, err error) {
		if r := f.forge.requests[number-1]; !r.deleted {
			return answer(r)
		}
		return none, errNotFound
	})
}

func (f forgeClient) Repos(ctx context.Context) ([]forge.Repo, error) {
	return ask(ctx, f.process, "Repos",
		func() ([]forge.Repo, error) { return []forge.Repo{{ID: 1, Path: repoPath}}, nil })
}

func (f forgeClient) RepoByID(ctx context.Context, id int64) (forge.Repo, error) {
	return ask(ctx, f.process, "RepoByID",
		func() (forge.Repo, error) { return forge.Repo{ID: id, Path: repoPath}, nil })
}

func (f forgeClient) Tip(ctx context.Context, _, _ string) (string, error) {
	return ask(ctx, f.process, "Tip", func() (string, error) { return f.forge.tip, nil })
}

func (f forgeClient) list(ctx context.Context, what string, keep func(*request) bool) ([]forge.Request, error) {
	return ask(ctx, f.process, what, func() (list []forge.Request, err error) {
		for _, r := range f.forge.requests {
			if !r.deleted && keep(r) {
				list = append(list, r.facts())
			}
		}
		return list, nil
	})
}

func (r *request) facts() forge.Request {
	facts := r.Request
	facts.Draft = r.draft.on()
	return facts
}

func (f forgeClient) Recent(ctx context.Context, _ string, since time.Time) ([]forge.Request, error) {
	return f.list(ctx, "Recent", func(r *request) bool { return !r.Updated.Before(since) })
}

func (f forgeClient) OpenRequests(ctx context.Context, _ string) ([]forge.Request, error) {
	return f.list(ctx, "OpenRequests", func(r *request) bool { return r.State == forge.Open })
}

func (f forgeClient) Request(ctx context.Context, _ string, number int64) (forge.Request, error) {
	return about(ctx, f, "Request", number, func(r *request) (forge.Request, error) {
		facts := r.facts()
		facts.CommentCount = len(r.comments)
		return facts, nil
	})
}

func (f forgeClient) Comments(ctx context.Context, of forge.Request) ([]forge.Comment, error) {
	return about(ctx, f, "Comments", of.Number, func(r *request) (list []forge.Comment, err error) {
		for _, c := range r.comments {
			list = append(list, c.Comment)
		}
		return list, nil
	})
}

func (f forgeClient) CommentsSince(ctx context.Context, of forge.Request, since time.Time) ([]forge.Comment, error) {
	return about(ctx, f, "CommentsSince", of.Number, func(r *request) (list []forge.Comment, err error) {
		f.forge.w.happened["only the changed comments are listed"] = true
		for _, c := range r.comments {
			if !c.Updated.Before(since) {
				list = append(list, c.Comment)
			}
		}
		return list, nil
	})
}

func (f forgeClient) CanWrite(ctx context.Context, _ string, user forge.User) (bool, error) {
	return ask(ctx, f.process, "CanWrite", func() (bool, error) { return user != stranger, nil })
}

func (f forgeClient) Approvals(ctx context.Context, of forge.Request) ([]forge.Approval, error) {
	return about(ctx, f, "Approvals", of.Number, func(r *request) (list []forge.Approval, err error) {
		for _, a := range r.approvals {
			if a.ended.IsZero() || a.head != r.Head {
				list = slices.DeleteFunc(list, func(earlier forge.Approval) bool { return earlier.User == a.User })
				list = append(list,
					forge.Approval{ID: a.ID, User: a.User, At: a.At, OfHead: a.head == of.Head && a.ended.IsZero()})
			}
		}
		return list, nil
	})
}

func (f forgeClient) Objectors(ctx context.Context, of forge.Request) ([]forge.User, error) {
	return about(ctx, f, "Objectors", of.Number, func(r *request) ([]forge.User, error) {
		if r.objected.on() {
			return []forge.User{reviewer}, nil
		}
		return nil, nil
	})
}

func (forgeClient) Pusher(context.Context, forge.Request) (forge.User, error) { return author, nil }

func (f forgeClient) CreateComment(ctx context.Context, on forge.Request, body string) (forge.Comment, error) {
	return about(ctx, f, "CreateComment", on.Number, func(r *request) (forge.Comment, error) {
		c := f.forge.addComment(r, robot, body)
		f.forge.wrote(r, c)
		return c.Comment, nil
	})
}

func (f forgeClient) EditComment(ctx context.Context, on forge.Request, id int64, body string) (forge.Comment, error) {
	return about(ctx, f, "EditComment", on.Number, func(r *request) (forge.Comment, error) {
		c := r.command(id)
		if c == nil || c.ID != id {
			return forge.Comment{}, errNotFound
		}
		c.Body = body
		c.Updated = f.forge.now()
		f.forge.wrote(r, c)
		return c.Comment, nil
	})
}

func (f forgeClient) React(ctx context.Context, on forge.Request, id int64) error {
	_, err := about(ctx, f, "React", on.Number, func(r *request) (bool, error) {
		r.command(id).reacted = true
		return true, nil
	})
	return err
}

func (f forgeClient) SetStatus(ctx context.Context, on forge.Request, status forge.Status) (int64, error) {
	return ask(ctx, f.process, "SetStatus", func() (int64, error) {
		f.note("    #%d, %s: %s is %s: %s", on.Number, on.Head, status.Name, status.State, status.Description)
		if f.forge.statuses[on.Head] == nil {
			f.forge.statuses[on.Head] = map[string]forge.Status{}
		}
		f.forge.statuses[on.Head][status.Name] = status
		f.checkStatus(f.forge.requests[on.Number-1], status, turnOf(ctx).began)
		return 0, nil
	})
}

func (f forgeClient) Merge(ctx context.Context, facts forge.Request) error {
	_, err := about(ctx, f, "Merge", facts.Number, func(r *request) (bool, error) {
		// A real forge would refuse permanently, so it is correct that planwarden then gives up.
		if r.State == forge.Open && r.Head == facts.Head {
			f.note("    planwarden merges #%d", r.Number)
			f.forge.merge(r, robot)
		}
		return true, nil
	})
	return err
}

func (f forgeClient) CreateRequest(ctx context.Context, _ string, proposal forge.Proposal) (forge.Request, error) {
	return ask(ctx, f.process, "CreateRequest", func() (forge.Request, error) {
		if slices.ContainsFunc(f.forge.requests,
			func(r *request) bool { return r.Source == proposal.Source && !r.deleted }) {
			f.violate("a second revert is opened from %s", proposal.Source)
		}
		reverted := slices.IndexFunc(f.forge.requests,
			func(r *request) bool { return record.RevertBranch(r.Number) == proposal.Source })
		return f.forge.open(robot, proposal.Source, f.forge.requests[reverted].undo).Request, nil
	})
}
