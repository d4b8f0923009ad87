package git

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sh runs a script in dir, and returns what it printed.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

const commit = "; git add -Af; git commit -qm change; git rev-parse HEAD"

// origin makes a repository whose main holds what script writes.
func origin(t *testing.T, script string) (dir, tip string) {
	t.Helper()
	dir = t.TempDir()
	return dir, sh(t, dir, "git init -qb main; "+script+commit)
}

func mirrorOf(t *testing.T, dir string) *Repo {
	t.Helper()
	repo := New(t.TempDir(), "").Repo("forge/../infra/live")
	_, err := repo.Fetch(t.Context(), forge.Remote{URL: dir}, "main", "")
	must(t, err)
	return repo
}

func TestFetchAndMerge(t *testing.T) {
	ctx := t.Context()
	must(t, CheckGit(ctx))
	dir, base := origin(t, "echo 1 >a; echo 1 >old")
	head := sh(t, dir, "git checkout -qb topic; mv old 'né w'"+commit)
	clash := sh(t, dir, "git checkout -qb clash main; echo 3 >a"+commit)
	alien := sh(t, dir, "git checkout -q --orphan alien; echo 4 >a"+commit)
	want := sh(t, dir, "git checkout -q main; echo 2 >a"+commit)
	repo, remote := New(t.TempDir(), "").Repo("r"), forge.Remote{URL: dir, HeadRef: "refs/pull/1/head"}

	if _, err := repo.Fetch(ctx, remote, "main", head); !errors.Is(err, ErrNoCommit) || repo.Has(ctx, base, head) {
		t.Fatalf("before the ref exists: %v", err)
	}
	for _, id := range []string{head, clash, alien} {
		sh(t, dir, "git update-ref refs/pull/1/head "+id)
		var fetches sync.WaitGroup
		for range 3 {
			fetches.Go(func() {
				if tip, err := repo.Fetch(ctx, remote, "main", id); err != nil || tip != want {
					t.Errorf("Fetch = %s, %v", tip, err)
				}
			})
		}
		fetches.Wait()
	}

	tree, err := repo.Merge(ctx, want, head)
	must(t, err)
	if changed := sh(t, repo.dir,
		"git -c core.quotePath=false diff-tree --name-only "+want+" "+tree); changed != "né w\nold" {
		t.Errorf("the merge changes %q", changed)
	}
	if got, err := repo.MergeBase(ctx, want, head); got != base {
		t.Errorf("MergeBase = %s, %v", got, err)
	}
	var conflict *ConflictError
	if _, err := repo.Merge(ctx, want, clash); !errors.As(err, &conflict) || strings.Join(conflict.Files, ",") != "a" {
		t.Errorf("a conflict gave %v", err)
	}
	if _, err := repo.Merge(ctx, want, alien); !errors.As(err, &conflict) || !conflict.Unrelated {
		t.Errorf("unrelated histories gave %v", err)
	}
	if _, err := repo.Merge(ctx, want, strings.Repeat("1", 40)); err == nil || errors.As(err, &conflict) {
		t.Errorf("a missing commit gave %v", err)
	}
}

func TestAForgottenRequestLeavesNoObjects(t *testing.T) {
	dir, _ := origin(t, "echo 1 >a")
	repo, heads := New(t.TempDir(), "").Repo("r"), map[string]string{"refs/pull/1/head": "", "refs/pull/2/head": ""}
	must(t, repo.Forget(t.Context(), "refs/pull/1/head"))
	for ref := range heads {
		heads[ref] = sh(t, dir, "git checkout -q --detach main; echo "+ref+" >a"+commit+"; git update-ref "+ref+" HEAD")
		_, err := repo.Fetch(t.Context(), forge.Remote{URL: dir, HeadRef: ref}, "main", heads[ref])
		must(t, err)
	}
	for range 2 {
		must(t, repo.Forget(t.Context(), "refs/pull/1/head"))
	}
	sh(t, repo.dir, "git gc -q --prune=now")
	repo.objects.rest()
	if closed, open := repo.Has(t.Context(), heads["refs/pull/1/head"]),
		repo.Has(t.Context(), heads["refs/pull/2/head"]); closed || !open {
		t.Errorf("the mirror has the forgotten head: %t, and the other: %t", closed, open)
	}
}

