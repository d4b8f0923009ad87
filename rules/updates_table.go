package rules

// These tables were made from the schemas and the update functions of bpg/proxmox 0.111 and
// Telmate/proxmox 3.0.2. Package plan finds the updates that take a disk, and reboot.go those that restart a guest.

// The blocks in which the guest types keep each kind of device.
const (
	diskBlocks      = "disk disks " + mountBlocks
	mountBlocks     = "mount mounts mount_point mountpoint rootfs root_mount"
	interfaceBlocks = "network networks network_device network_interface"
	deviceBlocks    = "device_passthrough hostpci pci pcis usb usbs virtiofs"
)

// Effects that several rows have.
const (
	prunesBackups   = "keeps fewer backups, so the next backup job can permanently delete older backups"
	shutsDown       = "is shut down"
	mayNotBoot      = "may no longer boot"
	coversLess      = "may no longer back up everything that it backs up now"
	runsLessOften   = "may run less often"
	cutsStorage     = "may become unusable for the guests and backups on it"
	losesMount      = "loses a mount or a device, or finds it elsewhere"
	becomesReadOnly = "can no longer write to a disk"
	losesNetwork    = "may lose its network connection"
	cutsNetwork     = "may disconnect the guests and nodes that use it"
	blocksTraffic   = "may block traffic that passes now"
	leavesHA        = "may no longer be restarted by HA after a failure"
	movesGuests     = "may move guests, or leave them no node to run on"
	locksOut        = "may lock out the users and programs that depend on it"
)

var expiryHarms = []harm{
	{kinds: "backup_job", names: "prune_backups", when: keepsFewer, effect: prunesBackups},
	{kinds: "backup_job", names: "maxfiles", when: limitFalls, effect: prunesBackups},
	{kinds: "backup_job", names: "remove", when: turnsOn, effect: prunesBackups},
	{kinds: "datastore", names: "backups prune_backups", when: keepsFewer, effect: prunesBackups},
	{
		kinds: "storage_pbs", names: "encryption_key generate_encryption_key", when: departs,
		effect: "loses its encryption key, without which its backups cannot be read",
	},
	{
		kinds: "ceph_pool", names: "size", when: becomes("1"),
		effect: "keeps only one copy of its data, so one failed disk loses it",
	},
	{
		kinds: "realm_sync", names: "remove_vanished purge full", when: isSet,
		effect: "deletes the users, groups or ACLs that the directory lacks",
	},
}

var stopHarms = []harm{
	{kinds: "guest", names: "started start", when: turnsOff, effect: shutsDown},
	{kinds: "guest", names: "vm_state power_state hastate", when: becomes("stopped", "disabled"), effect: shutsDown},
	{
		kinds: "haresource", names: "state", when: becomes("stopped", "disabled"), created: true,
		effect: "makes HA shut its guest down",
	},
	{kinds: "container", names: "target_node", when: isReplaced, effect: "is stopped to move it to another node"},
	{
		kinds: "container", blocks: mountBlocks, names: "storage",
		when: isReplaced, effect: "must be stopped to move a volume",
	},
	{kinds: "lxc_disk", names: "storage", when: isReplaced, effect: "can be moved only while its container is stopped"},
}

var bootHarms = []harm{
	{kinds: "guest", names: "bios scsi_hardware scsihw arch unprivileged", when: isReplaced, effect: mayNotBoot},
	{kinds: "guest", names: "hook_script_file_id hookscript lock", when: isSet, effect: mayNotBoot},
	{kinds: "guest", names: "boot boot_order", when: losesBootDevice, effect: mayNotBoot},
	{kinds: "guest", blocks: "cpu", names: "architecture", when: isReplaced, effect: mayNotBoot},
	{kinds: "lxc", names: "unprivileged", when: either(turnsOn, ends), effect: mayNotBoot},
	{
		kinds: "container", blocks: "features", names: "create_device_nodes fuse keyctl mknod mount nesting nfs smb",
		when: either(loses, isRemoved), effect: "loses a feature that its services may need to start",
	},
	{
		kinds: "guest", names: "on_boot onboot start_on_boot start_at_node_boot", when: ends,
		effect: "stays off after its node restarts",
	},
	{
		kinds: "hardware_mapping_*", names: "map", when: loses,
		effect: "loses a device or a path, so the guests that use it may not start",
	},
}

