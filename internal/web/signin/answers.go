package signin

import (
	"errors"
	"sync"
	"time"
)

// answerLife is how long answers are cached, and so how long a change of access on the forge may take to apply here.
const answerLife = time.Minute

// question asks whether a token can read a repository or, if repo is 0, whether the token is valid.
type question struct {
	token string
	repo  int64
}

// answers caches what a forge said. The whole cache expires at once, which bounds its size.
type answers struct {
	mu    sync.Mutex
	since time.Time
	known map[question]bool
}

// recall returns the cached answer, or calls ask. errHidden from ask is cached as a no. Other errors are not cached.
func (a *answers) recall(q question, now time.Time, ask func() error) (bool, error) {
	a.mu.Lock()
	if a.known == nil || now.Sub(a.since) >= answerLife {
		a.since = now
		a.known = map[question]bool{}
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
