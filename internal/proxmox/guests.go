package proxmox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// resource is a row of /cluster/resources, of any type.
type resource struct {
	Type, Node, Name, Pool, Status, Storage, Content, HAState string
	VMID, Shared, Disk, MaxDisk                               number
}

func (c *Client) resources(ctx context.Context, kind string, types ...string) ([]resource, error) {
	rows, err := get[[]resource](ctx, c, "/cluster/resources?type="+kind)
	return slices.DeleteFunc(rows, func(r resource) bool { return !slices.Contains(types, r.Type) }), err
}

// Guests returns the guests that the token may see, by VMID. Proxmox silently omits the others.
func (c *Client) Guests(ctx context.Context) (map[int64]cluster.Guest, error) {
	rows, err := c.resources(ctx, "vm", "qemu", "lxc")
	if err != nil {
		return nil, err
	}
	guests := map[int64]cluster.Guest{}
	for _, row := range rows {
		guests[int64(row.VMID)] = row.guest()
	}
	return guests, nil
}

func (r resource) guest() cluster.Guest {
	g := cluster.Guest{VMID: int64(r.VMID), Kind: plan.VM, Name: r.Name, Node: r.Node, Pool: r.Pool, Status: r.Status}
	g.InHA = r.HAState != ""
	if r.Type == "lxc" {
		g.Kind = plan.Container
	}
	// A guest without a name is listed as "VM 100" or "CT100".
	standIn := strings.ReplaceAll(g.Name, " ", "")
	if standIn == fmt.Sprint("VM", g.VMID) || standIn == fmt.Sprint("CT", g.VMID) {
		g.Name = ""
	}
	return g
}

// Taken reports whether any guest has a VMID, also one that the token may not see.
func (c *Client) Taken(ctx context.Context, vmid int64) (bool, error) {
	_, err := get[number](ctx, c, fmt.Sprint("/cluster/nextid?vmid=", vmid))
	refusal, ok := errors.AsType[*Refusal](err)
	if ok && (refusal.Status == http.StatusBadRequest || strings.Contains(refusal.Reason, "already exists")) {
		return true, nil
	}
	return false, err
}

// Storages returns the storages that the token may see, once for each node that has them.
func (c *Client) Storages(ctx context.Context) (storages []cluster.Storage, err error) {
	rows, err := c.resources(ctx, "storage", "storage")
	for _, row := range rows {
		storages = append(storages, cluster.Storage{
			Name: row.Storage, Node: row.Node, Shared: row.Shared == 1,
			Active:  cmp.Or(row.Status, "available") == "available",
			Backups: slices.Contains(strings.Split(row.Content, ","), "backup"),
			Size:    int64(row.MaxDisk), Used: int64(row.Disk),
		})
	}
	return storages, err
}

// SnippetStorages returns the storages that hold nothing but snippets, among those that the token may see.
func (c *Client) SnippetStorages(ctx context.Context) (names []string, err error) {
	rows, err := c.resources(ctx, "storage", "storage")
	for _, row := range rows {
		if row.Content == "snippets" {
			names = append(names, row.Storage)
		}
	}
	return names, err
}

// Nodes returns whether each node is online. Any token sees them all.
func (c *Client) Nodes(ctx context.Context) (map[string]bool, error) {
	rows, err := c.resources(ctx, "node", "node")
	if len(rows) == 0 {
		return nil, err
	}
	online := map[string]bool{}
	for _, row := range rows {
		online[row.Node] = row.Status != "offline"
	}
	return online, err
}

func nodePath(node string) string { return "/nodes/" + url.PathEscape(node) }

// guestType is the API's word for a kind of guest.
func guestType(kind plan.GuestKind) string {
	if kind == plan.Container {
		return "lxc"
	}
	return "qemu"
}

func guestPath(g cluster.Guest) string {
	return fmt.Sprintf("%s/%s/%d", nodePath(g.Node), guestType(g.Kind), g.VMID)
}

var diskSlot = regexp.MustCompile(`^((ide|sata|scsi|virtio|efidisk|tpmstate|mp|unused)\d+|rootfs)$`)

var macAddress = regexp.MustCompile(`(?i)=((?:[0-9a-f]{2}:){5}[0-9a-f]{2})(?:,|$)`)

// Config reads a guest's configuration.
func (c *Client) Config(ctx context.Context, g cluster.Guest) (config cluster.Config, err error) {
	s, err := c.settings(ctx, g)
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if disk, own := readDisk(g.VMID, key, s[key]); own && diskSlot.MatchString(key) {
			config.Disks = append(config.Disks, disk)
		}
	}
	config.MACs = s.macs()
	return config, err
}

var volumeOwner = regexp.MustCompile(`\b(?:vm|subvol)-(\d+)-[^/]*$`)

// readDisk parses a setting such as "ceph:vm-100-disk-1,backup=0,size=8G". own is false for a CD-ROM, a cloud-init
// drive, a path on the host and another guest's volume.
func readDisk(vmid int64, slot, setting string) (disk cluster.Disk, own bool) {
	options := map[string]string{}
	for part := range strings.SplitSeq(setting, ",") {
		name, value, named := strings.Cut(part, "=")
		if !named {
			name, value = "volume", part
		}
		options[name] = value
	}
	volume := cmp.Or(options["volume"], options["file"])
	datastore, _, stored := strings.Cut(volume, ":")
	disk = cluster.Disk{Slot: slot, Path: options["mp"], Datastore: datastore}
	disk.Saved = !strings.HasPrefix(slot, "mp") && !strings.HasPrefix(slot, "unused")
	disk.Bytes = plan.ParseSize(options["size"])
	// Without a unit, Proxmox means bytes, where the providers mean GiB.
	if bytes, err := strconv.ParseInt(options["size"], 10, 64); err == nil {
		disk.Bytes = bytes
	}
	if flag, set := options["backup"]; set {
		disk.Saved = slices.Contains([]string{"1", "on", "yes", "true"}, flag)
	}
	owner := volumeOwner.FindStringSubmatch(volume)
	foreign := owner != nil && owner[1] != fmt.Sprint(vmid)
	removable := options["media"] == "cdrom" || strings.Contains(volume, "-cloudinit")
	return disk, stored && !foreign && !strings.HasPrefix(volume, "/") && !removable
}

// errAgentForbidden means that the token lacks the privilege to query a guest agent.
var errAgentForbidden = errors.New("the token may not query the guest agent")

// ping reports whether a VM's agent answers.
func (c *Client) ping(ctx context.Context, g cluster.Guest) (bool, error) {
	_, err := call[json.RawMessage](ctx, c, http.MethodPost, guestPath(g)+"/agent/ping", nil)
	switch {
	case hasStatus(err, http.StatusInternalServerError):
		return false, nil
	case hasStatus(err, http.StatusForbidden):
		return false, errAgentForbidden
	}
	return err == nil, err
}
