package providers

import (
	"embed"
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

//go:embed roots
var roots embed.FS

// Example is a root module with one guest, in the pool terraform, that has volumes on two storages.
type Example struct {
	// Name is the name of its file in the folder roots, without ".tf".
	Name     string
	Provider Provider
	Address  string
	VMID     int
	// Slots are the disks that a backup holds.
	Slots []string
}

// Examples has a VM and a container of each provider. The VMs are clones of a UEFI template.
var Examples = []Example{
	{"bpg-vm", BPG, "proxmox_virtual_environment_vm.guest", 1201, []string{"scsi0", "scsi1", "efidisk0"}},
	{"bpg-container", BPG, "proxmox_virtual_environment_container.guest", 1250, []string{"rootfs", "mp0"}},
	{"telmate-vm", Telmate, "proxmox_vm_qemu.guest", 1210, []string{"scsi0", "scsi1", "efidisk0"}},
	// proxmox_lxc never sends backup=1, whatever the code says, so no backup holds its mount point.
	{"telmate-container", Telmate, "proxmox_lxc.guest", 1260, []string{"rootfs"}},
}

// Files returns the example's code. Changing the variable memory updates its guest.
// Changing release from 12 to 13 replaces it.
func (e Example) Files() testbed.Files {
	guest, err := roots.ReadFile("roots/" + e.Name + ".tf")
	if err != nil {
		panic(err)
	}
	return testbed.Files{
		"main.tf":      string(guest),
		"variables.tf": "variable \"memory\" { default = 2048 }\nvariable \"release\" { default = 12 }\n",
		"providers.tf": fmt.Sprintf("terraform {\nrequired_providers {\n%s}\n}\nprovider \"proxmox\" {\n%s\n}\n",
			e.Provider.requirement("proxmox"), e.Provider.settings),
	}
}

// NewCluster starts a cluster with what the examples need, and with the backup storage pbs-local.
func NewCluster(t testing.TB) *proxmox.Server {
	t.Helper()
	pve := proxmox.New(t, "9.0.3")
	images := []string{"debian-12.tar.zst", "debian-13.tar.zst"}
	pve.AddStorage(
		proxmox.Storage{Name: "ceph-vm", Content: "images,rootdir", FreeGB: 900},
		proxmox.Storage{Name: "local-lvm", Node: "pve01", Content: "images,rootdir", FreeGB: 900},
		proxmox.Storage{Name: "local", Content: "vztmpl", Templates: images},
		proxmox.Storage{Name: "pbs-local", Content: "backup", FreeGB: 900, KeepDaily: 7},
	)
	pve.Put(template(9000, "debian12-tpl"), template(9001, "debian13-tpl"))
	return pve
}

func template(vmid int, name string) proxmox.Guest {
	return proxmox.Guest{VMID: vmid, Name: name, Pool: "terraform", Agent: 1, Config: map[string]string{
		"template": "1", "cores": "1", "sockets": "1", "memory": "2048", "agent": "1", "ostype": "l26",
		"bios": "ovmf", "machine": "q35", "serial0": "socket", "scsihw": "virtio-scsi-pci", "boot": "order=scsi0",
		"net0":     "virtio=BC:24:11:00:00:01,bridge=vmbr0",
		"smbios1":  fmt.Sprintf("uuid=00000000-0000-4000-9000-%012d", vmid),
		"efidisk0": fmt.Sprintf("ceph-vm:base-%d-disk-0,efitype=4m,pre-enrolled-keys=1,size=528K", vmid),
		"scsi0":    fmt.Sprintf("ceph-vm:base-%d-disk-1,size=8G", vmid),
		"ide2":     fmt.Sprintf("ceph-vm:vm-%d-cloudinit,media=cdrom", vmid),
	}}
}

// Env returns the variables with which both providers log in to a cluster. The token reads ID=SECRET.
func Env(pve *proxmox.Server, token string) map[string]string {
	id, secret, _ := strings.Cut(token, "=")
	return map[string]string{
		"SSL_CERT_FILE":        pve.CAFile(),
		"PROXMOX_VE_ENDPOINT":  pve.URL(),
		"PROXMOX_VE_API_TOKEN": token,
		"PM_API_URL":           pve.URL() + "/api2/json",
		"PM_API_TOKEN_ID":      id,
		"PM_API_TOKEN_SECRET":  secret,
		"PM_TLS_INSECURE":      "false",
	}
}
