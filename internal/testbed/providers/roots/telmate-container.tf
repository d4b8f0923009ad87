resource "proxmox_lxc" "guest" {
  vmid         = 1260
  hostname     = "cache01"
  target_node  = "pve01"
  pool         = "terraform"
  ostemplate   = "local:vztmpl/debian-${var.release}.tar.zst"
  unprivileged = true
  memory       = var.memory
  start        = true

  rootfs {
    storage = "ceph-vm"
    size    = "8G"
  }

  mountpoint {
    key     = "0"
    slot    = 0
    storage = "local-lvm"
    size    = "50G"
    mp      = "/srv"
  }

  network {
    name   = "eth0"
    bridge = "vmbr0"
    ip     = "10.20.0.160/24"
    gw     = "10.20.0.1"
  }
}
