package web_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed/oauth"
	"github.com/planwarden/planwarden/internal/testbed/sample"
)

var (
	apiLists = []string{"/api/v1/runs", "/api/v1/locks", "/api/v1/roots", "/api/v1/freeze", "/api/v1/audit",
		"/api/v1/guests"}
	otherLists = []string{
		"/", "/runs", "/roots", "/guests", "/audit", "/api/v1/status",
		"/api/v1/audit?format=csv", "/api/v1/audit?format=jsonl", "/api/v1/guests?format=csv",
	}
	secretPaths = []string{
		"/runs/" + sample.SecretRun, "/requests/" + sample.SecretRequest, "/roots/" + sample.SecretRoot,
		"/api/v1/runs/" + sample.SecretRun, "/api/v1/runs?root=" + sample.SecretRoot, "/api/v1/runs?repo=acme",
	}
)

func TestAnOutsiderCannotTellAFullStoreFromAnEmptyOne(t *testing.T) {
	t.Parallel()
	full, empty := sample.New(t, sample.Setup{}).User(), sample.New(t, sample.Setup{Empty: true}).User()
	for _, path := range slices.Concat(apiLists, otherLists, secretPaths) {
		if got, want := full.Get(path), empty.Get(path); got.Status != want.Status || got.Body != want.Body ||
			got.Status >= 500 {
			t.Errorf("%s answers %d, and with an empty store %d:\n%s", path, got.Status, want.Status, got.Body)
		}
	}
}

func TestAUserSeesNothingOfARepositoryThatSharesLocksWithTheirs(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	user, admin := site.User(sample.Prod, sample.Lab), site.Admin()
	pages := crawl(t, site, user)
	for _, path := range slices.Concat(apiLists, otherLists, secretPaths,
		[]string{"/api/v1/runs/" + sample.WaitingRun, "/api/v1/runs/" + sample.RefusedRun}) {
		// The admin's answer proves that there is something to hide.
		wantAll(t, path+admin.Get(path).Body, sample.Secret)
		pages[path] = user.Get(path)
	}
	for path, a := range pages {
		if strings.Contains(a.Body, sample.Secret) {
			wantNone(t, path+"\n"+a.Body, sample.Secret)
		}
	}
	wantAll(t, text(pages["/"]), "web01 (VM 1201 on pve01) is missing", "1 Failed applies", "1 Open tickets",
		"1 Running", "2 Held roots", "1 Drifted roots", "infra/lab are frozen")
	wantAll(t, pages["/api/v1/status"].Body, "it is held by another merge request", "it is held by infra/lab!12")
	wantAll(t, text(pages["/requests/"+sample.PlannedRequest]), "held by another merge request",
		"claimed by an open merge request in another repository")

	for _, list := range apiLists {
		for page := (struct {
			Items []json.RawMessage
			Next  string
		}{}); ; {
			body := user.Get(list + "?limit=1&cursor=" + page.Next).Body
			if page.Next = ""; json.Unmarshal([]byte(body), &page) != nil || len(page.Items) != 1 {
				t.Fatalf("a page of %s tells of an item that is not there: %s", list, body)
			}
			key, _ := base64.RawURLEncoding.DecodeString(page.Next)
			if wantNone(t, string(key), sample.Secret); page.Next == "" {
				break
			}
		}
	}
}

func TestANewRepositoryAtAnOldPathInheritsNothing(t *testing.T) {
	t.Parallel()
	site, heir := sample.New(t, sample.Setup{}), forge.Repo{ID: 9, Path: sample.Payroll.Path}
	site.Update(func(tx *record.Tx) {
		ref := tx.Identify("gitlab", heir, time.Now()).With(7)
		tx.Request(ref).Reads = 1
		addRun(tx, ref, 70, "fresh")
	})
	user := site.User(heir)
	pages := crawl(t, site, user)
	for _, path := range slices.Concat(apiLists, otherLists, secretPaths) {
		pages[path] = user.Get(path)
	}
	for _, a := range pages {
		wantNone(t, a.Body, "payroll-", "payroll database", "I-payroll")
	}
	wantAll(t, text(pages["/runs"]), "acme/payroll!7", "fresh")
	wantNone(t, text(site.User(sample.Payroll).Get("/runs")), "fresh")
}

func TestNobodySeesAnythingWithoutSigningIn(t *testing.T) {
	t.Parallel()
	for want, site := range map[string]*sample.Site{
		"Sign in with GitLab": sample.New(t, sample.Setup{}),
		"Set up access":       sample.New(t, sample.Setup{Closed: true}),
	} {
		for _, route := range site.Router.Routes() {
			path := strings.NewReplacer("*key", "key", "*id", sample.FailedRun, ":forge", "gitlab").Replace(route.Path)
			if strings.HasPrefix(path, "/static/") || path == "/api/v1/openapi.json" || path == "/login/gitlab" ||
				route.Method == http.MethodHead {
				continue
			}
			a := site.Stranger().Do(route.Method, path, "token="+sample.HostToken)
			wantNone(t, a.Body, "infra/", sample.Secret)
			if !strings.HasPrefix(path, "/api/") {
				wantAll(t, a.Body, want)
			} else if a.Status != http.StatusUnauthorized {
				t.Errorf("%s %s answers %d", route.Method, path, a.Status)
			}
		}
	}
}