var backupHarms = []harm{
	{
		kinds: "backup_job", names: "enabled",
		when: turnsOff, effect: "is turned off, so its guests are no longer backed up",
	},
	{kinds: "backup_job", names: "all", when: ends, effect: coversLess},
	{kinds: "backup_job", names: "vmid pool", when: losesGuests, effect: coversLess},
	{kinds: "backup_job", names: "node", when: isSet, effect: coversLess},
	{kinds: "backup_job", names: "exclude exclude_path", when: gains, effect: coversLess},
	{kinds: "backup_job", names: "storage", when: departs, effect: "no longer writes its backups to the same storage"},
	{
		kinds: "backup_job", names: "mode",
		when: becomes("stop", "suspend"), effect: "interrupts its guests for each backup",
	},
	{kinds: "backup_job", names: "script", when: isSet, effect: "runs a script that can make each backup fail"},
	{kinds: "backup_job", names: "protected", when: ends, effect: "no longer protects its backups from pruning"},
	{
		kinds: "backup_job", names: "prune_backups", when: ends,
		effect: "falls back to the retention of its storage, which may be shorter",
	},
	{kinds: "backup_job replication", names: "schedule", when: mayRunLessOften, effect: runsLessOften},
	{
		kinds: "replication", names: "disable",
		when: turnsOn, effect: "is turned off, so the replica of its guest becomes outdated",
	},
	{
		kinds: "datastore", blocks: "backups", names: "max_protected_backups", when: limitFalls,
		effect: "allows fewer protected backups, so new ones may fail",
	},
	{kinds: "guest", blocks: diskBlocks, names: "backup", when: turnsOff, effect: "has a disk left out of its backups"},
	{
		kinds: "guest", blocks: diskBlocks, names: "replicate",
		when: turnsOff, effect: "has a disk left out of replication",
	},
	{kinds: "lxc_disk", names: "backup replicate", when: ends, effect: "is left out of backups or replication"},
	{
		kinds: "guest", names: "pool pool_id", when: departs,
		effect: "leaves its pool, and with it that pool's backup jobs and permissions",
	},
}

var storageHarms = []harm{
	{kinds: "datastore", names: "disable", when: turnsOn, effect: cutsStorage},
	{kinds: "datastore", names: "nodes", when: narrows, effect: cutsStorage},
	{kinds: "datastore", names: "content", when: loses, effect: cutsStorage},
	{
		kinds: "datastore", when: changes, effect: cutsStorage,
		except: "backups blocksize content create_base_path create_subdirs disable encryption_key " +
			"encryption_key_fingerprint generate_encryption_key generated_encryption_key id nodes preallocation " +
			"prune_backups thin_provision wipe_removed_volumes",
	},
	{kinds: "ceph_pool", names: "size min_size", when: falls, effect: "survives fewer failures"},
	{kinds: "ceph_pool", names: "min_size", when: rises, effect: "stops all writes after fewer failures"},
	{kinds: "ceph_pool", names: "application crush_rule", when: departs, effect: cutsStorage},
	{
		kinds: "guest", blocks: mountBlocks, names: "mp path guest_path host_path",
		when: either(isReplaced, isUnmounted), effect: losesMount,
	},
	{kinds: "lxc", blocks: "mountpoint", names: "volume", when: bindsElsewhere, effect: losesMount},
	{kinds: "guest", blocks: "disk disks", names: "serial wwn", when: departs, effect: losesMount},
	{
		kinds: "guest", blocks: deviceBlocks, names: "device_id host id mapping mapping_id path port_id raw_id",
		when: either(departs, isRemoved), effect: losesMount,
	},
	{kinds: "lxc_disk", names: "mp slot", when: changes, effect: "is mounted again, possibly at another path"},
	{kinds: "guest", blocks: diskBlocks, names: "read_only readonly ro", when: turnsOn, effect: becomesReadOnly},
	{kinds: "guest", blocks: "device_passthrough", names: "deny_write", when: turnsOn, effect: becomesReadOnly},
	{
		kinds: "guest", blocks: diskBlocks, names: "cache", when: becomes("unsafe"),
		effect: "loses recent writes whenever its node fails",
	},
}

