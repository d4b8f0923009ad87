package doctor

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed/itop"
)

func twoCustomers(itopURL string) *config.Server {
	customer := func(name string) config.Repo {
		return config.Repo{
			Match: name + "/**", Env: map[string]string{"PROXMOX_VE_API_TOKEN": name + "@pve!plan=secret"},
			ITop: &config.ITop{URL: itopURL, Token: itop.Token, Org: "Demo", Runbook: name},
		}
	}
	return &config.Server{
		Forges: map[string]config.Forge{"gitlab": {}, "gitea": {}},
		Repos: []config.Repo{customer("acme"), customer("beta"), {Match: "ours/**", Forge: "gitea"},
			{Match: "ours/*"}},
	}
}

func TestFlagsThatReachSeveralCustomersAreRefused(t *testing.T) {
	for want, o := range map[string]Options{
		"several iTop organizations":  {OpenTicket: true},
		"tokens of another cluster":   {ProxmoxURL: "https://pve.invalid"},
		"no entry under repos":        {Repo: "typo/prod"},
		"served on several Git hosts": {Repo: "ours/prod"},
	} {
		o.Config, o.Timeout = twoCustomers("https://itop.invalid"), time.Second
		if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := (doctor{Options{Config: twoCustomers(""), Repo: "gitea/ours/prod"}}).checkScope(); err != nil {
		t.Errorf("with the forge's name: %v", err)
	}
}

func TestRepoLimitsTheFlagsToOneCustomer(t *testing.T) {
	var mu sync.Mutex
	var tokens []string
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		tokens = append(tokens, r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer cluster.Close()
	site := itop.New(t)
	d := doctor{Options{
		Config: twoCustomers(site.URL()), Client: http.DefaultClient, Timeout: time.Minute,
		Repo: "beta/prod", ProxmoxURL: cluster.URL, OpenTicket: true,
	}}
	if err := d.checkScope(); err != nil {
		t.Fatal(err)
	}
	results := together(t.Context(), slices.Concat(d.proxmoxChecks(), d.itopChecks()))
	if want := []string{"PVEAPIToken=beta@pve!plan=secret"}; !slices.Equal(slices.Compact(tokens), want) {
		t.Errorf("the cluster got %q, want %q", tokens, want)
	}
	if n := len(site.Tickets()); n != 1 {
		t.Errorf("%d tickets were opened: %+v", n, results)
	}
}
