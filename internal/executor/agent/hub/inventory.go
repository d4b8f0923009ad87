package hub

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
)

// largestInventory has room for longestList guests, and bounds what the store keeps for one state.
const largestInventory = 8 << 20

var vmid = regexp.MustCompile(`^([1-9][0-9]{0,17})?$`)

// verifyInventory refuses guests that no plan can have found. It takes nil.
func verifyInventory(inventory *plan.Inventory) error {
	if inventory == nil {
		return nil
	}
	listed := map[string]bool{}
	for _, guest := range inventory.Guests {
		if fault := faultOf(guest); fault != "" {
			return invalid("a guest with " + fault)
		}
		if listed[guest.Address] {
			return invalid(fmt.Sprintf("two guests at %.80q", guest.Address))
		}
		listed[guest.Address] = true
	}
	return fits(inventory, largestInventory, "the guests of one state: split the root")
}

func faultOf(guest plan.ManagedGuest) string {
	switch {
	case guest.Address == "":
		return "no resource address"
	case guest.Kind != plan.VM && guest.Kind != plan.Container:
		return "an unknown kind"
	case !vmid.MatchString(guest.VMID):
		return "a VMID that is no number"
	case min(guest.Cores, guest.MemoryMB, guest.DiskGB) < 0:
		return "a negative size"
	case len(guest.IPs) > plan.MostIPs:
		return "too many IP addresses"
	case slices.ContainsFunc(guest.IPs, notAnIP):
		return "a malformed IP address"
	}
	return ""
}

// notAnIP is true of an address with a zone too, since that can be any text.
func notAnIP(text string) bool {
	ip, err := netip.ParseAddr(text)
	return err != nil || ip.Zone() != ""
}