func TestFetchMissingWaitsForTheFetchThatRuns(t *testing.T) {
	dir, _ := origin(t, "echo 1 >a")
	repo := mirrorOf(t, dir)
	tip := sh(t, dir, "echo 2 >a"+commit)
	nowhere := forge.Remote{URL: filepath.Join(t.TempDir(), "nowhere")}
	if repo.FetchMissing(t.Context(), nowhere, "main", tip, "") == nil {
		t.Fatal("a missing commit was not fetched")
	}

	leave, err := repo.enter(t.Context())
	must(t, err)
	second := make(chan error)
	go func() { second <- repo.FetchMissing(t.Context(), nowhere, "main", tip, "") }()
	_, err = repo.fetchBranch(t.Context(), forge.Remote{URL: dir}, "main", "")
	leave()
	must(t, errors.Join(err, <-second))
}

func TestFetchClearsTheLockOfAKilledGit(t *testing.T) {
	dir, _ := origin(t, "echo 1 >a")
	repo := mirrorOf(t, dir)
	sh(t, repo.dir, "touch refs/targets/"+digest("main")+".lock")
	want := sh(t, dir, "echo 2 >a"+commit)
	if tip, err := repo.Fetch(t.Context(), forge.Remote{URL: dir}, "main", ""); tip != want {
		t.Errorf("Fetch = %s, %v", tip, err)
	}
}

func TestFetchOverTLS(t *testing.T) {
	dir, want := origin(t, "echo 1 >a")
	backend := &cgi.Handler{
		Path: testbed.Tool(t, "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret" {
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	home, mirrors := t.TempDir(), t.TempDir()
	caFile := filepath.Join(home, "ca.pem")
	must(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		0o600))
	sh(t, home, "git config -f .gitconfig url./nowhere.insteadOf https://")
	t.Setenv("HOME", home)
	remote := forge.Remote{URL: server.URL + "/.git", Authorization: "Bearer s3cret"}

	if _, err := New(mirrors, "").Repo("r").Fetch(t.Context(), remote, "main", ""); err == nil {
		t.Error("an unknown authority was trusted")
	}
	repo := New(mirrors, caFile).Repo("r")
	if tip, err := repo.Fetch(t.Context(), remote, "main", ""); tip != want {
		t.Fatalf("Fetch = %s, %v", tip, err)
	}
	sh(t, mirrors, "! grep -r s3cret .")
	remote.Authorization = "Bearer wr0ng"
	if _, err := repo.Fetch(t.Context(), remote, "main", ""); err == nil || strings.Contains(err.Error(), "wr0ng") ||
		!strings.Contains(err.Error(), "refused the token") {
		t.Errorf("a wrong token gave %v", err)
	}
}

func TestTree(t *testing.T) {
	dir, sound := origin(t, "mkdir -p a/b; echo 1 >a/b/f; : >a.txt; chmod +x a.txt; ln -s b/f a/link")
	odd := sh(t, dir, "ln -s a/b dir; ln -s ../x up; ln -s /a.txt abs; ln -s loop loop; ln -s dir/../link via"+commit)
	repo := mirrorOf(t, dir)

	tree, err := repo.Tree(t.Context(), sound)
	must(t, err)
	must(t, fstest.TestFS(tree, "a/b/f", "a.txt", "a/link"))
	if blobs := tree.Blobs(); len(blobs) != 3 || blobs["a.txt"] != "100755 "+sh(t, dir, "git rev-parse HEAD:a.txt") {
		t.Errorf("Blobs = %v", blobs)
	}

	tree, err = repo.Tree(t.Context(), odd)
	must(t, err)
	for name, want := range map[string]string{"dir/f": "1\n", "via": "1\n", "up": "", "abs": "", "loop": ""} {
		if got, err := tree.ReadFile(name); string(got) != want || errors.Is(err, fs.ErrNotExist) != (want == "") {
			t.Errorf("ReadFile(%s) = %q, %v", name, got, err)
		}
	}
	must(t, repo.objects.cmd.Process.Kill())
	if _, err := tree.ReadFile("a/b/f"); err == nil || tree.Err() == nil {
		t.Error("the loss of git went unreported")
	}
	if !repo.Has(t.Context(), odd) || repo.Has(t.Context(), odd+"\n"+sound) {
		t.Error("git was not started again, or took two questions for one")
	}
}

func TestCheckoutAndBundle(t *testing.T) {
	ctx := t.Context()
	dir, tip := origin(t, `mkdir r; echo '$Id$' >r/id; echo 1 >edit; echo 1 >mode; ln -s edit same; ln -s edit moved
		echo '*.zip' >.gitignore; echo 'r/id ident export-ignore' >.gitattributes`)
	repo, work := mirrorOf(t, dir), t.TempDir()
	files := NewCheckout(work)
	tree, err := repo.Tree(ctx, tip)
	must(t, err)
	must(t, files.Sync(ctx, tree))
	sh(t, work, `test ! -e .git; grep -qxF '$Id$' r/id
		echo 2 >edit; chmod +x mode; ln -sf mode moved; mkdir r/out
		echo z >r/out/a.zip; chmod 400 r/out/a.zip; mkfifo pipe; chmod 500 r/out`)

	written, err := files.Written(tree)
	if err != nil || strings.Join(written, " ") != "edit mode moved r/out/a.zip" {
		t.Fatalf("Written = %q, %v", written, err)
	}
	bundle, err := Pack(work, append(written, "edit"))
	must(t, err)
	must(t, files.Sync(ctx, tree))
	sh(t, work, "test ! -e r/out; test ! -e pipe; test ! -x mode; grep -qx 1 edit moved")
	must(t, Unpack(bundle, work))
	if got := sh(t, work,
		"test -x mode; cat edit r/out/a.zip; readlink moved; ls -l r/out/a.zip "+
			"| cut -c1-10"); got != "2\nz\nmode\n-r--------" {
		t.Errorf("unpacked %q", got)
	}
	if Unpack(bundle[:len(bundle)-4], work) == nil {
		t.Error("a truncated bundle was accepted")
	}
}

func TestUnpackStaysInside(t *testing.T) {
	top := t.TempDir()
	sh(t, top, "mkdir work; ln -s .. work/link")
	for _, name := range []string{"../out", "link/out", filepath.Join(top, "out")} {
		var data bytes.Buffer
		compressed := gzip.NewWriter(&data)
		archive := tar.NewWriter(compressed)
		must(t, errors.Join(archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeReg}), archive.Close(),
			compressed.Close()))
		if Unpack(data.Bytes(), filepath.Join(top, "work")) == nil {
			t.Errorf("%s was accepted", name)
		}
		sh(t, top, "test ! -e out")
	}
}

