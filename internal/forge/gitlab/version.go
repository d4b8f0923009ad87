package gitlab

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// release is GitLab's version. It is zero where GitLab does not tell.
type release struct{ major, minor int }

// isOld reports whether GitLab is known to be older than 17.10. It caches the version after the first answer.
func (a *adapter) isOld(ctx context.Context) bool {
	v := a.version.Load()
	if v == nil {
		type about struct {
			Version string `json:"version"`
		}
		answer, err := one[about](ctx, a, call{action: "read GitLab's version", path: "version"})
		if err != nil && !rest.Unavailable(err) {
			return false
		}
		v = &release{}
		_, _ = fmt.Sscanf(answer.Version, "%d.%d", &v.major, &v.minor) // An odd version counts as unknown.
		a.version.Store(v)
	}
	return v.major != 0 && (v.major < 17 || v.major == 17 && v.minor < 10)
}

var alertLine = regexp.MustCompile(`(?m)^> \[!(NOTE|WARNING|CAUTION)\]$`)

// renderable replaces alert markup with a bold title on an old GitLab, which would show the markup as text.
func (a *adapter) renderable(ctx context.Context, body string) string {
	if !alertLine.MatchString(body) || !a.isOld(ctx) {
		return body
	}
	return alertLine.ReplaceAllStringFunc(body, func(line string) string {
		kind := strings.Trim(line, "> [!]")
		return "> **" + kind[:1] + strings.ToLower(kind[1:]) + "**\n>"
	})
}
