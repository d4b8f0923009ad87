package rules

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func TestCorpusOfUpdates(t *testing.T) {
	var least map[string]Severity
	if err := json.Unmarshal(corpus.File(t, "updates", "expect.json"), &least); err != nil || len(least) == 0 {
		t.Fatal(err)
	}
	for name, want := range least {
		planJSON := string(corpus.File(t, "updates", name+".json"))
		if got := Worst(check(t, planJSON, Input{})); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		if verdict, stored := inspect(t, planJSON, site, nil); (len(verdict.Losses) == 1) != (want == Confirm) {
			t.Errorf("%s: wrong backups in %s", name, stored)
		}
	}
}

// updateCases has a line for each update: the type, the values with <OLD|NEW> where they
// differ, and after "=>" the rules that must find it, without their prefix "pve-".
const updateCases = `
VE_vm 'tpm_state':[<{'datastore_id':'a'}|>] => disk-removed reboot
VE_vm 'tpm_state':[<|{'datastore_id':'a'}>] => reboot
VE_vm 'efi_disk':[<{'datastore_id':'a'}|>],'started':false => disk-removed
VE_vm 'efi_disk':[{'pre_enrolled_keys':<false|true>}],'started':false => disk-removed
VE_vm 'efi_disk':[{'pre_enrolled_keys':<null|false>}],'started':false =>
VE_vm 'efi_disk':[{'file_format':<'raw'|'qcow2'>}],'started':false => disk-removed
VE_vm 'efi_disk':[{'datastore_id':<'a'|'b'>,'file_format':<'raw'|'qcow2'>}],'started':false =>
VE_vm 'disk':[{'interface':'ide3'}],'cdrom':[<|{'interface':'ide3'}>] => disk-removed
VE_vm 'disk':[{'interface':'ide0'}],'cdrom':[<|{'interface':'ide3'}>] =>
VE_vm 'disk':[{'interface':'scsi0','path_in_datastore':<'vm-1-disk-0'|'vm-1-disk-1'>}] => disk-removed
proxmox_cloned_vm 'disk':{'scsi0':{'file':<'a:vm-1-disk-0'|'a:vm-1-disk-1'>}} => disk-removed
proxmox_cloned_vm 'disk':{'scsi0':{'media':<'disk'|'cdrom'>}} => disk-removed
proxmox_vm_qemu 'disks':[{'scsi':[{'scsi1':[{<'disk'|'passthrough'>:[{<'size'|'file'>:'8G'}]}]}]}] => disk-removed
proxmox_vm_qemu 'disk':[{'slot':'scsi1','passthrough':true,'disk_file':<'/dev/a'|'/dev/b'>}] => disk-removed
proxmox_lxc 'mountpoint':[{'slot':0,'volume':<'a:vm-1-disk-0'|''>}] =>
proxmox_lxc_disk 'slot':0,'volume':<'a:vm-1-disk-0'|'a:vm-1-disk-1'> => disk-removed
proxmox_lxc_disk 'slot':0,'size':<'8G'|'4G'> => disk-shrink
proxmox_lxc_disk 'slot':0,'size':<'8G'|'9G'> =>
proxmox_lxc 'template':<false|true> => to-template

proxmox_backup_job 'prune_backups':{'keep-daily':<'14'|'2'>} => data-expiry
proxmox_backup_job 'prune_backups':{'keep-daily':<'2'|'14'>} =>
proxmox_backup_job 'prune_backups':{'keep-daily':'2'<,'keep-yearly':'1'|>} => data-expiry
proxmox_backup_job 'prune_backups':<'keep-all=1'|'keep-last=9'> => data-expiry
proxmox_backup_job 'prune_backups':<{'keep-last':'9'}|null> => backup-reduced
proxmox_backup_job 'maxfiles':<0|3> => data-expiry
proxmox_backup_job 'remove':<false|true> => data-expiry
proxmox_storage_nfs 'backups':<null|{'keep_last':1}> => data-expiry
VE_storage_pbs 'backups':[{'keep_weekly':<8|4>}] => data-expiry
VE_storage_pbs 'backups':[{<'keep_weekly':8|'keep_all':true>}] =>
proxmox_storage_pbs 'encryption_key':<'first-key'|'second-key'> => data-expiry
proxmox_ceph_pool 'size':<3|1> => data-expiry storage-change
proxmox_realm_sync 'remove_vanished':<null|'acl;entry'> => data-expiry

VE_vm 'started':<true|false> => stop
VE_vm 'started':<false|true> =>
proxmox_lxc 'start':<true|false> => stop
proxmox_vm_qemu 'vm_state':<'running'|'stopped'> => stop
proxmox_vm_qemu 'hastate':<'started'|'disabled'> => stop
VE_haresource 'state':<'started'|'stopped'> => stop
proxmox_lxc_guest 'target_node':<'a'|'b'> => stop
proxmox_vm_qemu 'target_node':<'a'|'b'> =>
proxmox_lxc_guest 'root_mount':[{'storage':<'a'|'b'>}] => stop
proxmox_lxc_disk 'storage':<'a'|'b'> => stop

VE_vm 'bios':<'ovmf'|'seabios'>,'started':false => boot
VE_vm 'hook_script_file_id':<null|'local:snippets/a.sh'> => boot
VE_vm 'boot_order':[<'scsi0',|>'net0'],'started':false => boot
proxmox_vm_qemu 'boot':<'order=scsi0;net0'|'order=net0;scsi0'>,'vm_state':'stopped' =>
proxmox_vm 'cpu':{'architecture':<'x86_64'|'aarch64'>} => boot
proxmox_lxc 'unprivileged':<true|false> => boot
VE_container 'features':[{'nesting':<true|false>}] => boot
VE_container 'features':[{'nesting':<false|true>}] =>
VE_vm 'on_boot':<true|false> => boot
VE_vm 'on_boot':<false|true> =>
proxmox_hardware_mapping_pci 'map':[{'node':'a','path':<'0:1'|'0:2'>}] => boot
proxmox_hardware_mapping_pci 'map':[{'node':'a','comment':<'x'|'y'>}<|,{'node':'b'}>] =>

proxmox_backup_job 'enabled':<true|false> => backup-reduced
proxmox_backup_job 'enabled':<false|true>,'mailto':[<'a'|'b'>],'compress':<'lzo'|'zstd'> =>
proxmox_backup_job 'all':<true|null> => backup-reduced
proxmox_backup_job 'vmid':['1'<,'2'|>] => backup-reduced
proxmox_backup_job 'vmid':['1'<|,'2'>] =>
proxmox_backup_job 'vmid':<['1']|null>,'all':<false|true> =>
proxmox_backup_job 'node':<null|'a'> => backup-reduced
proxmox_backup_job 'exclude_path':<null|['/srv']> => backup-reduced
proxmox_backup_job 'storage':<'pbs'|'local'> => backup-reduced
proxmox_backup_job 'mode':<'snapshot'|'stop'> => backup-reduced
proxmox_backup_job 'script':<null|'/a.sh'> => backup-reduced
proxmox_backup_job 'protected':<true|false> => backup-reduced
proxmox_backup_job 'schedule':<'02:00'|'sun 02:00'> => backup-reduced
proxmox_backup_job 'schedule':<'*/2:00'|'02:00'> => backup-reduced
proxmox_backup_job 'schedule':<'sun 02:00'|'sun 03:30'> =>
proxmox_backup_job 'schedule':<'sun 02:00'|'daily'> =>
proxmox_replication 'schedule':<'*/5'|'*/30'> => backup-reduced
proxmox_replication 'schedule':<'*/30'|'*/5'> =>
proxmox_replication 'disable':<null|true> => backup-reduced
proxmox_storage_directory 'backups':{'max_protected_backups':<-1|1>} => backup-reduced
VE_vm 'disk':[{'interface':'scsi0','backup':<true|false>}] => backup-reduced
VE_vm 'disk':[<|{'interface':'scsi1','backup':false},>{'interface':'scsi0','backup':true}] =>
proxmox_vm_qemu 'disks':[{'scsi':[{'scsi0':[{'disk':[{'replicate':<true|false>}]}]}]}] => backup-reduced
proxmox_lxc_disk 'backup':<true|false> => backup-reduced
VE_vm 'pool_id':<'prod'|'lab'> => backup-reduced
VE_vm 'pool_id':<''|'lab'> =>

proxmox_storage_nfs 'disable':<false|true> => storage-change
proxmox_storage_nfs 'disable':<true|false>,'content':['iso'<|,'backup'>],'nodes':<['a']|null> =>
proxmox_storage_lvm 'nodes':<null|['a']> => storage-change
proxmox_storage_nfs 'content':['iso'<,'backup'|>] => storage-change
proxmox_storage_directory 'shared':<false|true> => storage-change
proxmox_storage_pbs 'fingerprint':<'aa'|'bb'> => storage-change
proxmox_storage_iso 'url':<'a'|'b'> =>
proxmox_ceph_pool 'size':<3|2> => storage-change
proxmox_ceph_pool 'size':<2|3>,'pg_num':<32|64> =>
proxmox_ceph_pool 'min_size':<2|3> => storage-change
proxmox_ceph_pool 'crush_rule':<'ssd'|'hdd'> => storage-change
proxmox_lxc 'mountpoint':[{'slot':0,'mp':<'/a'|'/b'>}] => storage-change
proxmox_lxc 'mountpoint':[<{'slot':0,'mp':'/a','volume':'/mnt/a'}|>] => storage-change
proxmox_lxc 'mountpoint':[{'slot':0,'volume':<'/mnt/a'|'/mnt/b'>}] => storage-change
VE_vm 'disk':[{'interface':'scsi0','serial':<'a'|'b'>}] => storage-change
proxmox_vm_qemu 'usb':[<{'id':0,'device_id':'1:2'}|>] => storage-change
proxmox_lxc_disk 'mp':<'/a'|'/b'> => storage-change
proxmox_vm_qemu 'disk':[{'slot':'scsi0','readonly':<false|true>}] => storage-change
VE_container 'device_passthrough':[{'deny_write':<false|true>}],'started':false => storage-change
VE_vm 'disk':[{'interface':'scsi0','cache':<'none'|'unsafe'>}] => storage-change

VE_vm 'network_device':[{'bridge':<'vmbr0'|'vmbr1'>}] => network-change
VE_vm 'network_device':[{'bridge':<'vmbr0'|'vmbr1'>}],'started':false =>
VE_vm 'network_device':[<{'bridge':'vmbr0'}|>] => network-change
VE_vm 'network_device':[{'bridge':'vmbr0'}<|,{'bridge':'vmbr1','vlan_id':2,'firewall':true}>] =>
VE_vm 'network_device':[{'vlan_id':<0|20>}] => network-change
VE_vm 'network_device':[{'rate_limit':<0|20>}] =>
proxmox_vm_qemu 'network':[{'tag':<-1|0>}] =>
VE_vm 'network_device':[{'trunks':<'10;20'|'10'>}] => network-change
VE_vm 'network_device':[{'mac_address':<'a'|'b'>}] => network-change
proxmox_lxc 'network':[{'name':'eth0','gw':<'10.0.0.1'|''>}] => network-change
proxmox_vm_qemu 'network':[{'id':0,'link_down':<false|true>}] => network-change
proxmox_lxc_guest 'networks':[{'net0':[{'connected':<true|false>}]}] => network-change
proxmox_cloned_vm 'delete':<null|{'network':['net1']}> => network-change
proxmox_cloned_vm 'network':{<'net1':{'bridge':'vmbr0'}|>} =>
proxmox_network_linux_bond 'slaves':['a'<,'b'|>] => network-change
proxmox_network_linux_bridge 'ports':['a'<|,'b'>],'comment':<'x'|'y'>,'address6':<null|'fd00::1/64'> =>
proxmox_network_linux_bridge 'autostart':<true|false> => network-change
proxmox_network_linux_bridge 'vlan_aware':<true|false> => network-change
proxmox_sdn_subnet 'snat':<true|false> => network-change
proxmox_sdn_zone_vlan 'nodes':['a'<,'b'|>] => network-change
VE_sdn_vnet 'tag':<10|20> => network-change
VE_sdn_vnet 'alias':<'a'|'b'> =>
VE_dns 'servers':[<'a'|'b'>] => network-change
VE_hosts 'entry':[{'address':'a'}<|,{'address':'b'}>] =>
proxmox_cluster_options 'migration_cidr':<null|'10.0.0.0/8'> => network-change
VE_cluster_firewall 'enabled':<false|true> => network-change
VE_firewall_options 'ipfilter':<false|true> => network-change
VE_firewall_options 'dhcp':<true|false> => network-change
proxmox_node_firewall 'nftables':<false|true> => network-change
proxmox_node_firewall 'nf_conntrack_max':<262144|32768> => network-change
VE_cluster_firewall 'input_policy':<'ACCEPT'|'DROP'> => network-change
VE_firewall_rules 'rule':[<{'action':'ACCEPT','dport':'22'},|>{'action':'DROP'}] => network-change
VE_firewall_rules 'rule':[{'action':'ACCEPT','enabled':<true|false>}] => network-change
VE_firewall_rules 'rule':[<|{'action':'REJECT'}>] => network-change
VE_firewall_rules 'rule':[{'action':<'ACCEPT'|'DROP'>},{'action':<'DROP'|'ACCEPT'>}] => network-change
VE_firewall_rules 'rule':[<|{'action':'ACCEPT','dport':'22'},>{'action':'DROP','pos':<0|1>}] =>
VE_firewall_ipset 'cidr':[<{'name':'10.0.0.0/8'}|>] => network-change

VE_vm 'protection':<true|false> => safeguard-off
VE_vm 'protection':<false|true>,'description':<'a'|'b'>,'name':<'a'|'b'> =>
proxmox_vm_qemu 'hastate':<'started'|''> => safeguard-off
proxmox_haresource 'state':<'started'|'ignored'> => safeguard-off
proxmox_haresource 'max_restart':<1|0> => safeguard-off
proxmox_haresource 'group':<'a'|'b'> => safeguard-off
proxmox_hagroup 'nodes':{'a':1<,'b':null|>} => safeguard-off
proxmox_hagroup 'nodes':{'a':1<|,'b':2>} =>
proxmox_harule 'strict':<false|true> => safeguard-off
proxmox_harule 'affinity':<'positive'|'negative'> => safeguard-off
proxmox_cluster_options 'crs_ha_auto_rebalance':<null|true> => safeguard-off
proxmox_cluster_options 'ha_shutdown_policy':<'migrate'|'freeze'> => safeguard-off
VE_cluster_firewall 'enabled':<true|false> => safeguard-off

VE_user 'enabled':<true|false> => access-lost
VE_user 'expiration_date':<'1970-01-01T00:00:00Z'|'2026-01-01T00:00:00Z'> => access-lost
proxmox_user_token 'expiration_date':<'2026-01-01T00:00:00Z'|'2027-01-01T00:00:00Z'> =>
VE_user 'groups':[<'ops'|>] => access-lost
proxmox_user_token 'privileges_separation':<false|true> => access-lost
VE_role 'privileges':['VM.Audit'<,'VM.Backup'|>] => access-lost
VE_role 'privileges':['VM.Audit'<,'Sys.Modify'|>] =>
proxmox_realm_ldap 'server1':<'a'|'b'> => access-lost
other_thing 'enabled':<true|false>,'started':<true|false> =>
`

