package admin

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/web/api"
)

// Holder returns the merge request that holds one of the locks and has the given name, URL or ID.
func Holder(locks []api.Lock, given string) (api.Request, error) {
	found := map[string]api.Request{}
	for _, lock := range locks {
		if lock.Hold == nil {
			continue
		}
		r := lock.Hold.Request
		names := []string{r.ID, r.URL, fmt.Sprint(r.Repo, "!", r.Number), fmt.Sprint(r.Repo, "#", r.Number)}
		if slices.ContainsFunc(names, func(name string) bool { return name != "" && strings.EqualFold(name, given) }) {
			found[r.ID] = r
		}
	}
	ids := slices.Sorted(maps.Keys(found))
	switch len(ids) {
	case 0:
		return api.Request{}, fmt.Errorf("%q holds nothing: "+
			"name a merge request that `planwarden locks` lists, such as 'infra/prod!12'", given)
	case 1:
		return found[ids[0]], nil
	}
	return api.Request{}, fmt.Errorf("%q exists on several Git hosts: give one of %s", given, strings.Join(ids, ", "))
}

// Direction is whether a duration counts back from now or ahead.
type Direction time.Duration

// The directions.
const (
	Back  Direction = -1
	Ahead Direction = 1
)

// Moment parses a time, or a duration from now such as 90m or 7d. A time without a zone
// is in the zone of now. An empty text gives the zero time.
func Moment(text string, now time.Time, direction Direction) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	layouts := []string{time.RFC3339, "2006-01-02T15:04", "2006-01-02 15:04", time.DateTime, time.DateOnly}
	for _, layout := range layouts {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	number, inDays := strings.CutSuffix(text, "d")
	if days, err := strconv.ParseUint(number, 10, 16); err == nil && inDays {
		return now.AddDate(0, 0, int(days)*int(direction)), nil
	}
	if span, err := time.ParseDuration(text); err == nil && span > 0 {
		return now.Add(span * time.Duration(direction)), nil
	}
	return time.Time{}, fmt.Errorf("%q is neither a time, "+
		"such as 2026-01-31 or '2026-01-31 18:00', nor a duration, such as 4h or 7d", text)
}
