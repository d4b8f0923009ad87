resource "proxmox_vm_qemu" "guest" {
  vmid            = 1210
  name            = "app01"
  target_node     = "pve01"
  pool            = "terraform"
  clone           = "debian${var.release}-tpl"
  tags            = "app;terraform"
  bios            = "ovmf"
  machine         = "q35"
  agent           = 1
  memory          = var.memory
  scsihw          = "virtio-scsi-pci"
  skip_ipv6       = true
  clone_wait      = 0
  additional_wait = 0
  vm_state        = "running"

  os_type   = "cloud-init"
  ciuser    = "ops"
  ipconfig0 = "ip=10.20.0.130/24,gw=10.20.0.1"

  cpu {
    cores = 2
  }

  network {
    id     = 0
    model  = "virtio"
    bridge = "vmbr0"
    tag    = 20
  }

  serial {
    id = 0
  }

  startup_shutdown {
    order            = -1
    shutdown_timeout = -1
    startup_delay    = -1
  }

  disks {
    scsi {
      scsi0 {
        disk {
          storage = "ceph-vm"
          size    = "40G"
        }
      }
      scsi1 {
        disk {
          storage = "local-lvm"
          size    = "100G"
        }
      }
    }
    ide {
      ide2 {
        cloudinit {
          storage = "ceph-vm"
        }
      }
    }
  }
}