func TestTheHostsTokenOpensOnlyTheAPI(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{Closed: true})
	wantAll(t, site.Script(sample.HostToken).Get("/api/v1/runs").Body, sample.FailedRun)
	wantAll(t, site.Script(sample.HostToken).Get("/").Body, "Set up access")
	proxied := site.Script(sample.HostToken)
	proxied.Header.Set("X-Forwarded-For", "192.0.2.7")
	if a := proxied.Get("/api/v1/runs"); a.Status != http.StatusUnauthorized {
		t.Errorf("from another host it gets %d", a.Status)
	}
	if a := site.Script("").Get("/api/v1/runs"); a.Status != http.StatusUnauthorized {
		t.Errorf("an empty token gets %d", a.Status)
	}
}

func TestAScriptReadsThePagesWithTheAdminTokenAndGets401Without(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	behindProxy := site.Admin()
	behindProxy.Header.Set("Authorization", "Basic cHJveHk6cHJveHk=")
	for i, path := range slices.Concat(apiLists, otherLists, secretPaths) {
		if i == 20 {
			// A replica answers further wrong tokens with 429.
			site = sample.New(t, sample.Setup{ReplicaOf: site})
		}
		for _, v := range []*sample.Visitor{site.Script(sample.AdminToken), behindProxy} {
			if a := v.Get(path); a.Status != http.StatusOK || !strings.Contains(a.Body, sample.Secret) {
				t.Errorf("with %s, %s answers %d", v.Header, path, a.Status)
			}
		}
		for _, v := range []*sample.Visitor{site.Stranger(), site.Script("wrong")} {
			if a := v.Get(path); a.Status != http.StatusUnauthorized || a.Header.Get("WWW-Authenticate") == "" {
				t.Errorf("with %s, %s answers %d", v.Header, path, a.Status)
			}
		}
	}
}

func TestWithoutTheStoreNothingPassesForEmpty(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	user := site.User(sample.Payroll)
	if err := site.Store.Close(); err != nil {
		t.Fatal(err)
	}
	for _, path := range slices.Concat(apiLists, otherLists, secretPaths) {
		if a := user.Get(path); a.Status < 500 || !strings.Contains(a.Body, "store could not be read") {
			t.Errorf("%s answers %d: %s", path, a.Status, a.Body)
		}
	}
	wantAll(t, user.Get("/").Body, `data-refresh="15"`)
}

func TestASignInLeadsBackToOurOwnPagesOnly(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{Path: "/pw"})
	site.Forge.SignIn(oauth.User{Login: "oncall", Reads: []int64{sample.Prod.ID}})
	for next, want := range map[string]string{
		"/guests?status=missing":    "/pw/guests?status=missing",
		"/runs/" + sample.FailedRun: "/pw/runs/" + sample.FailedRun,
		"/runs?repo=infra%2Fprod":   "/pw/runs?repo=infra%2Fprod",
		"":                          "/pw/", "https://elsewhere.invalid/": "/pw/", "//elsewhere.invalid": "/pw/",
		`/\elsewhere.invalid`: "/pw/",
		"/runs/../../away":    "/pw/", "/runs/%2e%2E/%2e./away": "/pw/", `/runs/..\..\away`: "/pw/",
		"/runs/\r\nX: y": "/pw/", "/logout": "/pw/",
	} {
		query := url.Values{"next": {next}, "token": {sample.AdminToken}}.Encode()
		for _, a := range []sample.Answer{site.Stranger().Get("/login/gitlab?" + query),
			site.Stranger().Do(http.MethodPost, "/login", query)} {
			if got := a.Request.URL.RequestURI(); got != want || a.Status != http.StatusOK {
				t.Errorf("next=%q ends at %s with %d, want %s", next, got, a.Status, want)
			}
		}
	}
	wantAll(t, site.Stranger().Get("/runs/"+sample.FailedRun).Body, `name="next" value="/runs/`+sample.FailedRun)
}

func TestSigningInAndOut(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	wantAll(t, site.Stranger().Do(http.MethodPost, "/login", "token=wrong").Body, "That is not the admin token")
	wantAll(t, site.Stranger().Get("/login/gitlab/callback?code=a&state=b").Body, "began in another browser")
	site.Forge.SignIn(oauth.User{Declines: true})
	wantAll(t, site.Stranger().Get("/login/gitlab").Body, "did not grant access")

	admin := site.Admin()
	admin.Header.Set("Sec-Fetch-Site", "cross-site")
	wantAll(t, admin.Do(http.MethodPost, "/logout", "").Body, "This form came from another site")
	wantAll(t, admin.Get("/").Body, "resources are missing")
	admin.Header.Del("Sec-Fetch-Site")
	admin.Do(http.MethodPost, "/logout", "")
	wantAll(t, admin.Get("/").Body, "Sign in with the token")
}

func TestWhatTheForgeDoesNotAnswerIsLeftOutAndSaidToBe(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	site.Forge.Fail(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	user := site.User(sample.Prod)
	first := user.Get("/").Body
	wantAll(t, first, "This overview is incomplete", "The Git host did not say")
	wantNone(t, first, "infra/")
	if a := user.Get("/api/v1/runs"); a.Status != http.StatusBadGateway {
		t.Errorf("a list answers %d: %s", a.Status, a.Body)
	}
	if some, none := user.Get("/runs/"+sample.SecretRun),
		user.Get("/runs/gitlab:no/such:1:1"); some.Status != http.StatusNotFound || some.Body != none.Body {
		t.Errorf("a run that exists answers %d: %s", some.Status, some.Body)
	}
	site.Forge.Fail(nil)
	wantAll(t, user.Get("/").Body, "is missing")
}