var alternatives = regexp.MustCompile(`<([^|]*)\|([^>]*)>`)

// updateOf returns the update that values with <OLD|NEW> describe.
func updateOf(resourceType, values string, more ...string) string {
	before, after := alternatives.ReplaceAllString(values, "$1"), alternatives.ReplaceAllString(values, "$2")
	return change(resourceType+".a", "update", "{"+before+"}", "{"+after+"}", more...)
}

func TestUpdatesInPlace(t *testing.T) {
	unused := slices.Concat(
		expiryHarms, stopHarms, bootHarms, backupHarms, storageHarms, networkHarms, safeguardHarms, accessHarms)
	for line := range strings.Lines(updateCases) {
		update, want, found := strings.Cut(line, " =>")
		if !found {
			continue
		}
		resourceType, values, _ := strings.Cut(update, " ")
		read, err := plan.Read(strings.NewReader(expand(corpus.Plan(updateOf(resourceType, values)))), plan.Options{})
		if err != nil {
			t.Fatal(line, err)
		}
		var got []string
		for _, f := range Check(Input{Plan: read}) {
			got = append(got, strings.TrimPrefix(f.Rule, "pve-"))
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %q, want %q", update, got, strings.Fields(want))
		}
		rv := newReview(Input{Plan: read})
		unused = slices.DeleteFunc(unused, func(h harm) bool { return len(rv.harmsTo(rv.changed[0], []harm{h})) > 0 })
	}
	for _, h := range unused {
		t.Errorf("no case for %s %s %s", h.kinds, h.blocks, h.names)
	}
}

