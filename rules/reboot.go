package rules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
)

var rebootRules = []Rule{
	{
		ID: "pve-reboot", Severity: Warn, check: eachChange(reboot),
		Summary: "An update restarts a running guest",
		Explanation: "Both providers restart a guest when a setting cannot change while it runs. The plan does not " +
			"show this. Changes that `hotplug` allows are not reported.",
	},
	{
		ID: "pve-reboot-pending", Severity: Warn, check: eachChange(rebootPending),
		Summary: "An update needs a restart, but automatic restarts are off",
		Explanation: "With `reboot_after_update = false` (bpg), the change waits until you restart the VM. With " +
			"`automatic_reboot = false` (Telmate), the apply fails, unless `automatic_reboot_severity` is `warning`.",
	},
}

// restart describes when a guest type restarts.
type restart struct {
	// optOut names the attribute that turns automatic restarts off.
	optOut string
	needed func(r *plan.Resource, a plan.Attribute) bool
}

// proxmox_lxc and bpg's newer VM types never restart a guest.
var restarts = map[string]restart{
	bpgVM:        {"reboot_after_update", bpgVMRestarts},
	bpgContainer: {"", bpgContainerRestarts},
	telmateVM:    {"automatic_reboot", telmateVMRestarts},
	telmateGuest: {"automatic_reboot", telmateGuestRestarts},
}

func reboot(_ *review, r *plan.Resource) Finding {
	causes := restartCauses(r, true)
	if len(causes) == 0 {
		return Finding{}
	}
	f := about(r, "may reboot:", differences(causes)+".").on(causes[0].Path)
	switch r.Type {
	case bpgVM:
		return f.fix("Apply when it can be down, or set `reboot_after_update = false` and restart it yourself.")
	case telmateVM, telmateGuest:
		// Without the severity, the apply fails.
		return f.fix("Apply when it can be down, or set `automatic_reboot = false`",
			"with `automatic_reboot_severity = \"warning\"` and restart it yourself.")
	}
	return f.fix("Apply when it can be down.")
}

func rebootPending(_ *review, r *plan.Resource) Finding {
	causes := restartCauses(r, false)
	if len(causes) == 0 {
		return Finding{}
	}
	outcome := "so the change waits for its next restart."
	if r.Type != bpgVM && r.After.Get("automatic_reboot_severity").Text() != "warning" {
		outcome = "so the apply can end in an error that asks for a restart."
	}
	f := about(r, "may need a manual reboot:", differences(causes)+".",
		code(restarts[r.Type].optOut), "is off,", outcome)
	return f.on(causes[0].Path)
}

// restartCauses returns the changes that need a restart, for a running guest whose automatic restarts are as given.
func restartCauses(r *plan.Resource, automatic bool) (causes []plan.Attribute) {
	t, restartable := restarts[r.Type]
	if !restartable || r.Action != plan.Update || stopped(r.Before) || stopped(r.After) {
		return nil
	}
	if optedOut := r.After.Get(t.optOut).Text() == "false"; automatic == optedOut {
		return nil
	}
	for _, a := range r.Diff {
		if !blank(a) && t.needed(r, a) {
			causes = append(causes, a)
		}
	}
	return causes
}

func stopped(guest plan.Value) bool {
	return guest.Get("started").Text() == "false" || guest.Get("template").Bool() ||
		guest.Get("vm_state").Text() == "stopped" || guest.Get("power_state").Text() == "stopped"
}

// hotplugs reports whether the VM can hot-plug a kind of device.
func hotplugs(r *plan.Resource, feature string) bool {
	setting := r.After.Get("hotplug").Text()
	if setting == "" {
		setting = "network,disk,usb"
	}
	return setting == "1" || strings.Contains(setting, feature)
}

func grows(a plan.Attribute) bool {
	before, errBefore := strconv.ParseFloat(a.Before, 64)
	after, errAfter := strconv.ParseFloat(a.After, 64)
	return errBefore == nil && errAfter == nil && after > before
}

func bpgVMRestarts(r *plan.Resource, a plan.Attribute) bool {
	switch topName(a.Path) {
	case "acpi", "agent", "amd_sev", "audio_device", "bios", "boot_order", "efi_disk", "hostpci", "initialization",
		"keyboard_layout", "kvm_arguments", "machine", "numa", "operating_system", "rng", "scsi_hardware",
		"serial_device", "tablet_device", "tpm_state", "usb", "vga", "virtiofs", "watchdog":
		return true
	case "cpu":
		return lastName(a.Path) != "hotplugged" || !hotplugs(r, "cpu")
	case "memory":
		return lastName(a.Path) == "hugepages" || !grows(a) || !hotplugs(r, "memory")
	case "disk":
		// A disk that is added or removed has only one side, and needs no restart.
		if name := lastName(a.Path); a.Before != "" && a.After != "" {
			return name == "aio" || name == "queues" || name == "datastore_id" ||
				name == "size" && grows(a) && !hotplugs(r, "disk")
		}
	}
	return false
}

func bpgContainerRestarts(_ *plan.Resource, a plan.Attribute) bool {
	switch names := attributeNames(a.Path); topName(a.Path) {
	case "memory", "console", "environment_variables", "device_passthrough", "idmap", "mount_point",
		"network_interface", "operating_system":
		return true
	case "disk":
		return slices.Contains(names, "mount_options")
	case "initialization":
		return !slices.Contains(names, "user_account")
	}
	return false
}

func telmateVMRestarts(r *plan.Resource, a plan.Attribute) bool {
	top := topName(a.Path)
	switch {
	case strings.HasPrefix(top, "ipconfig"),
		slices.Contains([]string{"ciuser", "cipassword", "cicustom", "searchdomain", "nameserver"}, top):
		return true
	case a.After == "" && !slices.Contains([]string{"hostpci", "pci", "pcis", "serial", "tpm_state", "args"}, top):
		// The provider plans to clear what the code leaves out, and then leaves it as it is.
		return false
	}
	switch top {
	case "agent", "args", "bios", "boot", "cores", "cpu_type", "efidisk", "hostpci", "kvm", "machine", "numa",
		"pci", "pcis", "qemu_os", "rng", "scsihw", "serial", "sockets", "tpm_state", "vga":
		return true
	case "ciupgrade":
		return a.After == "true"
	case "cpu", "vcpus":
		name := lastName(a.Path)
		return name != "limit" && name != "units" && (name != "vcores" && name != "vcpus" || !hotplugs(r, "cpu"))
	case "memory", "network":
		return !hotplugs(r, top)
	case "usb", "usbs":
		return !hotplugs(r, "usb")
	}
	return false
}

func telmateGuestRestarts(_ *plan.Resource, a plan.Attribute) bool {
	return a.After != "" && (topName(a.Path) == "features" || topName(a.Path) == "dns")
}
