package explain

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	// Every backend prints this block. A line may have a frame or Terragrunt's prefix before it.
	lockField = regexp.MustCompile(`(?m)(?:^|\s)(ID|Operation|Who|Created):[ \t]+(\S.*)$`)
	// The http backend and the cloud backends name the lock in their own words.
	namedLock = regexp.MustCompile(`already locked: ID=([^\s"]+)|\(lock ID: "([^\s"]+)"\)`)
)

// stateLock describes a state lock that the engine could not acquire.
type stateLock struct{ id, who, since string }

// LockID returns the ID of the state lock that an engine's output says is held, or "".
func LockID(text string) string { return readLock(text).id }

func readLock(text string) stateLock {
	fields := map[string]string{}
	_, block, _ := strings.Cut(text, "Lock Info:")
	for _, field := range lockField.FindAllStringSubmatch(block, -1) {
		fields[field[1]] = cmp.Or(fields[field[1]], strings.TrimSpace(field[2]))
	}
	id, _, _ := strings.Cut(fields["ID"], " ")
	if named := namedLock.FindStringSubmatch(text); named != nil && named[1]+named[2] != id {
		// Some releases fill the block with the lock that they tried to acquire, not with the existing lock.
		return stateLock{id: named[1] + named[2]}
	}
	return stateLock{id: id, who: fields["Who"], since: fields["Created"]}
}

func (l stateLock) explain() Explanation {
	cause := stateLocked
	switch {
	case l.who != "" && l.since != "":
		cause += " The lock's holder is `${who}`, since `${since}`."
	case l.who != "":
		cause += " The lock's holder is `${who}`."
	}
	held := failure{
		cause:  cause,
		remedy: waitForRun + "comment `/force-unlock ${id}`. Removing the lock of a live run can corrupt the state.",
	}
	return held.fill(facts{"id": l.id, "who": l.who, "since": l.since})
}
