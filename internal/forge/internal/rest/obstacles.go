package rest

// The obstacles to a merge that every forge knows.
const (
	NotOpen  = "it is not open"
	Draft    = "it is a draft"
	Conflict = "it conflicts with its target branch"
	Behind   = "it is behind its target branch"
)

// CheckFailed returns the obstacle for a check that has failed.
func CheckFailed(name string) string { return "the check " + name + " has failed" }

// CheckUnfinished returns the obstacle for a check that has not finished.
func CheckUnfinished(name string) string { return "the check " + name + " has not finished" }
