package proxmox

import (
	"cmp"
	"maps"
	"slices"
)

func (s *Server) checkPool(pool string) *failure {
	if pool != "" && !s.pools[pool] {
		return serverError("pool '%s' does not exist", pool)
	}
	return nil
}

func (c call) pool() string { return cmp.Or(c.PathValue("pool"), c.FormValue("poolid")) }

func (s *Server) listPools(c call) (any, *failure) {
	if c.pool() != "" {
		pool, refusal := s.readPool(c)
		return []any{pool}, refusal
	}
	rows := []row{}
	for _, pool := range slices.Sorted(maps.Keys(s.pools)) {
		if s.may(c, "/pool/"+pool, "Pool.Audit") {
			rows = append(rows, row{"poolid": pool})
		}
	}
	return rows, nil
}

func (s *Server) readPool(c call) (any, *failure) {
	if refusal := cmp.Or(s.check(c, "/pool/"+c.pool(), "Pool.Audit"), s.checkPool(c.pool())); refusal != nil {
		return nil, refusal
	}
	members := []row{}
	for _, vmid := range slices.Sorted(maps.Keys(s.guests)) {
		if g := s.guests[vmid]; g.Pool == c.pool() {
			members = append(members, s.guestRow(c, g))
		}
	}
	return row{"poolid": c.pool(), "members": members}, nil
}

// updatePool adds guests to a pool, or takes them out.
func (s *Server) updatePool(c call) (any, *failure) {
	if refusal := cmp.Or(s.check(c, "/pool/"+c.pool(), "Pool.Allocate"), s.checkPool(c.pool())); refusal != nil {
		return nil, refusal
	}
	for _, vmid := range splitList(c.FormValue("vms")) {
		if refusal := s.check(c, "/vms/"+vmid, "Permissions.Modify", "VM.Allocate"); refusal != nil {
			return nil, refusal
		}
		switch g := s.guests[atoi(vmid)]; {
		case g == nil:
			return nil, serverError("no such VMID '%s'", vmid)
		case c.flag("delete"):
			g.Pool = ""
		case g.Pool == c.pool():
			return nil, serverError("VM %s is already a pool member", vmid)
		case g.Pool != "" && !c.flag("allow-move"):
			return nil, serverError("VM %s belongs already to pool '%s' and 'allow-move' is not set", vmid, g.Pool)
		default:
			g.Pool = c.pool()
		}
	}
	return nil, nil
}
