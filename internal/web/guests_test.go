package web_test

import (
	"encoding/csv"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/sample"
	"github.com/planwarden/planwarden/internal/web/api"
)

var (
	prodRef     = heldRef.With(0)
	webState    = record.StateLock("prod/web")
	nextPage    = regexp.MustCompile(`rel="next" href="([^"]*)"`)
	exportLink  = regexp.MustCompile(`href="(/api/v1/guests[^"]*)"`)
	listedWeb01 = plan.Guest{Kind: plan.VM, Name: "web01", VMID: "1201", Node: "pve01"}
)

func listGuests(t *testing.T, v *sample.Visitor, query string) []api.Guest {
	t.Helper()
	return decode[api.Page[api.Guest]](t, v.Get("/api/v1/guests?"+query)).Items
}

// wantGuests takes the name, the VMID and the troubles of each guest.
func wantGuests(t *testing.T, v *sample.Visitor, query string, want ...string) {
	t.Helper()
	var got []string
	for _, g := range listGuests(t, v, query) {
		line := strings.TrimSpace(fmt.Sprint(g.Name, " ", g.VMID, " ", g.MissingCause))
		if g.Drifted {
			line += " drifted"
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s lists %q, want %q", query, got, want)
	}
	if rows := exported(t, v, "/api/v1/guests?format=csv&"+query); len(rows) != len(want) {
		t.Errorf("%s exports %q, want %q", query, rows, want)
	}
}

// exported returns the rows of a CSV file, each by the names of its columns.
func exported(t *testing.T, v *sample.Visitor, path string) (rows []map[string]string) {
	t.Helper()
	all, err := csv.NewReader(strings.NewReader(v.Get(path).Body)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, cells := range all[1:] {
		row := map[string]string{}
		for i, name := range all[0] {
			row[name] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func listed(address string, guest plan.Guest) record.ListedGuest {
	return record.ListedGuest{ManagedGuest: plan.ManagedGuest{Address: address, Guest: guest}}
}

func TestGuestsAreListedAndSearched(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	user := site.User(sample.Prod, sample.Lab)
	page := user.Get("/guests")
	wantInOrder(t, text(page),
		"app01 Drifted VM 1210 on pve01 10.20.0.130 2 cores 8 GB RAM 40 GB disk",
		"runners in infra/lab proxmox_vm_qemu.app01",
		"app02 Not in the cluster", "CMDB: iTop has two", "web01 Missing")
	wantAll(t, page.Body, `href="/runs/`+sample.AppliedRun, `href="/runs/`+sample.FailedRun)
	wantNone(t, page.Body, "infra/prod:3:30")

	wantGuests(t, user, "status=missing", "web01 1201 not-replaced")
	wantGuests(t, user, "status=drifted", "app01 1210 drifted", "app02 1211 drifted")
	wantGuests(t, user, "search=PVE01+prod/web", "web01 1201 not-replaced")
	wantGuests(t, user, "search=10.20.0.131", "app02 1211 drifted")
	wantGuests(t, user, "search=web01&repo=infra/lab")
	wantGuests(t, user, "search="+sample.Secret)
	wantAll(t, text(user.Get("/guests?search=nothing")), "No guest matches")
	wantAll(t, text(site.User().Get("/guests")), "after its first plan, apply or drift check")
	refused := map[string]string{"status=up": "missing or drifted", "search=" + strings.Repeat("a", 201): "200"}
	for query, want := range refused {
		a := user.Get("/api/v1/guests?" + query)
		if a.Status != http.StatusBadRequest {
			t.Errorf("%s answers %d", query, a.Status)
		}
		wantAll(t, a.Body, want)
		wantAll(t, text(user.Get("/guests?"+query)), want)
	}
}

func TestAMissingGuestIsListedOnce(t *testing.T) {
	t.Parallel()
	const missing = "web01 1201 not-replaced"
	site := sample.New(t, sample.Setup{})
	user := site.User(sample.Prod)
	step := func(change func(tx *record.Tx, list *record.GuestList), want ...string) {
		t.Helper()
		site.Update(func(tx *record.Tx) { change(tx, tx.GuestList(prodRef, webState)) })
		wantGuests(t, user, "search=prod/web", want...)
	}
	// The state's lock has the loss too, and the list is from before the apply.
	step(func(tx *record.Tx, list *record.GuestList) {
		tx.Lock(webState).Missing = slices.Clone(tx.Lock(webLock).Missing)
		list.Guests = []record.ListedGuest{listed(web01, listedWeb01)}
	}, missing)
	// A half-made replacement has another VMID.
	step(func(_ *record.Tx, list *record.GuestList) { list.Guests[0].VMID = "1300" }, missing, "web01 1300")
	// The root has a new name, and the same state.
	step(func(_ *record.Tx, list *record.GuestList) { list.Root, list.Guests = "prod/web2", nil }, missing)
	// It is still found by the IP address that it had.
	step(func(_ *record.Tx, list *record.GuestList) {
		list.Departed = []record.ListedGuest{listed(web01, listedWeb01)}
		list.Departed[0].IPs = []string{"10.9.9.9"}
	}, missing)
	wantGuests(t, user, "search=10.9.9.9", missing)
	// Another repository has lost it. That is not named, and no guest passes for sound.
	step(func(tx *record.Tx, list *record.GuestList) {
		tx.Lock(webLock).Missing = nil
		tx.Lock(webState).Missing[0].Ref, _, _ = record.ParseKey(sample.SecretRequest)
		list.Guests = []record.ListedGuest{listed(web01, listedWeb01)}
		list.Guests[0].LastApply = record.RunEvent{Ref: tx.Lock(webState).Missing[0].Ref, Run: 70, At: time.Now()}
	}, missing)
	wantNone(t, user.Get("/guests").Body+user.Get("/api/v1/guests").Body, sample.Secret)
	step(func(_ *record.Tx, list *record.GuestList) { list.Guests = nil })
	// The state was never listed.
	step(func(tx *record.Tx, _ *record.GuestList) {
		tx.Lock(webLock).Missing = tx.Lock(webState).Missing
		tx.Lock(webLock).Missing[0].Ref = heldRef
		tx.DropGuestList(prodRef, webState)
	}, missing)
}

func TestAGuestHasTheEventsSinceItsList(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	site.Update(func(tx *record.Tx) {
		list := tx.GuestList(prodRef, record.StateLock("prod/cache"))
		list.Pending = map[string]record.GuestEvents{"vm.new": {
			MovedFrom: list.Guests[1].Address, LastApply: record.RunEvent{Ref: heldRef, Run: 410, At: time.Now()},
		}}
	})
	guests := listGuests(t, site.Admin(), "search=prod/cache")
	if expired := guests[1].LastApply; expired.Run != "" || expired.Request != "infra/prod!3" {
		t.Errorf("an expired run is %+v", expired)
	}
	if !guests[0].Outdated || guests[1].Outdated {
		t.Errorf("only the first of %+v is outdated", guests)
	}
	if g := guests[0]; g.LastApply.Run != sample.FailedRun || g.LastBackup.Run != sample.AppliedRun || g.Archive == "" {
		t.Errorf("the last apply is %+v, and the last backup %+v", g.LastApply, g.LastBackup)
	}
}

func TestARepositoryThatIsNoLongerServedHasNoGuests(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{Serves: "infra/lab"})
	for _, path := range []string{"/guests", "/api/v1/guests", "/api/v1/guests?format=csv"} {
		body := site.Admin().Get(path).Body
		wantAll(t, body, "infra/lab")
		wantNone(t, body, "infra/prod", sample.Secret)
	}
}

func TestThePagesAndTheExportKeepTheSearch(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	site.Update(func(tx *record.Tx) {
		list := tx.GuestList(prodRef, webState)
		for i := range 140 {
			name := []string{"a&b", "other"}[i%2]
			list.Guests = append(list.Guests, listed(fmt.Sprintf("vm.x[%d]", i), plan.Guest{Name: name}))
		}
	})
	admin := site.Admin()
	first := admin.Get("/guests?search=a%26b").Body
	second := admin.Get("/guests" + html.UnescapeString(nextPage.FindStringSubmatch(first)[1])).Body
	rows := exported(t, admin, html.UnescapeString(exportLink.FindStringSubmatch(second)[1]))
	got := []int{strings.Count(first, "<tbody>"), strings.Count(second, "<tbody>"), len(rows)}
	if !slices.Equal(got, []int{50, 20, 70}) {
		t.Errorf("the two pages and the export have %d guests", got)
	}
}

func TestAGuestsTextStaysText(t *testing.T) {
	t.Parallel()
	const odd = `=1+1"><img src=x>`
	site := sample.New(t, sample.Setup{})
	site.Update(func(tx *record.Tx) {
		guest := listed(odd, plan.Guest{Name: odd, Node: odd})
		guest.Archive, guest.CMDB.Warning = odd, odd
		*tx.GuestList(prodRef, "odd") = record.GuestList{Root: odd, Lock: "odd", Guests: []record.ListedGuest{guest}}
	})
	page := site.Admin().Get("/guests?search=%22%3E%3Cimg")
	wantNone(t, page.Body, `"><img src=x`, `value=""><img`)
	wantAll(t, text(page), odd+" on "+odd, "CMDB: "+odd)
	row := exported(t, site.Admin(), "/api/v1/guests?format=csv&search=img")[0]
	for _, column := range []string{"name", "node", "root", "address", "archive", "cmdb_warning"} {
		if row[column] != "'"+odd {
			t.Errorf("%s is %q", column, row[column])
		}
	}
}

// BenchmarkTenThousandGuests has them in 100 states of one repository, so that every page reads them all.
func BenchmarkTenThousandGuests(b *testing.B) {
	site := sample.New(b, sample.Setup{})
	site.Update(func(tx *record.Tx) {
		model := tx.GuestList(prodRef, record.StateLock("prod/cache")).Guests[1]
		for i := range 10_000 {
			root := fmt.Sprint("root", i/100)
			list := tx.GuestList(prodRef, root)
			list.Root, list.Lock = root, root
			model.Name, model.Address = fmt.Sprint("vm", i), fmt.Sprintf("%s[%d]", web01, i)
			list.Guests = append(list.Guests, model)
		}
	})
	admin := site.Admin()
	for name, path := range map[string]string{
		"page": "/guests", "search": "/guests?search=vm9999", "export": "/api/v1/guests?format=csv",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if a := admin.Get(path); a.Status != http.StatusOK {
					b.Fatal(a.Status)
				}
			}
		})
	}
}
