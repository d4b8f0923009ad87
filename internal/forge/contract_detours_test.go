package forge_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed"
)

// gateway stands before a forge as a company's web server does, serving it
// below /forge. It loses the reply to the next call whose path ends in lose.
type gateway struct {
	forge http.Handler
	lose  atomic.Pointer[string]
	calls atomic.Int64
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.calls.Add(1)
	if lose := g.lose.Load(); lose != nil && r.Method != http.MethodGet && strings.HasSuffix(r.URL.Path, *lose) {
		g.lose.Store(nil)
		g.forge.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}
	g.forge.ServeHTTP(w, r)
}

// detours reaches the forge below a path, with a private certificate authority and through a proxy.
func detours(t *testing.T, s scene) {
	ctx, r := t.Context(), s.open()
	g := &gateway{
		forge: http.StripPrefix("/forge", httputil.NewSingleHostReverseProxy(must(url.Parse(s.server.URL()))(t))),
	}
	secure, proxy := httptest.NewUnstartedServer(g), httptest.NewServer(g)
	secure.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	t.Cleanup(proxy.Close)
	via := func(options forge.Options, site string, client *http.Client) forge.Forge {
		options.URL, options.Client = site+"/forge/", client
		return must(adapters[s.server.Kind()](options))(t)
	}
	if _, err := via(s.options, secure.URL, nil).Request(ctx, r.Repo, r.Number); !strings.Contains(fmt.Sprint(err),
		"certificate") {
		t.Errorf("without the CA: got %v", err)
	}
	proxied := via(s.options, "http://forge.invalid",
		&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(must(url.Parse(proxy.URL))(t))}})
	equal(t, "head by proxy", must(proxied.Request(ctx, r.Repo, r.Number))(t).Head, r.Head)
	remote := must(via(s.options, proxy.URL, nil).Remote(ctx, r.Repo, r.Number))(t)
	equal(t, "head by git below a path", tip(t, remote, remote.HeadRef), r.Head)

	bot, author := via(s.options, secure.URL, secure.Client()), s.user(testbed.Author)
	id := must(bot.CreateComment(ctx, r, "A plan"))(t).ID
	must(bot.CanWrite(ctx, r.Repo, author))(t)
	// GitLab is also asked for the project's merge checks, and whether a pipeline appeared beside the status.
	// GitHub is also asked for a merge queue, and for the texts of reviews.
	wantCalls := map[string]int64{"gitea": 8, "github": 10, "gitlab": 10}
	g.calls.Store(0)
	must(bot.Request(ctx, r.Repo, r.Number))(t)
	must(bot.Comments(ctx, r))(t)
	must(bot.EditComment(ctx, r, id, "Another plan"))(t)
	must(bot.SetStatus(ctx, r, forge.Status{Name: "planwarden/plan", State: forge.Success}))(t)
	must(bot.CanWrite(ctx, r.Repo, author))(t)
	must(bot.Recent(ctx, r.Repo, r.Updated))(t)
	must(bot.Tip(ctx, r.Repo, "main"))(t)
	must(bot.DefaultBranch(ctx, r.Repo))(t)
	must(bot.DefaultBranch(ctx, r.Repo))(t)
	equal(t, "calls for eight questions and a repeat", g.calls.Load(), wantCalls[s.server.Kind()])

	admin := via(forge.Options{Token: s.server.Token(testbed.Admin)}, secure.URL, secure.Client())
	put := func() error { return admin.PutWebhook(ctx, r.Repo, 0, "http://127.0.0.1:1/", secret) }
	g.lose.Store(new("/hooks"))
	if err := put(); err == nil || retry.IsFinal(err) {
		t.Errorf("a lost reply: got %v, want an error worth another try", err)
	}
	check(t, put())
	equal(t, "webhooks after a lost reply", len(must(admin.Webhooks(ctx, r.Repo))(t)), 1)

	g.lose.Store(new("/merge"))
	eventually(t, "merge after a lost reply", func() string { return fmt.Sprint(bot.Merge(ctx, r)) }, "<nil>")
	equal(t, "state", s.repo.State(r.Number), "merged")
}
