package plan

import (
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/plan/state"
)

func TestAStatesSecretsStayHidden(t *testing.T) {
	s, err := state.Parse([]byte(`{"version": 4, "resources": [{"mode": "managed", "type": "proxmox_lxc", "name": "a",
	 "instances": [{
	  "attributes": {"vmid": 101, "hostname": "db", "password": "CANARY-named",
	   "notes": [{"a": "plain"}, {"a": "CANARY-marked"}]},
	  "sensitive_attributes": [
	   [{"type": "get_attr", "value": "vmid"}],
	   [{"type": "get_attr", "value": "notes"}, {"type": "index", "value": {"value": 1, "type": "number"}},
	    {"type": "index", "value": {"value": "a", "type": "string"}}]]}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := SecretsOfState(s), []string{"101", "CANARY-marked", "CANARY-named"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	stored := Stored(s.Instances()[0], nil)
	if vmid, _ := stored.GuestBefore().VMID(); vmid != 101 || *stored.Guest != (Guest{Kind: Container, Name: "db"}) {
		t.Errorf("the guest %d shows as %+v", vmid, stored.Guest)
	}
}
