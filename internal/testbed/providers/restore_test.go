package providers_test

import (
	"crypto/tls"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	client "github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// TestARestoreAndTheEarlierEntryPlanClean follows each way in which a replace can end with the steps of a restore.
func TestARestoreAndTheEarlierEntryPlanClean(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]proxmox.Step{"gone": proxmox.Creating, "half-made": proxmox.Starting} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEveryExample(t, func(t *testing.T, l lab) {
				before, earlierState := l.guest(), l.Must(l.token, "state", "pull")
				c, job := l.backUp()

				l.pve.Fail(step, l.VMID, "a test")
				_, _ = l.Run(l.token, "apply", "-auto-approve", "-var=release=13") // Other tests cover how it fails.
				l.pve.Fail(step, l.VMID, "")
				if g, exists := l.pve.Guest(l.VMID); len(g.Data) > 0 || exists != (step == proxmox.Starting) {
					t.Fatalf("after the replace there is %+v", g)
				} else if exists {
					job.Current = &client.Identity{VMID: int64(l.VMID), Kind: job.Original.Kind, Name: g.Name}
					job.Overwrite = true
				}

				_, err := c.Restore(t.Context(), job, nil)
				l.must(err)
				left, err := c.Rejoin(t.Context(), job.Original)
				l.must(err)
				l.putBack(earlierState)
				l.must(c.StartGuest(t.Context(), job.Original.Identity))

				calls := len(l.pve.Calls())
				l.WantPlan(l.planToken, "No changes")
				l.Must(l.token, "apply", "-auto-approve")
				after := l.guest()
				same := maps.Equal(unnumbered(after.Config), unnumbered(before.Config)) && after.Pool == before.Pool
				if !same || !maps.Equal(after.Data, before.Data) || !after.Running || len(left) > 0 {
					t.Errorf("left %+v\ngot  %+v\nwant %+v", left, after, before)
				}
				writes := func(call string) bool { return !strings.HasPrefix(call, "GET ") }
				if later := l.pve.Calls()[calls:]; slices.ContainsFunc(later, writes) {
					t.Errorf("the provider wrote to the restored guest: %q", later)
				}
			})
		})
	}
}

func (l lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// backUp returns a client with the manual's token for restores, and the restore of the guest as it is now.
func (l lab) backUp() (*client.Client, client.Restore) {
	l.t.Helper()
	token := l.pve.DocumentedTokens(l.t, proxmox.OwnRoles, proxmox.RestoreRoles)["backup"]
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	c, err := client.New(client.Login{URL: l.pve.URL(), Token: token}, &http.Client{Transport: transport})
	l.must(err)
	l.pve.RunNightlyJob("pbs-local", l.VMID)
	original, err := c.Describe(l.t.Context(), int64(l.VMID))
	l.must(err)
	return c, client.Restore{Original: original, Archive: l.pve.Archives(l.VMID)[0]}
}

// putBack pushes the present state with the entry of an earlier one. An example has only that one resource.
func (l lab) putBack(earlierState string) {
	l.t.Helper()
	var earlier, present map[string]any
	l.must(json.Unmarshal([]byte(earlierState), &earlier))
	l.must(json.Unmarshal([]byte(l.Must(l.token, "state", "pull")), &present))
	present["resources"] = earlier["resources"]
	present["serial"] = present["serial"].(float64) + 1
	merged, err := json.Marshal(present)
	l.must(err)
	l.Write("merged.json", string(merged))
	l.Must(l.token, "state", "push", "merged.json")
}

var volumeNumber = regexp.MustCompile(`-disk-\d+`)

// unnumbered drops the numbers of volumes, which a restore gives anew.
func unnumbered(config map[string]string) map[string]string {
	plain := map[string]string{}
	for key, value := range config {
		plain[key] = volumeNumber.ReplaceAllString(value, "")
	}
	return plain
}
