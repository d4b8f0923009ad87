package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

const dashboardToken = "CANARY-dashboard-token"

// dashboardWorld has a running service with an admin token.
func dashboardWorld(t *testing.T) *world {
	w := quietWorld(t, setup{roots: []string{"web"}, embedded: true})
	w.service.configure(w.config() + "admin_token: " + dashboardToken + "\n")
	w.service.start()
	return w
}

// firstPage waits until the dashboard's first page has some words.
func (w *world) firstPage(words ...string) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("the first page to show %q", words), func() bool {
		_, page := w.service.call(http.MethodGet, "/", http.Header{"Authorization": {"Bearer " + dashboardToken}}, nil)
		return holds(page, words...)
	})
}

func TestTheFirstPageShowsWhatIsMissingOrTaintedNow(t *testing.T) {
	t.Parallel()
	w := dashboardWorld(t)
	tainted := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", "exit 1")})
	tainted.planned()
	tainted.outcome(tainted.say(testbed.Operator, "/apply"), "The apply failed")
	w.firstPage("<h1>terraform_data.web01 is tainted</h1>")
	tainted.outcome(tainted.say(testbed.Operator, "/untaint terraform_data.web01 --root web"), "is no longer tainted")
	tainted.status("apply", "success")
	tainted.merge()
	w.firstPage("<h1>Nothing needs attention</h1>")

	lost := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "b", "exit 1")})
	lost.outcome(lost.say(testbed.Operator, lost.confirm()), "The apply failed")
	head := lost.push(testbed.Files{"web/README.md": "anything"})
	lost.planned(head[:7], "is tainted in the state")
	w.repo.Close(testbed.Author, lost.number)
	w.firstPage("<h1>terraform_data.web01 is missing</h1>", "<b>0</b> Held roots")
	lost.outcome(lost.say(testbed.Operator, "/dismiss terraform_data.web01 --root web --reason unused"),
		"accepted the loss")
	// Its half-made replacement is still there.
	w.firstPage("<h1>terraform_data.web01 is tainted</h1>")
}

func TestASignedOutCookieStaysInvalidAfterARestart(t *testing.T) {
	t.Parallel()
	w := dashboardWorld(t)
	signIn := func() http.Header {
		client := http.Client{
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		answer, err := client.PostForm(w.service.url("/login"), url.Values{"token": {dashboardToken}})
		must(t, err)
		must(t, answer.Body.Close())
		cookie, _, _ := strings.Cut(answer.Header.Get("Set-Cookie"), ";")
		return http.Header{"Cookie": {cookie}}
	}
	left, stays := signIn(), signIn()
	w.service.call(http.MethodPost, "/logout", left, nil)
	w.service.stop()
	w.service.start()
	for want, cookie := range map[int]http.Header{http.StatusUnauthorized: left, http.StatusOK: stays} {
		if status, _ := w.service.call(http.MethodGet, "/", cookie, nil); status != want {
			t.Errorf("the first page answers %d, want %d", status, want)
		}
	}
}