func TestUpdatesThatAreHiddenOrUnknown(t *testing.T) {
	const bridge = "proxmox_network_linux_bridge"
	unknown := []string{change(bridge+".a", "update", "{'mtu':9000}", "{}", "'after_unknown':{'mtu':true}")}
	fromCode := configured(
		"",
		"'resources':[{'address':'"+bridge+".a','expressions':{'mtu':{'references':['data.a.b']}}}]",
	)
	marks := "'before_sensitive':{'network_device':true},'after_sensitive':{'network_device':true}"
	play(t, map[string]scene{
		"computed by the provider": {resources: unknown},
		"taken from elsewhere": {
			resources: unknown,
			top:       fromCode,
			want:      []string{"warn pve-network-change | known after"},
		},
		"in a sensitive block": {
			resources: []string{updateOf("VE_vm", "'network_device':[{'bridge':<'hidden0'|'hidden1'>}]", marks)},
			want:      []string{"warn pve-network-change"}, never: "hidden",
		},
		"a first firewall": {
			resources: []string{create("VE_cluster_firewall.a", "{'enabled':true}")},
			want:      []string{"warn pve-network-change"},
		},
	})
}

func TestAnImportThatChangesHardware(t *testing.T) {
	imported := func(values string) []string {
		return []string{updateOf("VE_vm", "'vm_id':101,'started':false,"+values, "'importing':{'id':'pve01/101'}")}
	}
	rewired := imported("'machine':<'q35'|null>,'serial_device':[<{'device':'socket'}|>]")
	play(t, map[string]scene{
		"what a clone inherited": {
			resources: rewired,
			want: []string{
				"confirm pve-import-hardware | `machine`: `'q35'` → `null` | ignore_changes = [machine, serial_device]",
			},
		},
		"defaults and remarks": {
			resources: imported("'timeout_clone':<null|1800>,'tags':[<|'a'>],'cpu':[{'units':<null|1024>}]"),
		},
	})
	verdict, stored := inspect(t, expand(corpus.Plan(rewired...)), site, nil)
	if len(verdict.Losses) != 1 || verdict.Losses[0].Alteration != plan.ImportChangesHardware {
		t.Errorf("no backup in %s", stored)
	}
}

func TestAnotherRetentionNeedsAnotherConfirmation(t *testing.T) {
	fingerprint := func(keep int) string {
		values := fmt.Sprintf("'id':'nightly','prune_backups':{'keep-last':<'9'|'%d'>}", keep)
		findings := scene{resources: []string{updateOf("proxmox_backup_job", values)}}.findings(t)
		return Fingerprint(map[string][]Finding{".": findings})
	}
	if eight, one := fingerprint(8), fingerprint(1); eight == "" || eight == one {
		t.Errorf("got %q and %q", eight, one)
	}
}
