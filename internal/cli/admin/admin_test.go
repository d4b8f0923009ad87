package admin

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed/sample"
	"github.com/planwarden/planwarden/internal/web/api"
)

func wantAll(t *testing.T, got string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(got, word) {
			t.Errorf("%q is missing from:\n%s", word, got)
		}
	}
}

// host writes a configuration whose other variables are not set, and unless it is empty the host's token.
func host(t *testing.T, yaml, token string) Target {
	dir := t.TempDir()
	files := map[string]string{
		"planwarden.yaml": yaml + "\ndata_dir: .\nforges:\n  gitlab:\n    token: ${NOT_SET_HERE}\n",
	}
	if token != "" {
		files["admin.token"] = token + "\n"
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Target{Config: filepath.Join(dir, "planwarden.yaml")}
}

func TestFindingTheService(t *testing.T) {
	open, closed := sample.New(t, sample.Setup{Empty: true}), sample.New(t, sample.Setup{Empty: true, Closed: true})
	listen := func(address string) string { return "listen: " + strings.TrimPrefix(address, "http://") }
	moved := httptest.NewServer(http.RedirectHandler(open.URL+"/api/v1/status", http.StatusMovedPermanently))
	defer moved.Close()
	stopped := httptest.NewServer(nil)
	stopped.Close()
	t.Setenv(urlVariable, open.URL+"/")
	t.Setenv(tokenVariable, sample.AdminToken)
	for name, c := range map[string]struct {
		target    Target
		want      string
		noService bool
	}{
		"by the environment":  {target: Target{}},
		"by its admin_token":  {target: host(t, listen(open.URL)+"\nadmin_token: ${PLANWARDEN_API_TOKEN}", "stale")},
		"by the host's token": {target: host(t, listen(closed.URL), sample.HostToken)},
		"on every address": {
			target: host(t, strings.Replace(listen(closed.URL), "127.0.0.1", "0.0.0.0", 1), sample.HostToken),
		},
		"never started":  {host(t, listen(closed.URL), ""), "start `planwarden serve`", true},
		"stopped":        {host(t, listen(stopped.URL), sample.HostToken), "start `planwarden serve`", true},
		"a wrong token":  {Target{URL: closed.URL}, "the token is missing or wrong", false},
		"an unset token": {host(t, "admin_token: ${NOR_THIS}", ""), "NOR_THIS is not set", false},
		"no file":        {Target{Config: "absent.yaml"}, "with --url", false},
		"no scheme":      {Target{URL: "example.com"}, "must start with https://", false},
		"a redirect":     {Target{URL: moved.URL}, "301 Moved Permanently", false},
	} {
		client, err := c.target.Connect()
		if err == nil {
			_, err = client.Status(t.Context())
		}
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) ||
			errors.Is(err, ErrNoService) != c.noService {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestWordsForATerminal(t *testing.T) {
	t.Setenv(tokenVariable, sample.AdminToken)
	client, _ := Target{URL: sample.New(t, sample.Setup{}).URL}.Connect()
	status, err := client.Status(t.Context())
	locks, other := client.Locks(t.Context())
	if err != nil || other != nil {
		t.Fatal(err, other)
	}
	status.Tickets[0].Title = "a\x1b[2J\nb"
	wantAll(t, StatusText(status), "Failed applies (2)\n  infra/prod!41 ", "failed after a destructive step began",
		"I-000118   a b ", "Held roots (4)", "1 to change", "Ceph upgrade", "asked for in acme/payroll!7\n")
	wantAll(t, StatusText(status), "Missing (2)\n  web01 (VM 1201 on pve01)  prod/web", "state_token acme/payroll",
		"comment on infra/prod!41: /restore proxmox_virtual_environment_vm.web01 --root prod/web\n")
	wantAll(t, LocksText([]api.Lock{{Hold: &api.Hold{Unsaved: true}}}), "its state is not saved")
	wantAll(t, StatusText(api.Status{}), "Nothing needs attention")
	wantAll(t, strings.Join(strings.Fields(LocksText(locks)), " "), "root prod/web infra/prod!41 since",
		"group cluster-a - gitlab:acme/payroll:7:71, "+sample.WaitingRun)

	for _, given := range []string{"infra/prod!41", "Infra/Prod#41", sample.HeldRequest,
		"https://gitlab.example.com/infra/prod/-/merge_requests/41"} {
		if holder, err := Holder(locks, given); holder.ID != sample.HeldRequest {
			t.Errorf("%s: got %v, %v", given, holder, err)
		}
	}
	twin := api.Lock{Hold: &api.Hold{Request: api.Request{ID: "gitea:infra/prod:41", Repo: "infra/prod", Number: 41}}}
	for given, want := range map[string]string{
		"infra/prod!41": "several Git hosts", "infra/prod!4": "holds nothing", "": "holds nothing",
	} {
		if _, err := Holder(append(locks, twin), given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", given, err, want)
		}
	}
}

func TestMoment(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"": "01-01 00:00", "90m": "03-10 09:30", "7d": "03-03 11:00", "2026-01-31": "01-30 23:00",
		"2026-01-31 18:00":     "01-31 17:00",
		"2026-01-31T18:00:00Z": "01-31 18:00", "7": "", "-4h": "", "soon": "", "2026-02-30": "",
	} {
		got, err := Moment(text, now, Back)
		if (err != nil) != (want == "") || err == nil && got.UTC().Format("01-02 15:04") != want {
			t.Errorf("%q: got %v, %v, want %q", text, got, err, want)
		}
	}
	if got, _ := Moment("1d", now, Ahead); got.Sub(now) != 24*time.Hour {
		t.Errorf("a day ahead is %v", got)
	}
}
