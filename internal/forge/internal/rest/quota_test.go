package rest

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

type answering http.Header

func (a answering) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Header: http.Header(a), Body: http.NoBody}, nil
}

func TestPollingLeavesAFifthOfALimit(t *testing.T) {
	// The forge's clock is years ahead of the virtual one.
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	soon := now.Unix() + 59
	for name, test := range map[string]struct {
		prefix  string
		headers map[string]any
		want    time.Duration
	}{
		"no limit":    {},
		"enough left": {"X-RateLimit-", map[string]any{"Limit": 5000, "Remaining": 1001, "Reset": soon}, 0},
		"a fifth":     {"X-RateLimit-", map[string]any{"Limit": 5000, "Remaining": 1000, "Reset": soon}, time.Minute},
		"no reset":    {"X-RateLimit-", map[string]any{"Limit": 5000, "Remaining": 1}, 0},
		"a far reset": {"X-RateLimit-", map[string]any{"Limit": 5000, "Remaining": 1, "Reset": soon * 2}, time.Hour},
		"the limit of searches": {
			"X-RateLimit-", map[string]any{"Limit": 30, "Remaining": 1, "Reset": soon, "Resource": "search"}, 0,
		},
		"GitLab counts over an hour": {
			"RateLimit-", map[string]any{"Limit": 120, "Observed": 6000, "Remaining": 1200, "Reset": soon}, time.Minute,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			header := http.Header{"Date": {now.Format(http.TimeFormat)}}
			for key, value := range test.headers {
				header.Set(test.prefix+key, fmt.Sprint(value))
			}
			quota := &Quota{Next: answering(header)}
			response, err := quota.RoundTrip(&http.Request{})
			if err != nil || response.Body.Close() != nil || quota.Pause() != test.want {
				t.Errorf("%s: the pause is %s, want %s (error %v)", name, quota.Pause(), test.want, err)
			}
		})
	}
}
