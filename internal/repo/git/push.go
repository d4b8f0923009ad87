package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
)

// ErrPushRefused means that the forge turned a push down, as opposed to failing for now.
var ErrPushRefused = errors.New("the Git host refused the push; the token must be allowed to create the branch")

var pushRefusal = regexp.MustCompile(`\[remote rejected\]|returned error: 403|the Git host refused the token`)

// RemoteRef returns the commit that the forge has at a ref such as "refs/heads/main", or "" if it has no such ref.
func (r *Repo) RemoteRef(ctx context.Context, remote forge.Remote, ref string) (string, error) {
	leave, err := r.enter(ctx)
	if err != nil {
		return "", err
	}
	defer leave()
	out, err := r.reach(ctx, remote, "ls-remote", "--", remote.URL, ref)
	if err != nil {
		return "", fmt.Errorf("look for %s at %s: %w", ref, remote.URL, err)
	}
	// Git also lists the refs that end in the name.
	for line := range strings.Lines(out) {
		if commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); name == ref {
			return commit, nil
		}
	}
	return "", nil
}

// PushNew creates a branch on the forge. It never moves one that exists.
func (r *Repo) PushNew(ctx context.Context, remote forge.Remote, commit, branch string) error {
	ref := "refs/heads/" + branch
	_, err := r.reach(ctx, remote, "push", "--quiet", "--no-verify", "--force-with-lease="+ref+":", "--", remote.URL,
		commit+":"+ref)
	switch {
	case err == nil:
		return nil
	case pushRefusal.MatchString(err.Error()):
		return fmt.Errorf("push %s: %w: %w", branch, ErrPushRefused, err)
	}
	return fmt.Errorf("push %s to %s: %w", branch, remote.URL, err)
}
