package forge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed"
)

func lineComments(t *testing.T, s scene) {
	const rest = "c\nd\ne\nf\ng\nh\ni\nj\n"
	s.repo.Push(testbed.Admin, "main", testbed.Files{"vm.tf": "a\nb\n" + rest, "gone.tf": "x\ny\n"})
	s.repo.Push(testbed.Author, "change", testbed.Files{"vm.tf": "a\nB\n" + rest, "gone.tf": testbed.Deleted})
	number := s.repo.Open(testbed.Author, "change", "main", "Rebuild web01")

	on := func(path string, line int, code, body string) forge.LineComment {
		at := forge.Position{Path: path, Removed: line < 0, First: max(line, -line), Last: max(line, -line)}
		return forge.LineComment{Position: at, OldPath: path, Code: code, Body: body}
	}
	try := func(wanted ...forge.LineComment) error {
		return forge.SyncLineComments(t.Context(), s.bot, s.read(number), wanted, "retired")
	}
	expect := func(what string, want ...string) (ids []int64) {
		t.Helper()
		var got []string
		for _, thread := range s.repo.LineThreads(number) {
			text, _, _ := strings.Cut(thread.Body, "\n")
			got = append(got, fmt.Sprintf("%s:%d %s %v", thread.Path, thread.Line, text, thread.Replies))
			ids = append(ids, thread.ID)
		}
		equal(t, what, got, want)
		return ids
	}

	destroyed := on("gone.tf", -1, "x", "destroyed")
	check(t, try(on("vm.tf", 2, "B", "replaced"), destroyed))
	first := expect("new comments", "vm.tf:2 replaced []", "gone.tf:-1 destroyed []")
	check(t, try(on("vm.tf", 2, "B", "rebuilt"), destroyed))
	equal(t, "ids", expect("edited comments", "vm.tf:2 rebuilt []", "gone.tf:-1 destroyed []"), first)

	s.repo.Push(testbed.Author, "change", testbed.Files{"vm.tf": "a\nBB\n" + rest})
	check(t, try(on("vm.tf", 2, "BB", "rebuilt"), destroyed))
	second := expect("after the line has changed", "gone.tf:-1 destroyed []", "vm.tf:2 rebuilt []")
	if len(second) != 2 || second[0] != first[1] || second[1] == first[0] {
		t.Fatalf("the comments %v became %v: want only the outdated one made anew", first, second)
	}

	s.repo.ReplyOnLine(testbed.Reviewer, number, second[1], "Why?")
	check(t, try())
	expect("without findings", "vm.tf:2 retired [Why?]")

	// Gitea takes any line.
	if s.server.Kind() != "gitea" {
		if err := try(on("vm.tf", 9, "i", "outside"), destroyed); !retry.IsFinal(err) {
			t.Errorf("a line outside the diff: %v, want a final error", err)
		}
		expect("beside a refused comment", "vm.tf:2 retired [Why?]", "gone.tf:-1 destroyed []")
	}
}
