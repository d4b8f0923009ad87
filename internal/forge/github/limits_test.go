package github_test

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/testbed"
	githubbed "github.com/planwarden/planwarden/internal/testbed/github"
)

var (
	quietRepos = flag.Int("quiet.repos", 3, "how many repositories TestQuietRepositories has")
	quietPoll  = flag.Duration("quiet.poll", time.Minute, "how often it polls them")
)

// poll makes the calls of a poll that also lists all open requests.
func poll(t *testing.T, f forge.Forge) {
	t.Helper()
	repos, err := f.Repos(t.Context())
	expect(t, "repositories", len(repos), err, *quietRepos)
	for _, repo := range repos {
		_, recentErr := f.Recent(t.Context(), repo.Path, time.Now())
		open, openErr := f.OpenRequests(t.Context(), repo.Path)
		_, tipErr := f.Tip(t.Context(), repo.Path, "main")
		expect(t, "open requests", len(open), errors.Join(recentErr, openErr, tipErr), 1)
	}
}

// An hour passes on a virtual clock, in which an App's tokens are renewed.
func TestQuietRepositories(t *testing.T) {
	t.Parallel()
	server := githubbed.New(t)
	for range *quietRepos {
		repo := server.NewRepo(t, nil)
		repo.Push(testbed.Author, "change", testbed.Files{"main.tf": "\n"})
		repo.Open(testbed.Author, "change", "main", "Change")
	}
	withToken := forge.Options{URL: server.URL(), Token: server.Token(testbed.Bot)}
	for name, options := range map[string]forge.Options{"a token": withToken, "an App": asApp(server.URL())} {
		synctest.Test(t, func(t *testing.T) {
			options.Client = server.Client()
			f := open(t, options)
			start := server.Charged()
			poll(t, f)
			warm := server.Charged()
			for range time.Hour / *quietPoll {
				time.Sleep(*quietPoll)
				poll(t, f)
			}
			charged := server.Charged() - warm
			t.Logf("with %s, %d calls count in the first poll and %d in the next hour", name, warm-start, charged)
			// An App renews one token for listing the repositories, and one for polling them.
			want := map[string]int64{"an App": 2}[name]
			if *quietRepos%100 == 0 {
				want++ // The page after a full one is read once.
			}
			expect(t, "calls that count with "+name, charged, nil, want)
		})
	}
}

func TestAPollLooksForANewMergeQueueEveryTenMinutes(t *testing.T) {
	server, repo, r := onFake(t)
	synctest.Test(t, func(t *testing.T) {
		f := open(t, forge.Options{URL: server.URL(), Token: server.Token(testbed.Bot), Client: server.Client()})
		listings := func() int { return strings.Count(fmt.Sprint(repo.Calls()), "matching-refs") }
		_, readErr := f.Request(t.Context(), r.Repo, r.Number)
		for _, step := range []struct {
			wait time.Duration
			want int
		}{{0, 0}, {10 * time.Minute, 1}, {time.Minute, 1}, {9 * time.Minute, 2}} {
			time.Sleep(step.wait)
			_, err := f.Recent(t.Context(), r.Repo, time.Now())
			expect(t, "listings of the queue", listings(), errors.Join(readErr, err), step.want)
		}
	})
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// serveInProcess returns a client whose calls reach a handler, and no network.
func serveInProcess(handler http.HandlerFunc) *http.Client {
	return &http.Client{Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		handler(recorder, r)
		response := recorder.Result()
		response.Request = r
		return response, nil
	})}
}

func TestAPageAfterAnUnchangedOneIsFound(t *testing.T) {
	pages := map[string]string{"1": "[" + strings.Repeat(`{"id":1},`, 99) + `{"id":1}]`, "2": "[]"}
	unchanged := 0
	client := serveInProcess(func(w http.ResponseWriter, r *http.Request) {
		body := pages[r.URL.Query().Get("page")]
		// This ETag is not one that the adapter can compute.
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, len(body)))
		if r.Header.Get("If-None-Match") == w.Header().Get("ETag") {
			unchanged++
			w.WriteHeader(http.StatusNotModified)
			return
		}
		_, _ = fmt.Fprint(w, body)
	})
	f := open(t, forge.Options{URL: "https://git.example.com", Token: "t", Client: client})
	repos, err := f.Repos(t.Context())
	expect(t, "repositories", len(repos), err, 100)
	pages["2"] = `[{"id":2}]`
	repos, err = f.Repos(t.Context())
	expect(t, "repositories, and unchanged answers", []int{len(repos), unchanged}, err, []int{101, 1})
}

func TestPollingKeepsBelowTheCloudsLimitPerMinute(t *testing.T) {
	client := serveInProcess(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "[]") })
	for site, want := range map[string]time.Duration{"": time.Minute, "https://git.example.com": 0} {
		synctest.Test(t, func(t *testing.T) {
			f := open(t, forge.Options{URL: site, Token: "t", Client: client})
			for range 720 {
				pause := f.PollPause("")
				_, err := f.Repos(t.Context())
				expect(t, "an early pause", pause, err, 0)
			}
			expect(t, "the pause", f.PollPause(""), nil, want)
			time.Sleep(time.Minute)
			expect(t, "the pause a minute later", f.PollPause(""), nil, 0)
		})
	}
}
