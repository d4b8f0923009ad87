resource "proxmox_virtual_environment_vm" "guest" {
  vm_id     = 1201
  name      = "web01"
  node_name = "pve01"
  pool_id   = "terraform"
  tags      = ["terraform", "web"]

  clone {
    vm_id = 9000 + var.release - 12
  }

  memory {
    dedicated = var.memory
  }

  agent {
    enabled = true
  }

  network_device {
    bridge  = "vmbr0"
    vlan_id = 20
  }

  disk {
    interface    = "scsi0"
    datastore_id = "ceph-vm"
    size         = 40
  }

  disk {
    interface    = "scsi1"
    datastore_id = "local-lvm"
    size         = 100
  }

  initialization {
    datastore_id = "ceph-vm"

    ip_config {
      ipv4 {
        address = "10.20.0.121/24"
        gateway = "10.20.0.1"
      }
    }
  }
}
