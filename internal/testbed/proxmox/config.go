package proxmox

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	cardKey    = regexp.MustCompile(`^net\d+$`)
	macAddress = regexp.MustCompile(`(?i)([0-9a-f]{2}:){5}[0-9a-f]{2}`)
	// numberKeys are the settings that the API gives as JSON numbers.
	numberKeys = strings.Fields("acpi autostart balloon ciupgrade console cores cpuunits keephugepages kvm numa" +
		" onboot protection sockets swap tablet template tty unprivileged vcpus")
	configPrivileges = []string{
		"VM.Config.Disk", "VM.Config.CDROM", "VM.Config.CPU", "VM.Config.Memory", "VM.Config.Network",
		"VM.Config.HWType", "VM.Config.Options", "VM.Config.Cloudinit",
	}
)

// settingPrivileges lists the privileges for each group of settings. Any one of them allows a change. All other
// settings need VM.Config.Options.
var settingPrivileges = []struct {
	keys       *regexp.Regexp
	privileges []string
}{
	{regexp.MustCompile(`^(cores|cpu|cpulimit|cpuunits|numa\d*|smp|sockets|vcpus)$`), []string{"VM.Config.CPU"}},
	{regexp.MustCompile(`^(memory|balloon|shares|swap)$`), []string{"VM.Config.Memory"}},
	{
		regexp.MustCompile(`^(acpi|hotplug|kvm|machine|scsihw|smbios1|tablet|vga|watchdog|audio0|rng0|serial\d)$`),
		[]string{"VM.Config.HWType"},
	},
	{regexp.MustCompile(`^(boot|bootdisk|vmstatestorage)$`), []string{"VM.Config.Disk"}},
	{regexp.MustCompile(`^(net\d+|hostname)$`), []string{"VM.Config.Network"}},
	{
		regexp.MustCompile(`^(ci(custom|password|type|user|upgrade)|nameserver|searchdomain|sshkeys|ipconfig\d+)$`),
		[]string{"VM.Config.Cloudinit", "VM.Config.Network"},
	},
	{regexp.MustCompile(`^features$`), []string{"VM.Allocate"}},
}

func (g *Guest) settings() row {
	settings := row{}
	for key, value := range g.Config {
		settings[key] = value
		n, err := strconv.Atoi(value)
		if err == nil && (slices.Contains(numberKeys, key) || key == "memory" && g.Container) {
			settings[key] = n
		}
	}
	if g.Name != "" {
		settings[g.nameKey()] = g.Name
	}
	settings["digest"] = digest(settings)
	return settings
}

func digest(content any) string { return fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, content))) }

func readConfig(_ call, g *Guest) (any, *failure) { return g.settings(), nil }

// readPending lists no pending value, since every change takes effect at once.
func readPending(_ call, g *Guest) (any, *failure) {
	var rows []row
	for key, value := range g.settings() {
		rows = append(rows, row{"key": key, "value": value})
	}
	return rows, nil
}

func (s *Server) configure(c call, g *Guest) (any, *failure) {
	settings := c.parameters("vmid", "node", "digest", "delete", "background_delay")
	for _, key := range splitList(c.FormValue("delete")) {
		if _, set := settings[key]; !set {
			settings[key] = ""
		}
	}
	if refusal := s.checkSettings(c, g, settings); refusal != nil {
		return nil, refusal
	}
	s.set(g, settings)
	if c.Method == http.MethodPost {
		return s.ended(c, "qmconfig", g.VMID, ""), nil
	}
	return nil, nil
}

// checkSettings refuses settings that the caller may not give a guest. An empty value deletes its setting.
func (s *Server) checkSettings(c call, g *Guest, settings map[string]string) *failure {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if refusal := s.checkSetting(c, g, key, settings[key]); refusal != nil {
			return refusal
		}
	}
	return s.checkBridges(c, settings)
}

func (s *Server) checkSetting(c call, g *Guest, key, value string) *failure {
	switch {
	case diskKey.MatchString(key):
		return s.checkDisk(c, g, key, value)
	case key == "startup" && !g.Container:
		return cmp.Or(s.checkGuest(c, g, "VM.Config.Options"), s.check(c, "/", "Sys.Modify"))
	case key == "tags" && g.Container:
		// Proxmox does not look at the pool here, so a token that is limited to one cannot create a tagged container.
		return s.check(c, g.path(), "VM.Config.Options")
	}
	for _, group := range settingPrivileges {
		if group.keys.MatchString(key) {
			return s.checkGuest(c, g, group.privileges...)
		}
	}
	return s.checkGuest(c, g, "VM.Config.Options")
}

func (s *Server) checkDisk(c call, g *Guest, slot, value string) *failure {
	d := parseDisk(cmp.Or(value, g.Config[slot]))
	switch {
	case value == "" && g.Config[slot] != "" && isTrue(g.Config["protection"]):
		return serverError("can't remove drive '%s' - protection mode enabled", slot)
	case d.cloudInit():
		return cmp.Or(s.checkGuest(c, g, "VM.Config.Cloudinit"), s.checkGuest(c, g, "VM.Config.CDROM"))
	case d.get("media") == "cdrom":
		return s.checkGuest(c, g, "VM.Config.CDROM")
	case newVolume.MatchString(d.volume()):
		return cmp.Or(s.checkGuest(c, g, "VM.Config.Disk"), s.checkAllocation(c, g.Node, d.storage()))
	case g.Container && strings.HasPrefix(d.volume(), "/") && value != "":
		return forbidden("mount point type bind is only allowed for root@pam")
	}
	return s.checkGuest(c, g, "VM.Config.Disk")
}

// set changes a guest's settings, and writes them as Proxmox would.
func (s *Server) set(g *Guest, settings map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		switch value := settings[key]; {
		case key == g.nameKey():
			g.Name = value
		case diskKey.MatchString(key) && value == "":
			g.detach(key)
		case value == "":
			delete(g.Config, key)
		case diskKey.MatchString(key):
			g.setDisk(key, value)
		case cardKey.MatchString(key):
			g.Config[key] = s.card(g, value)
		case key == "cipassword":
			g.Config[key] = "**********"
		case key == "tags":
			g.Config[key] = strings.Join(slices.Sorted(slices.Values(splitList(value))), ";")
		case value == "true" || value == "false":
			g.Config[key] = strconv.Itoa(bit(value == "true"))
		default:
			g.Config[key] = value
		}
	}
}

// card returns a network card's setting, with a new MAC address unless it has one.
func (s *Server) card(g *Guest, value string) string {
	p := parseProperties(value)
	mac := strings.ToUpper(macAddress.FindString(value))
	if mac == "" {
		mac = s.newMAC()
	}
	if g.Container {
		return p.with("hwaddr", mac).with("type", "veth").String()
	}
	first, _, _ := strings.Cut(p[0], "=")
	model := cmp.Or(p.get("model"), first)
	options := p.without("model", "macaddr", model)
	slices.Sort(options)
	return append(properties{model + "=" + mac}, options...).String()
}

func (s *Server) newMAC() string {
	s.serial++
	return fmt.Sprintf("BC:24:11:F0:%02X:%02X", s.serial/256, s.serial%256)
}

func (s *Server) newUUID() string {
	s.serial++
	return fmt.Sprintf("00000000-0000-4000-8000-%012d", s.serial)
}
