package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
)

var cloudInitRules = []Rule{
	{
		ID: "pve-cloudinit-drive", Severity: Warn, check: cloudInitDrive,
		Summary: "A Telmate VM has cloud-init settings but no cloud-init drive",
		Explanation: "The VM never gets its user, keys or address. Add a `cloudinit` disk (provider version 3), " +
			"`cloudinit_cdrom_storage` (version 2), or a `proxmox_cloud_init_disk` in a CD-ROM drive.",
	},
	{
		ID: "pve-windows-cloudinit", Severity: Info, check: eachChange(windowsCloudInit),
		Summary:     "A Windows guest has cloud-init settings",
		Explanation: "Windows reads them only if its image has cloudbase-init.",
	},
	{
		ID: "pve-snippets-ssh", Severity: Warn, check: snippetsSSH,
		Summary: "The provider may be unable to upload a snippet",
		Explanation: "bpg/proxmox uploads snippets over SSH, where an API token does not work. The storage must also " +
			"allow `snippets` content. If you configure SSH only through `PROXMOX_VE_SSH_*`, turn this rule off.",
	},
}

func cloudInitDrive(rv *review) (findings []Finding) {
	hasImage := false
	for r := range rv.resources() {
		hasImage = hasImage || r.Type == "proxmox_cloud_init_disk"
	}
	lacksDrive := func(vm plan.Value) bool { return telmateCloudInit(vm) && !mayHaveDrive(vm, hasImage) }
	for _, r := range rv.changed {
		if r.Type != telmateVM || !newlyTrue(r, lacksDrive) {
			continue
		}
		storage := `"local-lvm"`
		if disks := r.GuestAfter().Disks(); len(disks) > 0 && disks[0].Datastore != "" {
			storage = hclString(disks[0].Datastore)
		}
		f := about(r, "has cloud-init settings but no cloud-init drive,",
			"so it will start without its user, keys and address.")
		findings = append(findings, f.fix("Add the drive.").paste(inside(r, driveFor(r.After, storage))))
	}
	return findings
}

// newlyTrue reports whether a condition holds for an object that the apply creates, or starts to hold in an update.
func newlyTrue(r *plan.Resource, holds func(plan.Value) bool) bool {
	return (creates(r) || r.Action == plan.Update && !holds(r.Before)) && holds(r.After)
}

// driveFor writes a cloud-init drive in the syntax that the VM uses.
func driveFor(vm plan.Value, storage string) string {
	switch keys := vm.Keys(); {
	case slices.Contains(keys, "cloudinit_cdrom_storage"):
		return "cloudinit_cdrom_storage = " + storage
	case !vm.Get("disk").Empty():
		return "disk {\n  slot    = \"ide2\"\n  type    = \"cloudinit\"\n  storage = " + storage + "\n}"
	case !vm.Get("disks").Empty():
		return "# inside its disks block\n" +
			"ide {\n  ide2 {\n    cloudinit {\n      storage = " + storage + "\n    }\n  }\n}"
	}
	return "disks {\n  ide {\n    ide2 {\n      cloudinit {\n        storage = " + storage + "\n      }\n    }\n  }\n}"
}

var telmateCloudInitSettings = []string{"ciuser", "cipassword", "cicustom", "sshkeys", "ipconfig0", "ipconfig1"}

func telmateCloudInit(vm plan.Value) bool {
	return vm.Get("os_type").Text() == "cloud-init" ||
		slices.ContainsFunc(telmateCloudInitSettings, func(key string) bool { return vm.Get(key).Text() != "" })
}

