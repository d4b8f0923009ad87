package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/browser"
	"github.com/planwarden/planwarden/internal/testbed/gitea"
)

const hostileText = "<img src=x onerror=window.ran=1></pre><script>window.ran=1</script>"

// tab is a browser's page.
type tab struct {
	t    *testing.T
	page *rod.Page
}

func newTab(t *testing.T, b *rod.Browser) tab {
	page, err := b.Page(proto.TargetCreateTarget{})
	must(t, err)
	// Gitea's forms work without its scripts and styles, which take seconds to load. It would say so in a dialog.
	must(t, proto.NetworkEnable{}.Call(page))
	must(t, proto.NetworkSetBlockedURLs{Urls: []string{"*/assets/*"}}.Call(page))
	_, err = page.EvalOnNewDocument("window.alert = () => {}")
	must(t, err)
	tab := tab{t, page}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the browser shows:\n%s", tab.eval("location.href + '\\n' + document.body.innerText"))
		}
	})
	return tab
}

// eval returns an expression's value as text, or the error of a page that is being left.
func (b tab) eval(expression string) string {
	result, err := b.page.Timeout(deadline).Eval("async () => String(await (" + expression + "))")
	if err != nil {
		return err.Error()
	}
	return result.Value.Str()
}

func (b tab) visit(address string) {
	b.t.Helper()
	must(b.t, b.page.Timeout(deadline).Navigate(address))
}

// shows waits until the page has loaded and an element holds all the words, and returns its text.
func (b tab) shows(selector string, words ...string) (text string) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf("%s to show %q", selector, words), func() bool {
		text = b.eval(fmt.Sprintf(
			`document.readyState == "complete" && "found: " + document.querySelector(%q).innerText`, selector))
		return strings.HasPrefix(text, "found: ") && holds(text, words...)
	})
	return text
}

// press moves the focus to an element, and types text there and then Enter.
func (b tab) press(selector, text string) {
	b.t.Helper()
	b.shows(selector)
	b.eval(fmt.Sprintf("document.querySelector(%q).focus()", selector))
	if text != "" {
		must(b.t, b.page.InsertText(text))
	}
	must(b.t, b.page.Keyboard.Type(input.Enter))
}

// signIn goes from our sign-in page through Gitea's.
func (b tab) signIn(server *gitea.Server, user string) {
	b.t.Helper()
	b.press(".door a.primary", "")
	b.shows("#user_name")
	b.eval(fmt.Sprintf(`document.querySelector("#user_name").value = %q`, user))
	b.press("#password", server.Password())
	b.press("#authorize-app", "")
	b.shows(".account", user)
}

// wantInert fails if hostileText became more than text, or the page needs anything from elsewhere.
func (b tab) wantInert() {
	b.t.Helper()
	const check = `[window.ran, document.querySelector("main :is(img, script)"),
		performance.getEntriesByType("resource").find(r => !r.name.startsWith(location.origin))?.name].join("")`
	if found := b.eval(check); found != "" {
		b.t.Errorf("%s has %s", b.eval("location.href"), found)
	}
}

func TestPeopleFollowAnApplyInABrowser(t *testing.T) {
	t.Parallel()
	b := newTab(t, browser.Start(t))
	w := quietWorld(t, setup{
		forge: onGitea, roots: []string{"web"}, approvals: 1, embedded: true, noITop: true,
		repo: "env: {DB_PASSWORD: CANARY-db-password}",
	})
	server, repo, site := w.forge.(*gitea.Server), w.repo.(*gitea.Repo), w.service.url("/tools/planwarden")
	id, secret := server.NewOAuthApp(t, site+"/login/gitea/callback")
	oauth := fmt.Sprintf("oauth: {client_id: %s, client_secret: %s}, webhook_secret:", id, secret)
	w.service.configure(strings.Replace(w.config(), "webhook_secret:", oauth, 1) + "public_url: " + site + "\n")
	w.service.start()
	repo.Exclude(testbed.Outsider)

	w.deploy(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	first, second := newLatch(t), newLatch(t)
	r := &request{world: w, branch: "replace"}
	head := r.push(testbed.Files{"web/main.tf": vm("web01", "1", "b",
		"echo 'cloning "+hostileText+"' $DB_PASSWORD; "+first.script(),
		"seq 100; echo booting $((6*7)); "+second.script(), "exit 1")})
	r.number = repo.Open(testbed.Author, r.branch, "main", "Rebuild "+hostileText)
	command := r.confirm()

	requestPage := repo.StatusLink(head, "planwarden/plan")
	b.visit(requestPage)
	b.signIn(server, testbed.Reader)
	b.shows("main", "1 resource will be destroyed and created again", "Rebuild "+hostileText, command)
	b.wantInert()

	r.approve(testbed.Reviewer)
	r.say(testbed.Operator, command)
	first.reached()
	b.press("#runs a.lead", "")
	wantNone(t, b.shows(".log", "cloning "+hostileText), "CANARY", "booting 42")
	runPage := b.eval("location.href")
	b.press("#review-0 > summary", "")
	first.open()
	b.shows(".log", "booting 42")
	const kept = `[document.querySelector("#review-0").open, document.activeElement.parentNode.id, ` +
		`document.querySelector(".log").scrollTop > 0]`
	if got := b.eval(kept); got != "false,review-0,true" {
		t.Errorf("after an update the fold, the focus and the log's end are %s", got)
	}
	second.open()
	b.shows("main", "The apply failed after a destructive step began", "the old one is gone", "Ticket #",
		testbed.Operator, testbed.Reviewer)
	b.wantInert()
	r.status("apply", "failure")
	if link := repo.StatusLink(head, "planwarden/apply"); link != runPage {
		t.Errorf("the status leads to %s, want %s", link, runPage)
	}

	b.press("#step-0 h2 a", "")
	b.shows("main", "History", "Held by", "1 added", "approved by "+testbed.Reviewer)
	rootPage := b.eval("location.href")
	b.press(".brand", "")
	b.shows("main", "terraform_data.web01 is missing", "Failed applies", "Open tickets", "Rebuild "+hostileText)
	b.wantInert()
	b.press("#failed a.lead", "")
	b.press("#ticket a", "")
	b.shows(".issue-title", "terraform_data.web01")

	b.visit(site)
	b.press(".account button", "")
	b.shows("h1", "Sign in")
	must(t, proto.NetworkClearBrowserCookies{}.Call(b.page))
	b.signIn(server, testbed.Outsider)
	b.shows("h1", "Nothing needs attention")
	hidden := []string{requestPage, runPage, rootPage, strings.Replace(runPage, "/runs/", "/api/v1/runs/", 1)}
	for _, address := range hidden {
		wantAll(t, b.eval(fmt.Sprintf("fetch(%q).then(r => r.status)", address)), "404")
	}
	for _, path := range []string{"", "runs", "roots", "audit", "api/v1/status", "api/v1/runs", "api/v1/locks",
		"api/v1/roots", "api/v1/audit?format=csv"} {
		answer := b.eval(fmt.Sprintf("fetch(%q).then(async r => 'status ' + r.status + await r.text())", site+"/"+path))
		wantAll(t, answer, "status 200")
		wantNone(t, answer, repo.Path(), "Rebuild", testbed.Operator)
	}
	for _, path := range []string{"/metrics", "/healthz"} {
		if status, body := w.service.call(http.MethodGet, path, nil, nil); status != http.StatusOK ||
			strings.Contains(body, repo.Path()) {
			t.Errorf("%s answers %d: %s", path, status, body)
		}
	}
	wantNone(t, w.service.log(), secret, "CANARY")
}
