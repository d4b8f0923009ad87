package plan

import (
	"slices"
	"strings"
)

// This file finds the settings of a new guest for which Proxmox requires extra privileges.

// IsClone reports whether the guest is made as a copy of another.
func (g GuestConfig) IsClone() bool { return !g.values.Get("clone").Empty() || !g.Origin().VMID.Null() }

// HasTags reports whether the guest is known to get a tag.
func (g GuestConfig) HasTags() bool {
	tags := g.values.Get("tags")
	return len(tags.List()) > 0 || strings.Trim(tags.Text(), " ;,") != ""
}

// IsPrivileged reports whether the guest is known to be a privileged container.
func (g GuestConfig) IsPrivileged() bool {
	unprivileged := g.values.Get("unprivileged")
	// bpg and Telmate's proxmox_lxc, unlike its proxmox_lxc_guest, make a privileged one by default.
	byDefault := unprivileged.Null() && g.t.vmid != "guest_id"
	return g.t.kind == Container && (byDefault || unprivileged.Text() == "false" || g.values.Get("privileged").Bool())
}

// HasStartupOrder reports whether the guest gets a place or a delay in its node's boot or shutdown.
func (g GuestConfig) HasStartupOrder() bool {
	for _, name := range []string{"startup", "startup_shutdown"} {
		setting := g.values.Get(name)
		if setting.Text() != "" {
			return true
		}
		block := setting.Index(0)
		for _, key := range block.Keys() {
			if n, known := block.Get(key).Int(); known && n >= 0 { // -1 stands for unset
				return true
			}
		}
	}
	return false
}

// RootOnlySetting names a setting of a new container that only root@pam may set, or returns "".
func (g GuestConfig) RootOnlySetting() string {
	if g.t.kind != Container {
		return ""
	}
	v := g.values
	isBind := func(mount Value) bool { return strings.HasPrefix(mount.Get("volume").Text(), "/") }
	has := func(feature string) bool { return v.Get("features", feature).Bool() }
	mounts := v.Get("features", "mount")
	switch {
	case slices.ContainsFunc(slices.Concat(v.Get("mount_point").List(), v.Get("mountpoint").List()), isBind):
		return "a bind mount"
	case len(v.Get("device_passthrough").List()) > 0:
		return "a device"
	case v.Get("hook_script_file_id").Text() != "" || v.Get("hookscript").Text() != "":
		return "a hook script"
	case has("fuse") || has("keyctl") || has("mknod") || len(mounts.List()) > 0 || mounts.Text() != "":
		return "a feature other than nesting"
	case has("nesting") && g.IsPrivileged():
		return "nesting while it is privileged"
	}
	return ""
}
