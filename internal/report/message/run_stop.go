package message

import (
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// stops words why an engine was interrupted: in a title, and with what to do about it.
var stops = map[record.StopReason]struct{ title, note string }{
	record.StoppedByCancel:   {title: "The apply was cancelled"},
	record.StoppedByTimeout:  {"The apply ran out of time", "ran for longer than planwarden's `limits.apply_time`"},
	record.StoppedByLog:      {"The apply was stopped for its output", "printed more than planwarden's `limits.log_size`"},
	record.StoppedByShutdown: {"The apply was stopped for a shutdown", "outlasted the server's `limits.drain` while planwarden was shutting down"},
}

func interruption(run *record.Run) string {
	for _, step := range run.Steps {
		if stop, known := stops[step.Stopped]; known {
			return stop.title
		}
	}
	if run.Cancelled() {
		return stops[record.StoppedByCancel].title
	}
	return "The apply was interrupted"
}

func interruptionNotes(step *record.Step) (blocks []string) {
	root := rootName(step.Root, markdown.Code)
	if note := stops[step.Stopped].note; note != "" {
		blocks = append(blocks, "The apply of "+root+" "+note+".")
	}
	switch {
	case step.StateLock != "":
		blocks = append(blocks, "**The engine died, and the state of "+root+" is still locked.** To free it, comment "+markdown.Code(unlockLine(step.StateLock, step.Root))+".")
	case step.LockUnchecked:
		blocks = append(blocks, "**The engine died, and the state of "+root+" may still be locked.** If so, the next apply names the lock, and `/force-unlock ID` frees it.")
	}
	return blocks
}
