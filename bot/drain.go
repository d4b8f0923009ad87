package bot

import "time"

const (
	// lockWait is how long an interrupted run may take to ask its backend whether the state is still locked.
	lockWait = 30 * time.Second
	// reportWait is how long a shutdown waits for the results of the last applies to be posted.
	reportWait = 15 * time.Second
)

// drain waits for the applies that have started. Those that take too long are
// interrupted, so that they save their state before a supervisor kills them.
func (b *Bot) drain() {
	b.apply.StopStarting()
	if b.apply.Idle() {
		return
	}
	limits, log := b.env().Config.Limits, b.env().Log
	log.Info("waiting for running applies to end", "limit", limits.Drain)
	if !waitFor(limits.Drain, 100*time.Millisecond, b.apply.Idle) {
		log.Warn("interrupting the applies that are still running", "grace", limits.Grace)
		b.apply.Interrupt()
		waitFor(limits.Grace+lockWait, 100*time.Millisecond, b.apply.Idle)
	}
	// If no turn runs for a second, everything has been posted.
	last := int64(-1)
	waitFor(reportWait, time.Second, func() bool {
		begun := b.turns.Begun.Load()
		quiet := b.turns.Active.Load() == 0 && begun == last
		last = begun
		return quiet
	})
}

// waitFor reports whether done came true within a time.
func waitFor(limit, every time.Duration, done func() bool) bool {
	for end := time.Now().Add(limit); !done(); time.Sleep(every) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}
