package proxmox

import (
	"cmp"
	"slices"
	"strings"
)

var agentPrivileges = []string{"VM.GuestAgent.Audit", "VM.GuestAgent.Unrestricted"}

func (s *Server) status(c call, g *Guest) (any, *failure) {
	if g.stopping > 0 {
		g.stopping--
		g.Running = g.stopping > 0
	}
	r := s.guestRow(c, g)
	r["qmpstatus"] = r["status"]
	r["cpus"] = 1
	r["ha"] = row{"managed": bit(r["hastate"] != nil)}
	if g.Config["agent"] != "" {
		r["agent"] = 1
	}
	return r, nil
}

func (s *Server) power(c call, g *Guest) (any, *failure) {
	action := c.PathValue("action")
	switch action {
	case "start":
		if g.Running && g.Container {
			return nil, serverError("CT %d already running", g.VMID)
		}
		return s.start(c, g), nil
	case "stop", "shutdown":
		if s.entry(HAResources, g.ServiceID()) != nil && g.Running {
			g.stopping = 2 // The call only files a request.
		} else {
			g.Running = false
		}
		s.requestState(g, "stopped")
	case "reboot":
		if !g.Running {
			return nil, serverError("%s not running", g.label())
		}
	default:
		return notImplemented(c)
	}
	return s.ended(c, g.pick("qm", "vz")+action, g.VMID, ""), nil
}

// start returns the UPID of the task that starts a guest.
func (s *Server) start(c call, g *Guest) string {
	reason := s.faults[fault{Starting, g.VMID}]
	if g.Running {
		reason = g.label() + " already running"
	}
	if reason == "" {
		g.Running = true
		s.requestState(g, "started")
	}
	return s.ended(c, g.pick("qmstart", "vzstart"), g.VMID, reason)
}

// requestState notes in HA what a guest was last asked to be.
func (s *Server) requestState(g *Guest, state string) {
	if resource := s.entry(HAResources, g.ServiceID()); resource != nil {
		resource["state"] = state
	}
}

func (s *Server) migrate(c call, g *Guest) (any, *failure) {
	target := c.FormValue("target")
	if !slices.Contains(nodes, target) {
		return nil, serverError("no such cluster node '%s'", target)
	}
	g.Node = target
	return s.ended(c, g.pick("qmigrate", "vzmigrate"), g.VMID, ""), nil
}

func ping(_ call, g *Guest) (any, *failure) {
	g.pings++
	if !g.Running || g.Agent == 0 || g.pings < g.Agent {
		return nil, serverError("QEMU guest agent is not running")
	}
	return row{"result": row{}}, nil
}

// address returns the MAC and the IP address of a guest's first card. One without a static address has a lease.
func (g *Guest) address() (mac, ip string) {
	ip, _, static := strings.Cut(parseProperties(g.Config[g.pick("ipconfig0", "net0")]).get("ip"), "/")
	if !static {
		ip = "10.20.0.50"
	}
	return strings.ToLower(cmp.Or(macAddress.FindString(g.Config["net0"]), "BC:24:11:00:00:00")), ip
}

func agentInterfaces(c call, g *Guest) (any, *failure) {
	if _, refusal := ping(c, g); refusal != nil {
		return nil, refusal
	}
	mac, ip := g.address()
	addresses := []row{{"ip-address": ip, "ip-address-type": "ipv4", "prefix": 24}}
	return row{"result": []row{{"name": "eth0", "hardware-address": mac, "ip-addresses": addresses}}}, nil
}

func containerInterfaces(_ call, g *Guest) (any, *failure) {
	if !g.Running {
		return nil, nil
	}
	mac, ip := g.address()
	return []row{{
		"name": "eth0", "hwaddr": mac, "hardware-address": mac, "inet": ip + "/24",
		"ip-addresses": []row{{"ip-address": ip, "ip-address-type": "inet", "prefix": "24"}},
	}}, nil
}
