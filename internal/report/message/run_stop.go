package message

import (
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// stopTexts has the texts for each reason to interrupt an apply: a title, and a note that names the limit.
var stopTexts = map[record.StopReason]struct{ title, note string }{
	record.StoppedByCancel:  {title: "The apply was cancelled"},
	record.StoppedByTimeout: {"The apply ran out of time", "ran for longer than planwarden's `limits.apply_time`"},
	record.StoppedByLog: {"The apply was stopped because it printed too much",
		"printed more than planwarden's `limits.log_size`"},
	record.StoppedByShutdown: {"The apply was stopped for a shutdown",
		"ran for longer than the server's `limits.drain` while planwarden was shutting down"},
}

func interruption(run *record.Run) string {
	for _, step := range run.Steps {
		if stop, known := stopTexts[step.Stopped]; known {
			return stop.title
		}
	}
	if run.Cancelled() {
		return stopTexts[record.StoppedByCancel].title
	}
	return "The apply was interrupted"
}

func interruptionNotes(step *record.Step) (blocks []string) {
	root := rootName(step.Root, markdown.Code)
	if note := stopTexts[step.Stopped].note; note != "" {
		blocks = append(blocks, "The apply of "+root+" "+note+".")
	}
	lead := "**The apply ended abruptly, and the state of " + root
	switch {
	case step.StateLock != "":
		blocks = append(blocks, lead+" is still locked.** To free it, comment "+
			markdown.Code(unlockLine(step.StateLock, step.Root))+".")
	case step.LockUnchecked:
		blocks = append(blocks, lead+" may still be locked.** "+
			"If so, the next apply names the lock, and `/force-unlock ID` frees it.")
	}
	return blocks
}
