package hub

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
)

// maxInventorySize limits what the store keeps for one state. It has room for maxListLength guests.
const maxInventorySize = 8 << 20

var vmid = regexp.MustCompile(`^([1-9][0-9]{0,17})?$`)

// verifyInventory refuses guests that cannot come from a real plan. The inventory may be nil.
func verifyInventory(inventory *plan.Inventory) error {
	if inventory == nil {
		return nil
	}
	listed := map[string]bool{}
	for _, guest := range inventory.Guests {
		if fault := guestProblem(guest); fault != "" {
			return invalid("a guest with " + fault)
		}
		if listed[guest.Address] {
			return invalid(fmt.Sprintf("two guests at %.80q", guest.Address))
		}
		listed[guest.Address] = true
	}
	return fits(inventory, maxInventorySize, "the guests of one state: split the root module")
}

func guestProblem(guest plan.ManagedGuest) string {
	switch {
	case guest.Address == "":
		return "no resource address"
	case guest.Kind != plan.VM && guest.Kind != plan.Container:
		return "an unknown kind"
	case !vmid.MatchString(guest.VMID):
		return "a VMID that is not a number"
	case min(guest.Cores, guest.MemoryMB, guest.DiskGB) < 0:
		return "a negative size"
	case len(guest.IPs) > plan.MostIPs:
		return "too many IP addresses"
	case slices.ContainsFunc(guest.IPs, notAnIP):
		return "a malformed IP address"
	}
	return ""
}

// notAnIP reports whether text is not a plain IP address. It rejects a zone too, since that can be any text.
func notAnIP(text string) bool {
	ip, err := netip.ParseAddr(text)
	return err != nil || ip.Zone() != ""
}
