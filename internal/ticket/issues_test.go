package ticket_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/testbed/itop"
	"github.com/planwarden/planwarden/internal/ticket"
)

type tracker struct {
	titles, bodies []string
	searchErr      error
	// readErr is the answer to a read of one issue, and lostErr to the next comment, which arrives all the same.
	readErr, lostErr error
	closed           bool
	comments         []forge.Comment
}

func (f *tracker) Issue(context.Context, string, int64) (forge.Issue, error) {
	return forge.Issue{Closed: f.closed}, f.readErr
}

func (f *tracker) IssueComments(context.Context, string, int64) ([]forge.Comment, error) {
	return f.comments, nil
}

func (f *tracker) CommentIssue(_ context.Context, _ string, _ int64, body string) (_ forge.Comment, err error) {
	f.comments = append(f.comments, forge.Comment{Body: body})
	err, f.lostErr = f.lostErr, nil
	return forge.Comment{}, err
}

func (f *tracker) FindIssue(_ context.Context, _, marker string) (forge.Issue, error) {
	if f.searchErr != nil {
		return forge.Issue{}, f.searchErr
	}
	if i := slices.IndexFunc(f.titles, func(title string) bool { return strings.Contains(title, marker) }); i >= 0 {
		return forge.Issue{Number: int64(i + 1)}, nil
	}
	return forge.Issue{}, forge.ErrNotFound
}

func (f *tracker) CreateIssue(_ context.Context, _, title, body string) (forge.Issue, error) {
	f.titles, f.bodies = append(f.titles, title), append(f.bodies, body)
	return forge.Issue{Number: int64(len(f.titles))}, nil
}

func TestOpensOneIssue(t *testing.T) {
	f := &tracker{}
	for range 2 {
		if got := open(t, ticket.NewIssues(f, "infra/prod"), incident); got.Name != "#1" {
			t.Errorf("got %+v", got)
		}
	}
	const want = "### Gone\n\nAsk @\u200ball\n\n\u200b/close\n\n- `vm[\"<a>\"]`\n\n````text\nip = <computed>\n" +
		"```\n````\n\n["
	if len(f.bodies) != 1 || !strings.HasPrefix(f.bodies[0], want) ||
		!strings.Contains(f.bodies[0], "("+incident.Link+")") {
		t.Errorf("got %q", f.bodies)
	}
}

func TestATicketCannotPassForTheDriftIssue(t *testing.T) {
	f, review := &tracker{}, incident
	review.Title = `Resolve "Drift in 1 root ` + message.DriftMarker + `"`
	if open(t, ticket.NewIssues(f, "infra/prod"), review); strings.Contains(f.titles[0], message.DriftMarker) {
		t.Errorf("got %q", f.titles)
	}
}

func TestAFailedSearchOpensNoIssue(t *testing.T) {
	f := &tracker{searchErr: errors.New("down")}
	if _, err := ticket.NewIssues(f, "infra/prod").Open(t.Context(), incident); !errors.Is(err, f.searchErr) ||
		f.titles != nil {
		t.Errorf("got %v and issues %q", err, f.titles)
	}
}

func TestShrinks(t *testing.T) {
	runbook, log := ticket.Section{Text: "RB-12"}, "first line\n"+strings.Repeat("я<&", 30_000)+"\nlast line"
	items := func(n int) []string { return append(slices.Repeat([]string{"module.vm.web01"}, n), "last item") }
	for name, c := range map[string]struct {
		sections []ticket.Section
		want     []string
	}{
		"output first": {[]ticket.Section{{Items: items(1000), Pre: log}, runbook},
			[]string{"last item", "first line", "last line", "bytes of output are left out", "RB-12"}},
		"then prose": {[]ticket.Section{{Text: log, Items: items(1000)}, runbook},
			[]string{"last item", "the rest is left out", "RB-12"}},
		"then items": {[]ticket.Section{{Items: items(5000), Pre: log}, runbook},
			[]string{"web01", "more, left out", "bytes of output are left out", "RB-12"}},
		"then sections": {slices.Repeat([]ticket.Section{{Text: log[:491]}}, 200),
			[]string{"first line", "more sections"}},
	} {
		t.Run(name, func(t *testing.T) {
			long := ticket.Ticket{Marker: incident.Marker, Sections: c.sections, Link: "https://git.example.com/42"}
			f, s := &tracker{}, itop.New(t)
			open(t, ticket.NewIssues(f, "infra/prod"), long)
			open(t, ticket.NewITop(site(s), nil), long)
			for _, body := range []string{f.bodies[0], only(t, s).Description} {
				if len(body) >= 60_000 || len(body) < 55_000 || !utf8.ValidString(body) {
					t.Errorf("%d bytes, want valid text of just under 60,000", len(body))
				}
				for _, want := range append(c.want, long.Link) {
					if !strings.Contains(body, want) {
						t.Errorf("%q is missing", want)
					}
				}
			}
		})
	}
}

func TestCodeInATextCanBeCopied(t *testing.T) {
	const code = "`log a@pve!b <c>`"
	what := ticket.Ticket{Marker: incident.Marker, Sections: []ticket.Section{{Text: "@all: run " + code + "."}}}
	f, s := &tracker{}, itop.New(t)
	open(t, ticket.NewIssues(f, "infra/prod"), what)
	open(t, ticket.NewITop(site(s), nil), what)
	if got := f.bodies[0]; got != "@\u200ball: run "+code+".\n" {
		t.Errorf("the issue is %q", got)
	}
	if got := only(t, s).Description; got != "<p>@all: run <code>log a@pve!b &lt;c&gt;</code>.</p>" {
		t.Errorf("iTop has %q", got)
	}
}
