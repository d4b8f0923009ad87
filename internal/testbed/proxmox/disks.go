package proxmox

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	diskKey = regexp.MustCompile(`^((ide|sata|scsi|virtio|efidisk|tpmstate|mp|unused)\d+|rootfs)$`)
	// newVolume is how a call asks for a new disk: a storage, and a size in GiB.
	newVolume = regexp.MustCompile(`^([\w.-]+):([\d.]+)$`)
)

// disk is a disk's setting, with its volume first.
type disk struct{ properties }

func parseDisk(value string) disk {
	p := parseProperties(value)
	volume := cmp.Or(p.get("file"), p.get("volume"))
	if i := slices.IndexFunc(p, func(part string) bool { return !strings.Contains(part, "=") }); i >= 0 {
		volume = p[i]
		p = slices.Delete(p, i, i+1)
	}
	options := p.without("file", "volume")
	slices.Sort(options)
	return disk{append(properties{volume}, options...)}
}

func (d disk) volume() string { return d.properties[0] }

// storage is "" for a host's path and for an empty drive.
func (d disk) storage() string {
	if storage, _, stored := strings.Cut(d.volume(), ":"); stored {
		return storage
	}
	return ""
}

func (d disk) cloudInit() bool { return strings.HasSuffix(d.volume(), "cloudinit") }

// allocated reports whether it is a volume of the guest's own, unlike an ISO or a host's path.
func (d disk) allocated() bool {
	return d.storage() != "" && (d.get("media") != "cdrom" || d.cloudInit())
}

// saved reports whether a backup includes the disk in a slot.
func (d disk) saved(slot string) bool {
	if flag := d.get("backup"); flag != "" {
		return isTrue(flag)
	}
	return !strings.HasPrefix(slot, "mp") && !strings.HasPrefix(slot, "unused")
}

// disks returns the slots that have a volume of the guest's own, in order.
func (g *Guest) disks() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.Config)), func(key string) bool {
		return !diskKey.MatchString(key) || !parseDisk(g.Config[key]).allocated()
	})
}

// place puts a disk in a slot, as a new volume on a storage.
func (g *Guest) place(slot string, d disk, storage string) {
	volume := fmt.Sprintf("%s:vm-%d-cloudinit", storage, g.VMID)
	for n := 0; !d.cloudInit(); n++ {
		volume = fmt.Sprintf("%s:vm-%d-disk-%d", storage, g.VMID, n)
		if g.slotOf(volume) == "" {
			break
		}
	}
	g.Config[slot] = append(properties{volume}, d.without("format", "import-from")[1:]...).String()
}

func (g *Guest) slotOf(volume string) string {
	for _, slot := range g.disks() {
		if parseDisk(g.Config[slot]).volume() == volume {
			return slot
		}
	}
	return ""
}

// detach empties a slot. Its volume stays as an unused one, with its data, unless it was unused already.
func (g *Guest) detach(slot string) {
	d := parseDisk(g.Config[slot])
	data, written := g.Data[slot]
	delete(g.Config, slot)
	delete(g.Data, slot)
	if !d.allocated() || d.cloudInit() || strings.HasPrefix(slot, "unused") {
		return
	}
	n := 0
	for g.Config[fmt.Sprint("unused", n)] != "" {
		n++
	}
	g.Config[fmt.Sprint("unused", n)] = d.volume()
	if written {
		g.Data[fmt.Sprint("unused", n)] = data
	}
}

// setDisk changes a disk's options, or puts another volume in its slot.
func (g *Guest) setDisk(slot, value string) {
	d, old := parseDisk(value), parseDisk(g.Config[slot])
	if d.volume() != old.volume() {
		g.detach(slot)
	}
	switch fresh := newVolume.FindStringSubmatch(d.volume()); {
	case fresh != nil:
		gigabytes, _ := strconv.ParseFloat(fresh[2], 64) // The pattern admits only digits and dots.
		size := int64(gigabytes * (1 << 30))
		if strings.HasPrefix(slot, "efidisk") || strings.HasPrefix(slot, "tpmstate") {
			size = 4 << 20
		}
		g.place(slot, disk{d.with("size", formatSize(size))}, fresh[1])
	case d.cloudInit():
		g.place(slot, disk{d.with("media", "cdrom")}, d.storage())
	case d.volume() == old.volume() && old.get("size") != "":
		g.Config[slot] = d.with("size", old.get("size")).without("format").String()
	default:
		g.Config[slot] = d.String()
	}
}

const sizeUnits = "KMGT"

// parseSize reads such as "8G" or a number of bytes.
func parseSize(text string) int64 {
	digits := strings.TrimRight(text, sizeUnits)
	n, _ := strconv.ParseFloat(digits, 64) // A disk without a size counts as empty.
	if unit := text[len(digits):]; unit != "" {
		n *= float64(int64(1) << (10 * (strings.Index(sizeUnits, unit) + 1)))
	}
	return int64(n)
}

// formatSize uses the largest unit that divides a size.
func formatSize(size int64) string {
	unit := ""
	for i := 0; i < len(sizeUnits) && size > 0 && size%1024 == 0; i++ {
		size /= 1024
		unit = sizeUnits[i : i+1]
	}
	return fmt.Sprint(size, unit)
}

// checkAllocation refuses a new volume on a storage that the node lacks, or that the caller may not fill.
func (s *Server) checkAllocation(c call, node, storage string) *failure {
	_, missing := s.storageAt(node, storage)
	return cmp.Or(s.check(c, "/storage/"+storage, "Datastore.AllocateSpace"), missing)
}

func (s *Server) resize(c call, g *Guest) (any, *failure) {
	slot := c.FormValue("disk")
	d := parseDisk(g.Config[slot])
	if !d.allocated() {
		return nil, serverError("disk '%s' does not exist", slot)
	}
	if refusal := s.checkAllocation(c, g.Node, d.storage()); refusal != nil {
		return nil, refusal
	}
	asked, relative := strings.CutPrefix(c.FormValue("size"), "+")
	size, old := parseSize(asked), parseSize(d.get("size"))
	if relative {
		size += old
	}
	if size < old {
		return s.ended(c, "resize", g.VMID, "shrinking disks is not supported"), nil
	}
	g.Config[slot] = d.with("size", formatSize(size)).String()
	return s.ended(c, "resize", g.VMID, ""), nil
}

func (s *Server) moveDisk(c call, g *Guest) (any, *failure) {
	slot, storage := c.FormValue("disk"), c.FormValue("storage")
	if refusal := s.checkAllocation(c, g.Node, storage); refusal != nil {
		return nil, refusal
	}
	g.place(slot, parseDisk(g.Config[slot]), storage)
	return s.ended(c, "qmmove", g.VMID, ""), nil
}
