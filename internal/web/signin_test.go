package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed/sample"
	"github.com/planwarden/planwarden/internal/web/signin"
)

// withCookieOf returns a visitor of a site who sends a copy of another's cookie.
func withCookieOf(t *testing.T, v *sample.Visitor, from, to *sample.Site) *sample.Visitor {
	t.Helper()
	address, err := url.Parse(from.URL)
	if err != nil {
		t.Fatal(err)
	}
	other := to.Stranger()
	for _, cookie := range v.Client.Jar.Cookies(address) {
		other.Header.Add("Cookie", cookie.String())
	}
	return other
}

func wantStatus(t *testing.T, v *sample.Visitor, status int) {
	t.Helper()
	for _, path := range []string{"/", "/api/v1/status"} {
		if a := v.Get(path); a.Status != status {
			t.Errorf("%s answers %d, want %d", path, a.Status, status)
		}
	}
}

func TestASignOutEndsTheCookieOnEveryReplica(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{Empty: true})
	replica := sample.New(t, sample.Setup{Empty: true, ReplicaOf: site})
	admin, user, stays := site.Admin(), site.User(sample.Prod), site.Admin()
	copies := []*sample.Visitor{
		withCookieOf(t, admin, site, site), withCookieOf(t, admin, site, replica), withCookieOf(t, user, site, site),
	}
	for _, v := range copies {
		wantStatus(t, v, http.StatusOK)
	}
	admin.Do(http.MethodPost, "/logout", "")
	user.Do(http.MethodPost, "/logout", "")
	for _, v := range copies {
		wantStatus(t, v, http.StatusUnauthorized)
	}
	wantStatus(t, stays, http.StatusOK)

	if err := site.Store.Close(); err != nil {
		t.Fatal(err)
	}
	wantAll(t, stays.Do(http.MethodPost, "/logout", "").Body, "You are still signed in")
}

func TestWrongTokensAreLoggedAndGet429ButTheRightOneWorks(t *testing.T) {
	t.Parallel()
	bearer := func(method, path string) func(*sample.Visitor, string) sample.Answer {
		return func(v *sample.Visitor, token string) sample.Answer {
			v.Header.Set("Authorization", "Bearer "+token)
			return v.Do(method, path, `{"repo": "a", "reason": "b"}`)
		}
	}
	form := func(v *sample.Visitor, token string) sample.Answer {
		return v.Do(http.MethodPost, "/login", "token="+token)
	}
	for name, c := range map[string]struct {
		try      func(*sample.Visitor, string) sample.Answer
		signedIn bool
		first    int
	}{
		"the form":         {try: form, first: http.StatusForbidden},
		"a page":           {try: bearer(http.MethodGet, "/"), first: http.StatusUnauthorized},
		"reading the API":  {try: bearer(http.MethodGet, "/api/v1/status"), first: http.StatusUnauthorized},
		"acting":           {try: bearer(http.MethodPost, "/api/v1/freeze"), first: http.StatusUnauthorized},
		"beside a session": {try: bearer(http.MethodGet, "/"), signedIn: true, first: http.StatusOK},
	} {
		log, err := os.Create(filepath.Join(t.TempDir(), "log"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = log.Close() })
		site := sample.New(t, sample.Setup{Empty: true, Log: log})
		v := site.Stranger()
		if c.signedIn {
			v = site.User()
		}
		for i := range signin.MaxTries {
			if a := c.try(v, fmt.Sprint("CANARY-wrong-", i)); a.Status != c.first {
				t.Fatalf("%s: try %d answers %d", name, i, a.Status)
			}
		}
		if a := c.try(v, "CANARY-wrong"); a.Status != http.StatusTooManyRequests || a.Header.Get("Retry-After") == "" {
			t.Errorf("%s: one try too many answers %d", name, a.Status)
		}
		if a := c.try(v, sample.AdminToken); a.Status >= http.StatusMultipleChoices {
			t.Errorf("%s: the right token answers %d", name, a.Status)
		}
		wantStatus(t, site.Stranger(), http.StatusUnauthorized)
		logged, err := os.ReadFile(log.Name())
		if n := strings.Count(string(logged), "wrong admin token"); n != signin.MaxTries+1 || err != nil {
			t.Errorf("%s: %d tries were logged, %v", name, n, err)
		}
		wantNone(t, string(logged), "CANARY")
	}
}

func TestAProxysOwnBearerTokenLocksNobodyOut(t *testing.T) {
	t.Parallel()
	user := sample.New(t, sample.Setup{Empty: true}).User()
	user.Header.Set("Authorization", "Bearer of-the-proxy")
	for range signin.MaxTries {
		wantStatus(t, user, http.StatusOK)
	}
}
