package hub

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/testbed/githost"
)

const (
	moduleToken = "CANARY-module"
	trackISOs   = "echo '*.iso filter=lfs -text' >.gitattributes; "
)

var basic = githost.Basic

// tunnel reaches a host in place of whichever is asked for.
type tunnel string

func (to tunnel) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Host = strings.TrimPrefix(string(to), "http://")
	return http.DefaultTransport.RoundTrip(request)
}

// withForge gives a replica a forge that only it can reach. Anyone else who calls that address fails the test.
func (r *replica) withForge() *githost.Host {
	host := githost.New(r.t)
	decoy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		r.t.Errorf("%s was asked of the forge directly", request.URL)
	}))
	r.t.Cleanup(decoy.Close)
	r.forgeURL, r.forge = decoy.URL, tunnel(host.URL)
	r.config.Repos[0].ModuleTokens = []config.ModuleToken{{URL: r.forgeURL + "/lib", User: "user", Token: moduleToken}}
	host.LinkTo(func(repo, oid string) string { return r.forgeURL + "/" + repo + ".git/info/lfs/objects/" + oid })
	host.Protect("acme/infra", forgeToken)
	host.Protect("rival/infra", forgeToken)
	host.Protect("lib/private", moduleToken)
	return host
}

// idleHost is an agent's machine that only hands on the targets that it is given.
type idleHost struct {
	executor.Host
	targets chan executor.Target
}

type idleSite struct{ executor.Executor }

func (h idleHost) For(target executor.Target) executor.Executor {
	h.targets <- target
	return idleSite{}
}

func (idleHost) ID() string                                                    { return "host" }
func (idleHost) Applying() bool                                                { return false }
func (idleHost) Interrupt() error                                              { return nil }
func (idleHost) Prune(context.Context, time.Time) error                        { return nil }
func (idleHost) LiftProtection(context.Context, executor.NeededArchives) error { return nil }
func (idleSite) Tidy(context.Context)                                          {}

// targetOnAgent starts a real agent acme, and returns its repository as its executor gets it.
func (r *replica) targetOnAgent() executor.Target {
	path := filepath.Join(r.t.TempDir(), "agent.yaml")
	text := fmt.Sprintf("{server: %q, token: %s, repos: [{match: acme/**}]}", r.url, tokenOf("acme"))
	must(r.t, os.WriteFile(path, []byte(text), 0o600))
	file, err := config.LoadAgent(path)
	must(r.t, err)
	host, same := idleHost{targets: make(chan executor.Target, 1)}, func(text string) string { return text }
	setup := agent.Setup{File: file, Host: host, Transport: http.DefaultTransport, Hash: same, Hide: same}
	var running sync.WaitGroup
	running.Go(func() { agent.New(setup, slog.New(slog.DiscardHandler)).Run(r.t.Context()) })
	r.t.Cleanup(running.Wait)
	for end := time.Now().Add(time.Minute); len(r.Members()) == 0 && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
	r.site("acme").Tidy(r.t.Context())
	return <-host.targets
}

