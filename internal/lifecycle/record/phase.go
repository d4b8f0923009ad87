package record

// Phase is how far a run, or one of its steps, has come.
type Phase string

// The phases. Queued and Preparing are safe to redo. A step is committed as
// Started before its engine is spawned, and is never redone.
const (
	Queued      Phase = "queued"
	Preparing   Phase = "preparing"
	Refused     Phase = "refused"
	Cancelled   Phase = "cancelled"
	Started     Phase = "started"
	Succeeded   Phase = "succeeded"
	Failed      Phase = "failed"
	Interrupted Phase = "interrupted"
	// Unknown means that the host of a started run stopped answering.
	Unknown Phase = "unknown"
)

// RunTransitions are the allowed transitions of a run.
var RunTransitions = Transitions[Phase]{
	// A run that is queued again for its deferred roots has succeeded in part, however it ends.
	// A repair fails here when its root cannot be opened.
	Queued: {Preparing, Refused, Cancelled, Succeeded, Failed},
	// A repair does its work while it is preparing, since it is safe to redo.
	Preparing: {Started, Refused, Cancelled, Succeeded, Failed},
	// A run is still refused or cancelled while its first engine has not been spawned.
	Started: {Succeeded, Failed, Interrupted, Unknown, Queued, Refused, Cancelled},
	Unknown: {Succeeded, Failed, Interrupted},
}

// StepTransitions are the allowed transitions of a step.
var StepTransitions = Transitions[Phase]{
	Queued: {Started},
	// A step is queued again when its host knows that it never spawned the engine.
	Started: {Succeeded, Failed, Interrupted, Unknown, Queued},
	Unknown: {Succeeded, Failed, Interrupted},
}

// Become moves the run to a phase.
func (r *Run) Become(phase Phase) { RunTransitions.move("the run "+r.Key(), &r.Phase, phase) }

// Become moves the step to a phase.
func (s *Step) Become(phase Phase) { StepTransitions.move("the step of "+s.Root, &s.Phase, phase) }

func (p Phase) wentWrong() bool { return p == Failed || p == Interrupted || p == Unknown }
