package engine

import (
	"slices"
	"strconv"
)

// operation returns a call of "plan" or "apply", with the job's parallelism.
func (s *Session) operation(env environment, command string, args ...string) call {
	start := []string{command}
	if s.job.Parallelism > 0 {
		start = append(start, "-parallelism="+strconv.Itoa(s.job.Parallelism))
		if s.isUnit() {
			// Otherwise Terragrunt would read the flag as its own, which limits the number of units.
			start = append([]string{"run", "--"}, start...)
		}
	}
	c := s.command(env, slices.Concat(start, args)...)
	c.step = command
	return c
}