var networkHarms = []harm{
	{
		kinds: "running", blocks: interfaceBlocks, names: "bridge",
		when: either(departs, isRemoved), effect: losesNetwork,
	},
	{
		kinds: "running", blocks: interfaceBlocks, names: "mtu tag vlan_id vlan_native",
		when: retags, effect: losesNetwork,
	},
	{kinds: "running", blocks: interfaceBlocks, names: "trunks", when: loses, effect: losesNetwork},
	{
		kinds: "running", blocks: interfaceBlocks, names: "hwaddr mac mac_address macaddr model name",
		when: isReplaced, effect: losesNetwork,
	},
	{
		kinds: "running", blocks: interfaceBlocks, when: departs, effect: losesNetwork,
		names: "address dhcp gateway gw gw6 ip ip6 ipv4_address ipv4_dhcp ipv4_gateway " +
			"ipv6_address ipv6_dhcp ipv6_gateway slaac",
	},
	{
		kinds: "running", blocks: interfaceBlocks, names: "disconnected firewall link_down",
		when: turnsOn, effect: losesNetwork,
	},
	{kinds: "running", blocks: interfaceBlocks, names: "connected enabled", when: turnsOff, effect: losesNetwork},
	{kinds: "cloned_vm", blocks: "delete", names: "network", when: gains, effect: losesNetwork},

	{
		kinds: "network_* sdn_*", names: "exit_nodes interface_names peers ports slaves vids",
		when: loses, effect: cutsNetwork,
	},
	{kinds: "network_* sdn_*", names: "autostart", when: turnsOff, effect: cutsNetwork},
	{
		kinds: "network_* sdn_*", when: departs, effect: cutsNetwork,
		names: "address address6 advertise_subnets dhcp dhcp_dns_server dhcp_range gateway gateway6 ip ip6 snat",
	},
	{kinds: "sdn_*", names: "nodes", when: narrows, effect: cutsNetwork},
	{
		kinds: "network_* sdn_*", when: changes, effect: cutsNetwork,
		except: "address address6 advertise_subnets alias autostart comment " +
			"dhcp dhcp_dns_server dhcp_range dns dns_zone " +
			"dns_zone_prefix exit_nodes gateway gateway6 id interface_names ip ip6 nodes on_create on_destroy peers " +
			"pending ports reverse_dns slaves snat state timeout_reload vids",
	},
	{kinds: "dns hosts", names: "servers entry", when: loses, effect: "may keep the node from resolving names"},
	{kinds: "cluster_options", names: "migration_cidr", when: isSet, effect: "may break migrations and replication"},

	{kinds: "cluster_firewall", names: "enabled", when: turnsOn, created: true, effect: blocksTraffic},
	{
		kinds: "firewall_options node_firewall", names: "enabled ipfilter macfilter",
		when: turnsOn, effect: blocksTraffic,
	},
	{kinds: "firewall_options node_firewall", names: "dhcp ndp radv", when: ends, effect: blocksTraffic},
	{kinds: "node_firewall", names: "nftables", when: changes, effect: blocksTraffic},
	{
		kinds: "node_firewall", names: "nf_conntrack_max nf_conntrack_tcp_timeout_established",
		when: falls, effect: blocksTraffic,
	},
	{
		kinds: "cluster_firewall firewall_options", names: "forward_policy input_policy output_policy",
		when: becomes("DROP", "REJECT"), effect: blocksTraffic,
	},
	{
		kinds: "firewall_rules cluster_firewall_security_group", names: "rule",
		when: letsLessThrough, effect: blocksTraffic,
	},
	{
		kinds: "firewall_alias firewall_ipset cluster_firewall_security_group", names: "cidr name",
		when: loses, effect: blocksTraffic,
	},
}

var safeguardHarms = []harm{
	{kinds: "guest", names: "protection", when: ends, effect: "is no longer protected against deletion"},
	{kinds: "guest", names: "hastate", when: either(ends, becomes("ignored")), effect: leavesHA},
	{kinds: "haresource", names: "state", when: becomes("ignored"), effect: leavesHA},
	{kinds: "haresource", names: "max_relocate max_restart", when: turnsOff, effect: leavesHA},
	{kinds: "guest haresource", names: "group hagroup", when: changes, effect: movesGuests},
	{kinds: "hagroup harule", names: "nodes resources", when: loses, effect: movesGuests},
	{kinds: "hagroup harule", names: "disable restricted strict", when: turnsOn, effect: movesGuests},
	{kinds: "harule", names: "affinity", when: departs, effect: movesGuests},
	{kinds: "cluster_options", names: "crs_ha_auto_rebalance", when: turnsOn, effect: movesGuests},
	{
		kinds: "cluster_options", names: "ha_shutdown_policy", when: changes,
		effect: "changes what happens to guests when a node shuts down",
	},
	{
		kinds: "cluster_firewall firewall_options node_firewall", names: "enabled", when: ends,
		effect: "turns the firewall off",
	},
}

var accessHarms = []harm{
	{kinds: "user", names: "enabled", when: turnsOff, effect: locksOut},
	{kinds: "user user_token", names: "expiration_date", when: expiresSooner, effect: locksOut},
	{kinds: "user group", names: "acl groups", when: loses, effect: locksOut},
	{kinds: "user_token", names: "privileges_separation", when: turnsOn, effect: locksOut},
	{kinds: "role", names: "privileges", when: losesNarrowPrivilege, effect: locksOut},
	{
		kinds: "realm_ldap realm_openid", when: departs, effect: locksOut,
		names: "base_dn bind_dn client_id issuer_url mode port server1 user_attr username_claim",
	},
}
