package wording

import (
	"strings"
	"testing"
)

func TestWording(t *testing.T) {
	abc := []string{"a", "b", "c"}
	for _, c := range [][2]string{
		{Count(0, "VM"), "0 VMs"},
		{Count(1, "VM"), "1 VM"},
		{And(nil), ""},
		{And(abc[:1]), "a"},
		{And(abc), "a, b and c"},
		{AndMore(-1) + AndMore(0), ""},
		{AndMore(2), " and 2 more"},
		{strings.Join(AtMost(abc, 1), "|"), "a|and 2 more"},
		{strings.Join(AtMost(abc, 3), "|"), "a|b|c"},
	} {
		if got, want := c[0], c[1]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
