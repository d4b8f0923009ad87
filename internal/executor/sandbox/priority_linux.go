package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// commandNiceness lets the service answer webhooks at once while plans use every core.
const commandNiceness = 4

// lowerPriority lowers the CPU priority of a session leader, and of all that it starts afterwards.
// Errors are ignored, since the command works at any priority.
func lowerPriority(leader int) {
	_ = syscall.Setpriority(syscall.PRIO_PGRP, leader, commandNiceness)
	// With autogroups, the kernel weighs whole sessions against each other. See sched(7).
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/autogroup", leader), []byte(strconv.Itoa(commandNiceness)), 0)
}
