package retry_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planwarden/planwarden/internal/support/retry"
)

func TestAdviceSurvivesWrapping(t *testing.T) {
	cause := errors.New("refused")
	for name, tc := range map[string]struct {
		err   error
		final bool
		wait  time.Duration
	}{
		"none":             {err: cause},
		"final":            {err: retry.Final(cause), final: true},
		"wait":             {err: retry.After(time.Minute, cause), wait: time.Minute},
		"outer one counts": {err: retry.After(time.Second, retry.Final(cause)), wait: time.Second},
	} {
		err := fmt.Errorf("post: %w", tc.err)
		if retry.IsFinal(err) != tc.final || retry.Wait(err) != tc.wait || !errors.Is(err, cause) ||
			err.Error() != "post: refused" {
			t.Errorf("%s: got %q, final %t, wait %v", name, err, retry.IsFinal(err), retry.Wait(err))
		}
	}
	if retry.IsFinal(nil) || retry.Wait(nil) != 0 {
		t.Error("nil carries advice")
	}
}

func TestHeaderWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for value, want := range map[string]time.Duration{
			"120": 2 * time.Minute, in(time.Hour): time.Hour, in(-time.Hour): 0,
			"": 0, "-5": 0, "1.5": 0, "soon": 0, "99999999999999999999": 0,
		} {
			if got := retry.HeaderWait(http.Header{"Retry-After": {value}}); got != want {
				t.Errorf("%q: got %v, want %v", value, got, want)
			}
		}
	})
}
