package doctor

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/planwarden/planwarden/internal/executor/download"
)

// downloadChecks fetches the list of each program's releases. It downloads no release.
func (d doctor) downloadChecks() (checks []check) {
	settings := d.Config.EngineDownloads.ByProgram()
	for _, name := range sortedKeys(settings) {
		checks = append(checks, d.timed(func(ctx context.Context) []Result {
			return []Result{d.checkDownloads(ctx, name, settings[name].Versions)}
		}))
	}
	return checks
}

func (d doctor) checkDownloads(ctx context.Context, name, allowed string) Result {
	subject := Subject("downloads of " + name)
	store, err := download.New("", d.Config.EngineDownloads, d.Client) // A list needs no folder.
	if err != nil {
		return subject.Fail("cannot be set up", "").Because(err)
	}
	switch releases, err := store.List(ctx, name); {
	case errors.Is(err, download.ErrUnavailable):
		return subject.Skip("an exact version within "+allowed+" is downloaded when a root asks for it",
			"To test a download, make a plan with `planwarden setup --root ROOT`.")
	case err != nil:
		remedy := Remedy(err, "Add a list of releases to the mirror: see docs/engines.md.")
		return subject.Warn("only an exact version may work", remedy).Because(err)
	case len(releases) == 0:
		return subject.Warn("no release is within "+allowed, "Correct `versions`, or add a release to the mirror.")
	default:
		newest := slices.MaxFunc(releases, (*version.Version).Compare)
		return subject.OK("%s can be downloaded; the newest is %s", allowed, newest)
	}
}
