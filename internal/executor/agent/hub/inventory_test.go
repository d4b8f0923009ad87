package hub

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/rules"
)

func (s *script) check(answer any) record.Check {
	s.t.Helper()
	run, step := s.site("acme").Run(1), executor.Step{Plan: &record.Plan{Review: &rules.Review{}}}
	check, err := answering(s, answer, func() (record.Check, error) { return run.Check(s.t.Context(), step) })
	must(s.t, err)
	return check
}

func planWith(inventory string) string {
	return `{"Plan": {"digest": "d", "review": {}}, "Inventory": ` + inventory + `}`
}

func TestAnInventoryArrivesAsItWasSent(t *testing.T) {
	acme := newReplica(t).as("acme").connect("a")
	read, err := plan.Read(bytes.NewReader(corpus.Load(t, "telmate-drift").JSON), plan.Options{Inventory: true})
	must(t, err)
	// These are more than the rest of a check may be.
	many := &plan.Inventory{}
	for i := range 100 {
		guest := read.Inventory.Guests[0]
		guest.Address = fmt.Sprint(strings.Repeat("a", maxCheckSize/100), i)
		many.Guests = append(many.Guests, guest)
	}
	for _, inventory := range []*plan.Inventory{{}, read.Inventory, many} {
		sent := string(encode(t, inventory))
		made, err := acme.plan(planWith(sent))
		must(t, err)
		for _, got := range []*plan.Inventory{made.Inventory, acme.check(`{"inventory": ` + sent + `}`).Inventory} {
			if string(encode(t, got)) != sent {
				t.Errorf("%.200s has become %.200s", sent, encode(t, got))
			}
		}
	}
	failed, err := acme.plan(`{"Plan": {"errors": [{}]}, "Inventory": {}}`)
	must(t, err)
	if failed.Inventory != nil || acme.check(`{"errors": [{}], "inventory": {}}`).Inventory != nil {
		t.Error("a plan that failed says that its state has no guests")
	}
}

func TestAMalformedOrOversizedInventoryIsRefused(t *testing.T) {
	acme := newReplica(t).as("acme").connect("a")
	guest := func(more string) string { return `{"address": "vm.a", "kind": "VM"` + more + `}` }
	cases := map[string]string{
		"no resource address":   `{"kind": "VM"}`,
		"an unknown kind":       `{"address": "vm.a"}`,
		"VMID that is no":       guest(`, "vmid": "1 or 2"`),
		"a negative size":       guest(`, "disk_gb": -1`),
		"malformed IP":          guest(`, "ips": ["fe80::1%text"]`),
		"too many IP addresses": guest(`, "ips": [` + strings.Repeat(`"::1",`, plan.MostIPs) + `"::1"]`),
		"two guests":            guest("") + "," + guest(""),
	}
	if !testing.Short() {
		var guests []string
		for i := range maxInventorySize / maxTextSize {
			guests = append(guests, fmt.Sprintf(`{"address": "%d", "kind": "VM", "name": "%0*d"}`, i, maxTextSize, 0))
		}
		cases["the guests of one state"] = strings.Join(guests, ",")
	}
	for why, guests := range cases {
		inventory := `{"guests": [` + guests + `]}`
		_, err := acme.plan(planWith(inventory))
		wantWords(t, err, why)
		check := acme.check(`{"inventory": ` + inventory + `}`)
		if wantWords(t, check.Errors, why); check.Inventory != nil {
			t.Errorf("%s: the check has an inventory", why)
		}
	}
}
