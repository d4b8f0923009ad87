package git

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/support/diff"
)

func TestDiff(t *testing.T) {
	dir, base := origin(t, `seq 20 >long; seq 30 39 >old; echo '-- a/x' >gone; printf 1 >'né w'; printf '\0' >binary`)
	head := sh(t, dir, `{ echo 0; seq 3; seq 5 17; echo x; seq 19 20; } >long
		rm old gone; seq 30 40 >new; printf 2 >'né w'; printf '\0\0' >binary; echo 'diff --git a b' >added`+commit)
	got, err := mirrorOf(t, dir).Diff(t.Context(), base, head)
	must(t, err)
	file := func(oldPath, path string, hunks ...diff.Hunk) diff.File {
		return diff.File{OldPath: oldPath, Path: path, Hunks: hunks}
	}
	want := diff.Diff{
		file("added", "added", diff.Hunk{OldStart: 1, Start: 1, Added: []string{"diff --git a b"}}),
		file("gone", "gone", diff.Hunk{OldStart: 1, Start: 1, Removed: []string{"-- a/x"}}),
		file("long", "long",
			diff.Hunk{OldStart: 1, Start: 1, Added: []string{"0"}},
			diff.Hunk{OldStart: 4, Start: 5, Removed: []string{"4"}},
			diff.Hunk{OldStart: 18, Start: 18, Removed: []string{"18"}, Added: []string{"x"}}),
		file("old", "new", diff.Hunk{OldStart: 11, Start: 11, Added: []string{"40"}}),
		file("né w", "né w", diff.Hunk{OldStart: 1, Start: 1, Removed: []string{"1"}, Added: []string{"2"}}),
	}
	if d := cmp.Diff(want, got); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
	for oldLine, want := range map[int]int{1: 2, 3: 4, 4: 0, 5: 5, 18: 0, 20: 20} {
		if _, line, kept := got.Follow("long", oldLine); line != want || kept != (want != 0) {
			t.Errorf("line %d goes to %d, want %d", oldLine, line, want)
		}
	}
}
