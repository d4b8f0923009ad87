package proxmox

// Step is a task that a test can make fail.
type Step int

// The steps.
const (
	// Creating is a create or a clone. When it fails, it leaves no guest.
	Creating Step = iota
	// Starting fails after a create has made its guest, which leaves a half-made one.
	Starting
	// Restoring leaves a VM with an empty configuration when it fails, and no container.
	Restoring
)

type fault struct {
	step Step
	vmid int
}

// Fail has a step fail for a VMID with a reason, until it is called with "".
func (s *Server) Fail(step Step, vmid int, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[fault{step, vmid}] = reason
}

// Death is how a node is down.
type Death int

// The ways in which a node can be.
const (
	Alive Death = iota
	// Crashed drops each connection.
	Crashed
	// Unplugged never answers.
	Unplugged
)

// SetNode takes a node down or brings it back. The other node lists a dead one as offline, and cannot reach it.
func (s *Server) SetNode(node string, death Death) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dead[node] = death
}

// Silence has calls hang until it is called with false.
func (s *Server) Silence(silent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if silent {
		s.awake = make(chan struct{})
	} else {
		close(s.awake)
	}
}

// Refuse has routes answer with a status, or with 0 as they did before.
func (s *Server) Refuse(status int, routes ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, route := range routes {
		s.refused[route] = status
	}
}
