package tickets

import (
	"testing"
	"time"
)

func TestAskingAboutATicketSlowsAndStops(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct{ age, poll, want time.Duration }{
		{0, time.Minute, time.Minute},
		{time.Hour, time.Minute, 3 * time.Minute},
		{30 * day, time.Minute, 5 * time.Minute},
		{30 * day, time.Hour, time.Hour},
		{91 * day, time.Minute, 0},
	} {
		if got := NextCheck(c.age, c.poll); got != c.want {
			t.Errorf("at the age of %s, with a poll of %s: got %s, want %s", c.age, c.poll, got, c.want)
		}
	}
}
