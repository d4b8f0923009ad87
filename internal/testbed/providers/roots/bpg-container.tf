resource "proxmox_virtual_environment_container" "guest" {
  vm_id        = 1250
  node_name    = "pve01"
  pool_id      = "terraform"
  unprivileged = true

  operating_system {
    template_file_id = "local:vztmpl/debian-${var.release}.tar.zst"
    type             = "debian"
  }

  memory {
    dedicated = var.memory
  }

  disk {
    datastore_id = "ceph-vm"
    size         = 8
  }

  mount_point {
    volume = "local-lvm"
    size   = "50G"
    path   = "/srv"
    backup = true
  }

  mount_point {
    volume = "ceph-vm"
    size   = "10G"
    path   = "/var/cache"
  }

  network_interface {
    name   = "eth0"
    bridge = "vmbr0"
  }

  initialization {
    hostname = "dns01"

    ip_config {
      ipv4 {
        address = "10.20.0.150/24"
        gateway = "10.20.0.1"
      }
    }
  }
}