func TestSyncWritesOnlyWhatDiffers(t *testing.T) {
	dir, first := origin(t, "mkdir gone turns; echo 1 | tee same edited forged gone/f >turns/f")
	second := sh(t, dir, "rm -r gone turns; echo 2 | tee edited >turns"+commit)
	repo, work := mirrorOf(t, dir), t.TempDir()
	files := NewCheckout(work)
	sync := func(commit string) {
		tree, err := repo.Tree(t.Context(), commit)
		must(t, err)
		must(t, files.Sync(t.Context(), tree))
	}
	sync(first)
	before := sh(t, work, "ls -i same")
	sh(t, work, "sleep 0.02; echo 9 >forged; touch -r same forged")
	sync(second)
	if got := sh(t, work, "ls; cat edited forged turns; ls -i same"); got != "edited\nforged\nsame\nturns\n2\n1\n2\n"+
		before {
		t.Errorf("the checkout holds %q", got)
	}
}

func TestManyFetchesArePacked(t *testing.T) {
	dir, tip := origin(t, "echo 0 >a")
	repo := mirrorOf(t, dir)
	for i := range maxPacks - 1 {
		sh(t, repo.dir, fmt.Sprintf("echo %d | git hash-object -w --stdin | git pack-objects -q objects/pack/pack", i))
	}
	_, err := repo.Fetch(t.Context(), forge.Remote{URL: dir}, "main", "")
	must(t, err)
	repo.tidying.Wait()
	if packs, _ := filepath.Glob(repo.dir + "/objects/pack/*.pack"); len(packs) > 2 || !repo.Has(t.Context(), tip) {
		t.Errorf("%d packs are left", len(packs))
	}
}
