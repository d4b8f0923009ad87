package signin

import (
	"errors"
	"sync"
	"time"
)

// answerLife is how long a change of rights on the forge may take to count here.
const answerLife = time.Minute

// question is whether a token reads a repository or, with none, is good at all.
type question struct {
	token string
	repo  int64
}

// answers remembers what a forge said. All are forgotten together, which bounds their number.
type answers struct {
	mu    sync.Mutex
	since time.Time
	known map[question]bool
}

// recall calls ask unless it knows the answer. Of ask's errors only errHidden is an answer.
func (a *answers) recall(q question, now time.Time, ask func() error) (bool, error) {
	a.mu.Lock()
	if a.known == nil || now.Sub(a.since) >= answerLife {
		a.since, a.known = now, map[question]bool{}
	}
	known := a.known
	yes, ok := known[q]
	a.mu.Unlock()
	if ok {
		return yes, nil
	}
	err := ask()
	if err != nil && !errors.Is(err, errHidden) {
		return false, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	known[q] = err == nil
	return err == nil, nil
}