// mayHaveDrive reports whether a Telmate VM may have a cloud-init drive. An unknown value may be such a drive, and
// so may a slot that is left as it is in the template.
func mayHaveDrive(vm plan.Value, hasImage bool) bool {
	isImage := func(iso plan.Value) bool {
		name := iso.Text()
		return iso.Unknown() || hasImage && name != "" ||
			strings.Contains(name, "tf-ci-") || strings.Contains(name, "cloudinit")
	}
	if !vm.Get("cloudinit_cdrom_storage").Empty() || vm.Get("disk").Unknown() || vm.Get("disks").Unknown() {
		return true
	}
	for _, d := range vm.Get("disk").List() {
		if kind := d.Get("type"); kind.Unknown() || kind.Text() == "cloudinit" || kind.Text() == "ignore" ||
			isImage(d.Get("iso")) || d.Get("media").Text() == "cdrom" && isImage(d.Get("volume")) {
			return true
		}
	}
	for _, bus := range [...]string{"ide", "sata", "scsi", "virtio"} {
		slots := vm.Get("disks", bus).Index(0)
		for _, name := range slots.Keys() {
			slot := slots.Get(name)
			if !slot.Get("cloudinit").Empty() || slot.Get("ignore").Bool() || isImage(slot.Get("cdrom", "iso")) {
				return true
			}
		}
	}
	return false
}

func windowsCloudInit(_ *review, r *plan.Resource) Finding {
	// Proxmox calls them win11, w2k8, wvista and wxp.
	applies := func(vm plan.Value) bool {
		if r.Type == telmateVM {
			return strings.HasPrefix(vm.Get("qemu_os").Text(), "w") && telmateCloudInit(vm)
		}
		return r.Type == bpgVM && strings.HasPrefix(vm.Get("operating_system", "type").Text(), "w") &&
			!vm.Get("initialization").Empty()
	}
	if !newlyTrue(r, applies) {
		return Finding{}
	}
	return about(r, "runs Windows and has cloud-init settings. They take effect only if its image has cloudbase-init.").
		on("initialization")
}

func snippetsSSH(rv *review) (findings []Finding) {
	storages := rv.storages()
	for _, r := range rv.changed {
		if kind(r) != "file" || !creates(r) || !needsSSH(r.After) {
			continue
		}
		storage := storages[r.After.Get("datastore_id").Text()]
		if storage != nil && contentOf(r.After) == "snippets" && refuses(storage, "snippets") {
			f := about(r, "is uploaded to a storage that does not allow snippets.").on("datastore_id")
			findings = append(findings, f.fix("Add `snippets` to the `content` of", code(storage.Address)+"."))
		}
		p := rv.providerOf(r)
		if p == nil || p.has("ssh") || p.has("password") && !p.has("api_token") {
			continue
		}
		f := about(r, "is uploaded over SSH, and the provider has no `ssh` block. An API token does not work for SSH.").
			fix("Add an `ssh` block to the provider, unless `PROXMOX_VE_SSH_*` is set where applies run.").
			paste("# in the provider block\nssh {\n  agent    = true\n  username = \"terraform\"\n}")
		if !p.has("api_token") {
			// The API credentials come from the environment, so the SSH credentials may come from there too.
			f.Severity = Info
		}
		findings = append(findings, f)
	}
	return findings
}

func needsSSH(file plan.Value) bool {
	return !slices.Contains([]string{"", "iso", "vztmpl", "import"}, contentOf(file))
}

// contentOf returns a file's content type. If the code sets no type, the provider treats a YAML file as a snippet.
func contentOf(file plan.Value) string {
	name := cmp.Or(file.Get("source_file", "path").Text(), file.Get("source_raw", "file_name").Text())
	content := file.Get("content_type").Text()
	if content != "" || path.Ext(name) != ".yaml" && path.Ext(name) != ".yml" {
		return content
	}
	return "snippets"
}

func refuses(storage *plan.Resource, content string) bool {
	listed := storage.After.Get("content")
	return len(listed.List()) > 0 && !slices.Contains(texts(listed), content)
}

func texts(list plan.Value) (all []string) {
	for _, element := range list.List() {
		all = append(all, element.Text())
	}
	return all
}
