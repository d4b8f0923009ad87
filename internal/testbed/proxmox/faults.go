package proxmox

// Step is a task that a test can make fail.
type Step int

// The steps.
const (
	// Creating is a create or a clone. When it fails, it leaves no guest.
	Creating Step = iota
	// Starting is the start of a guest. When it fails after a create, it leaves an incomplete guest.
	Starting
	// Restoring leaves a VM with an empty configuration when it fails, and no container.
	Restoring
)

type fault struct {
	step Step
	vmid int
}

// Fail makes a step fail for a VMID with the given reason, until it is called with "".
func (s *Server) Fail(step Step, vmid int, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[fault{step, vmid}] = reason
}

// NodeState says whether a node is up, or in which way it is down.
type NodeState int

// These are the states of a node.
const (
	Alive NodeState = iota
	// Crashed drops each connection.
	Crashed
	// Unplugged never answers.
	Unplugged
)

// SetNode takes a node down or brings it back. The other node lists a dead one as offline, and cannot reach it.
func (s *Server) SetNode(node string, state NodeState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nodeStates[node] = state
}

// Silence makes all calls hang, until it is called with false.
func (s *Server) Silence(silent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if silent {
		s.awake = make(chan struct{})
	} else {
		close(s.awake)
	}
}

// Refuse makes routes answer with an HTTP status. Status 0 restores their normal answers.
func (s *Server) Refuse(status int, routes ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, route := range routes {
		s.refused[route] = status
	}
}
