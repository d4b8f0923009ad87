package proxmox

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Grants maps a path to the privileges granted there, with blanks between them.
// As in Proxmox, a grant holds below its path too, and a deeper one replaces it.
type Grants map[string]string

// Roles for PVE 9.
const (
	// Reading only audits.
	Reading = "VM.Audit VM.GuestAgent.Audit Pool.Audit Datastore.Audit"
	// Writing suits an apply.
	Writing = Reading + " VM.Allocate VM.Clone VM.Config.CDROM VM.Config.CPU VM.Config.Cloudinit VM.Config.Disk" +
		" VM.Config.HWType VM.Config.Memory VM.Config.Network VM.Config.Options VM.PowerMgmt" +
		" Datastore.AllocateSpace SDN.Use"
	// BackingUp suits planwarden's own token.
	BackingUp = Reading + " VM.Backup Datastore.AllocateSpace"
)

// AddToken makes a token with an id such as "svc@pve!ci", and returns it as ID=SECRET.
func (s *Server) AddToken(id string, grants Grants) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	token := id + "=CANARY-" + strings.NewReplacer("@", "-", "!", "-").Replace(id)
	s.tokens[token] = grants
	return token
}

// at returns the privileges of the deepest grant on or above a path.
func (g Grants) at(at string) []string {
	for g[at] == "" && at != "/" {
		at = path.Dir(at)
	}
	return strings.Fields(g[at])
}

// held lists the caller's privileges on a path. While a guest exists, the privileges on its pool also apply to it.
func (s *Server) held(c call, at string) []string {
	privileges := c.grants.at(at)
	vmid, isGuest := strings.CutPrefix(at, "/vms/")
	if g := s.guests[atoi(vmid)]; isGuest && g != nil && g.Pool != "" {
		privileges = append(privileges, c.grants.at("/pool/"+g.Pool)...)
	}
	return privileges
}

// may reports whether the caller holds any of the privileges on a path.
func (s *Server) may(c call, at string, privileges ...string) bool {
	return slices.ContainsFunc(s.held(c, at), func(p string) bool { return slices.Contains(privileges, p) })
}

// check refuses a call that has none of the privileges.
func (s *Server) check(c call, at string, privileges ...string) *failure {
	if s.may(c, at, privileges...) {
		return nil
	}
	return forbidden(at + ", " + strings.Join(privileges, "|"))
}

// checkGuest is check for a guest that may not exist yet, and that is to be in a pool.
func (s *Server) checkGuest(c call, g *Guest, privileges ...string) *failure {
	if g.Pool != "" && s.may(c, "/pool/"+g.Pool, privileges...) {
		return nil
	}
	return s.check(c, g.path(), privileges...)
}

// checkBridges asks for SDN.Use on the bridge, or on the VLAN, of each network card.
func (s *Server) checkBridges(c call, config map[string]string) *failure {
	for key, value := range config {
		card := parseProperties(value)
		if !cardKey.MatchString(key) || card.get("bridge") == "" {
			continue
		}
		at := path.Join("/sdn/zones/localnetwork", card.get("bridge"), card.get("tag"))
		if refusal := s.check(c, at, "SDN.Use"); refusal != nil {
			return refusal
		}
	}
	return nil
}

// permissions lists the caller's privileges. Each has the propagate flag 0, which a client may misread as "not
// granted".
func (s *Server) permissions(c call) (any, *failure) {
	if user := c.FormValue("userid"); user != "" && user != c.user && !s.may(c, "/access", "Sys.Audit") {
		return nil, forbidden("/access, Sys.Audit")
	}
	if at := c.FormValue("path"); at != "" {
		return row{at: s.flags(c, at)}, nil
	}
	asked := []string{"/", "/access", "/nodes", "/pool", "/sdn", "/storage", "/vms"}
	asked = slices.AppendSeq(asked, maps.Keys(c.grants))
	for _, g := range s.guests {
		if g.Pool != "" {
			asked = append(asked, g.path())
		}
	}
	paths := row{}
	for _, at := range asked {
		if flags := s.flags(c, at); len(flags) > 0 {
			paths[at] = flags
		}
	}
	return paths, nil
}

func (s *Server) flags(c call, at string) row {
	flags := row{}
	for _, privilege := range s.held(c, at) {
		flags[privilege] = 0
	}
	return flags
}
