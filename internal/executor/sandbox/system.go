package sandbox

import (
	"path/filepath"
	"slices"
)

// settings are globs for the entries of /etc that programs need. The rest of /etc may hold secrets, and Landlock cannot
// exclude a part of a folder.
var settings = []string{
	// Names and users.
	"resolv.conf", "hosts", "host.conf", "hostname", "gai.conf", "nsswitch.conf",
	"networks", "protocols", "services", "passwd", "group", "shells",
	// Certificates, but not the keys beside them.
	"ssl/certs", "ssl/cert.pem", "ssl/ca-bundle.pem", "ssl/openssl.cnf", "ssl/openssl.cnf.d",
	"ca-certificates", "crypto-policies", "gnutls",
	"pki/ca-trust", "pki/tls/cert.pem", "pki/tls/certs/ca-*", "pki/tls/openssl.cnf", "pki/tls/openssl.d",
	// Libraries, and facts about the machine.
	"ld.so.*", "ld-musl-*", "alternatives", "localtime", "timezone",
	"locale.alias", "locale.conf", "*-release", "debian_version",
	"mime.types", "magic", "inputrc", "terminfo", "profile", "bash.bashrc",
	// The programs that hooks and provisioners call.
	"gitconfig", "gitattributes", "ssh/ssh_config", "ssh/ssh_config.d", "ssh/ssh_known_hosts",
	"krb5.conf", "krb5.conf.d", "wgetrc",
	"python3*", "perl", "java*", "ansible/ansible.cfg", "ansible/roles", "ansible/collections",
}

var (
	software = []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store", "/var/lib/ca-certificates",
	}
	// The folders of processes in /proc are left out, because they show the arguments of every process.
	kernel = []string{
		"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime",
		"/proc/version", "/proc/filesystems",
		"/proc/sys/kernel", "/proc/sys/vm", "/proc/sys/crypto", "/proc/sys/net/core/somaxconn",
		"/sys/devices/system/cpu", "/sys/fs/cgroup", "/sys/kernel/mm/transparent_hugepage",
		"/dev/random", "/dev/urandom",
	}
	// resolvers are the paths of the services that look up host names and users. Whole folders are allowed because
	// these services replace the file that resolv.conf links to, and a rule for that file would not cover the new one.
	resolvers = []string{
		"/run/systemd/resolve", "/run/systemd/userdb", "/run/resolvconf", "/run/nscd",
		"/var/lib/sss/mc", "/var/lib/sss/pipes/nss",
	}
	sinks = []string{"/dev/null", "/dev/zero", "/dev/full"}
)

func systemRules() []Rule {
	read := slices.Concat(software, kernel)
	for _, glob := range settings {
		found, _ := filepath.Glob("/etc/" + glob) // The globs are well formed.
		read = append(read, found...)
	}
	rules := slices.Concat(Allow(Read, read...), Allow(Connect, resolvers...), Allow(Write, sinks...))
	return slices.DeleteFunc(rules, func(rule Rule) bool { return !exists(rule.Path) })
}

// Semaphores returns the rules that Python's multiprocessing needs, and therefore Ansible.
func (h *Host) Semaphores() []Rule { return h.WithoutSecrets(Rule{"/dev/shm", Share}) }

const terminals = "/dev/pts"

// Terminals returns the rules that sshpass and expect need. They cover the user's other terminals too.
func (h *Host) Terminals() []Rule { return Allow(Write, "/dev/ptmx", terminals, "/dev/tty") }
