package git

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
)

func TestRevertUndoesEachKindOfMerge(t *testing.T) {
	const step = `step() { echo "$2" >$1; git add -A; git commit -qm "$1 $2"; }; `
	// The request changes a and adds b. Meanwhile main gains c, and the very same d.
	const request = `git checkout -qb topic; step a 2; step b 1; step d 1; git checkout -q main; `
	const meanwhile = `step c 1; echo 1 >d; git add -A; git commit -qm theirs; `
	for name, tc := range map[string]struct {
		merge, later string
		// blind hides the merge's commit, as a forge does that names none.
		blind bool
		want  string
		err   error
	}{
		"merge commit": {merge: meanwhile + "git merge -q --no-ff -m merge topic", want: "acde"},
		"squash":       {merge: meanwhile + "git merge -q --squash topic; git commit -qm squash", want: "acde"},
		"rebase":       {merge: meanwhile + "git cherry-pick topic~2 topic~1", want: "acde"},
		"fast-forward": {merge: "git merge -q --ff-only topic", want: "ae"},
		"reworded":     {merge: "git merge -q --ff-only topic; git commit -q --amend -m reworded", want: "ae"},
		"no commit named": {
			merge: "step c 1; git merge -q --squash topic; git commit -qm squash", blind: true, want: "ace",
		},
		"reverted by hand": {
			merge: "git merge -q --no-ff -m merge topic", later: "git revert -m1 --no-edit HEAD",
			err: ErrNothingToRevert,
		},
		"changed once more": {
			merge: "git merge -q --no-ff -m merge topic", later: "step a 3", err: &ConflictError{Files: []string{"a"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, base := origin(t, "echo 1 >a")
			ids := strings.Fields(sh(t, dir, step+"{ "+request+tc.merge+
				"; } >/dev/null 2>&1; git update-ref refs/pull/1/head topic; git rev-parse topic main; { "+
				tc.later+"\nstep e later; } >/dev/null"))
			landing := Landing{Head: ids[0], Base: base, Commit: ids[1]}
			if tc.blind {
				landing.Commit = ""
			}
			repo := New(t.TempDir(), "").Repo("r")
			tip, err := repo.Fetch(t.Context(), forge.Remote{URL: dir, HeadRef: "refs/pull/1/head"},
				"main", landing.Head)
			must(t, err)
			commit, err := repo.Revert(t.Context(), tip, landing,
				Draft{Name: "bot", Email: "bot@localhost", Message: "Revert"})
			if tc.err != nil {
				if err == nil || err.Error() != tc.err.Error() {
					t.Fatalf("got %v, want %v", err, tc.err)
				}
				return
			}
			must(t, err)
			tree, err := repo.Tree(t.Context(), commit)
			must(t, err)
			a, err := fs.ReadFile(tree, "a")
			must(t, err)
			parent, err := repo.resolve(t.Context(), commit+"^")
			must(t, err)
			if files := strings.Join(slices.Sorted(maps.Keys(tree.Blobs())), ""); files != tc.want ||
				string(a) != "1\n" || parent != tip {
				t.Errorf("the revert has the files %q with a = %q on top of %s, want %q on top of %s",
					files, a, parent, tc.want, tip)
			}
		})
	}
}

func TestPushNewMovesNoBranch(t *testing.T) {
	ctx := t.Context()
	dir, first := origin(t, "echo 1 >a")
	second := sh(t, dir, "echo 2 >a"+commit)
	repo, remote := mirrorOf(t, dir), forge.Remote{URL: dir}
	at := func(branch string) string {
		commit, err := repo.RemoteRef(ctx, remote, "refs/heads/"+branch)
		must(t, err)
		return commit
	}
	must(t, repo.PushNew(ctx, remote, first, "undo"))
	if err := repo.PushNew(ctx, remote, second, "undo"); err == nil || at("undo") != first || at("absent") != "" {
		t.Errorf("a second push gave %v, and left the branch at %s", err, at("undo"))
	}
	if err := repo.PushNew(ctx, remote, first, "undo/more"); !errors.Is(err, ErrPushRefused) {
		t.Errorf("a push that the remote rejects: got %v", err)
	}
	if _, err := repo.Fetch(ctx, remote, "absent", ""); !errors.Is(err, ErrNoBranch) {
		t.Errorf("fetching an absent branch: got %v", err)
	}
	if _, err := repo.Revert(ctx, second, Landing{Head: strings.Repeat("1", 40)}, Draft{}); !errors.Is(err,
		ErrUntraceable) {
		t.Errorf("reverting commits that are gone: got %v", err)
	}
}