func TestSubmodulesAndLFSObjectsComeThroughTheServer(t *testing.T) {
	r := newReplica(t)
	host := r.withForge()
	host.Commit("open/nested", "echo nested >main.tf")
	host.Commit("lib/private", trackISOs+"echo private >disk.iso; pin nested open/nested ../../open/nested.git")
	host.Commit("rival/infra", "echo CANARY-rival >main.tf")
	host.Commit("acme/infra", trackISOs+`echo own >own.iso; echo gone >gone.iso; yes | head -c 3000000 >large.iso
		pin lib lib/private ../../lib/private.git; pin rival rival/infra ../../rival/infra.git`)
	must(t, os.Remove(host.Object("acme/infra", fmt.Sprintf("%x", sha256.Sum256([]byte("gone\n"))))))

	target := r.targetOnAgent()
	remote, err := target.Remote(t.Context())
	must(t, err)
	repo := planner.Repo{
		Mirror: git.New(t.TempDir(), "").Repo("r"), Config: target.Repo, Path: target.Path,
		Forge: forgestate.Site{URL: target.ForgeURL}, Remote: target.Remote, Relay: target.Relay,
	}
	tip, err := repo.Mirror.Fetch(t.Context(), remote, "main", "")
	must(t, err)
	tree, err := repo.Clone(t.Context(), tip, http.DefaultClient, config.Limits{LFSSize: 1 << 30})
	must(t, err)
	supply, err := tree.Supply(t.Context(), func(string) git.Demand { return git.Needed })
	must(t, err)

	for name, want := range map[string]string{
		"own.iso": "own\n", "large.iso": strings.Repeat("y\n", 1_500_000),
		"lib/disk.iso": "private\n", "lib/nested/main.tf": "nested\n",
	} {
		if got, err := fs.ReadFile(tree, name); string(got) != want {
			t.Errorf("%s has %.40q, %v, %s", name, got, err, supply.Missing[name])
		}
	}
	wantWords(t, supply.Missing["gone.iso"], "git lfs push")
	wantWords(t, supply.Missing["rival"], r.forgeURL+"/rival/infra.git is private", "module_tokens")
	for repo, password := range map[string]string{"acme/": forgeToken, "lib/": moduleToken, "open/": "", "rival/": ""} {
		for _, call := range host.Calls("/" + repo) {
			if call.Password != password {
				t.Errorf("%s was asked for with %q", call.Path, call.Password)
			}
		}
	}
}

func TestTheRelayGivesOnlyWhatTheEntryAllows(t *testing.T) {
	r := newReplica(t)
	host := r.withForge()
	host.Commit("lib/private", "echo private >main.tf")
	host.Commit("acme/infra", trackISOs+"echo own >own.iso")
	acme, rival := r.as("acme"), r.as("rival")
	path := func(repo record.Ref, submodule string) string {
		return strings.TrimPrefix(protocol.Source{Repo: repo, Submodule: submodule}.Path(), protocol.Prefix)
	}
	refs := func(agent, submodule string) string { return path(repoOf(agent), submodule) + "/info/refs" }

	acme.want(http.MethodGet, refs("acme", r.forgeURL+"/lib/private.git"), nil, http.StatusOK)
	// Another entry's token is not lent, and the forge's is never used for a submodule.
	rival.want(http.MethodGet, refs("rival", r.forgeURL+"/lib/private.git"), nil, http.StatusUnauthorized)
	rival.want(http.MethodGet, refs("acme", r.forgeURL+"/lib/private.git"), nil, http.StatusNotFound)
	rival.want(http.MethodGet, refs("rival", r.forgeURL+"/acme/infra.git"), nil, http.StatusUnauthorized)
	acme.want(http.MethodGet, refs("acme", r.forgeURL+"/lib/../rival/infra.git"), nil, http.StatusUnauthorized)
	if calls := host.Calls("/rival/"); len(calls) != 1 || calls[0].Password != "" {
		t.Errorf("the forge got %+v", calls)
	}
	before := len(host.Calls(""))
	for _, address := range []string{
		host.URL + "/lib/private.git", "file://" + host.Dir, "../x", r.forgeURL + "/a%3Fb",
	} {
		acme.want(http.MethodGet, refs("acme", address), nil, http.StatusNotFound)
	}
	own := path(repoOf("acme"), "")
	acme.want(http.MethodPost, own+"/git-receive-pack", "", http.StatusNotFound)
	acme.want(http.MethodGet, own+"/lfs/short/4", nil, http.StatusNotFound)
	if calls := host.Calls(""); len(calls) != before {
		t.Errorf("the forge got %+v", calls[before:])
	}

	// A link that leads to other content gives none of that away.
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte("own\n")))
	acme.want(http.MethodGet, own+"/lfs/"+oid+"/4", nil, http.StatusOK, "own\n")
	must(t, os.WriteFile(host.Object("acme/infra", oid)+".new", []byte("CANARY-page"), 0o600))
	must(t, os.Rename(host.Object("acme/infra", oid)+".new", host.Object("acme/infra", oid)))
	if got := acme.want(
		http.MethodGet,
		own+"/lfs/"+oid+"/11",
		nil,
		http.StatusBadGateway,
		"other content",
	); strings.Contains(
		got,
		"CANARY",
	) {
		t.Errorf("the agent got %s", got)
	}
}
