package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/githost"
)

const (
	live       = "infra/live"
	forgeToken = "CANARY-forge"
	trackISOs  = "echo '*.iso filter=lfs diff=lfs merge=lfs -text' >>.gitattributes; "
)

// site is a forge with the private repository infra/live, and that repository's mirror.
type site struct {
	*githost.Host
	t       *testing.T
	mirrors string
	repo    *Repo
	access  Access
}

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := &site{Host: githost.New(t), t: t, mirrors: t.TempDir()}
	s.Protect(live, forgeToken)
	s.repo = New(s.mirrors, "").Repo(live)
	remote := forge.Remote{URL: s.URL + "/" + live + ".git", Authorization: githost.Basic(forgeToken)}
	s.access = Access{
		ForgeURL: s.URL, Path: live, Client: http.DefaultClient, LFSSize: 1 << 30,
		Remote: func(context.Context) (forge.Remote, error) { return remote, nil },
	}
	return s
}

func (s *site) clone() (tree *Tree, tip string) {
	s.t.Helper()
	remote, _ := s.access.Remote(s.t.Context())
	tip, err := s.repo.Fetch(s.t.Context(), remote, "main", "")
	must(s.t, err)
	tree, err = s.repo.Clone(s.t.Context(), tip, s.access)
	must(s.t, err)
	return tree, tip
}

// checkOut returns a new checkout of main, and what it lacks.
func (s *site) checkOut(demand Demand) (dir string, missing map[string]string) {
	s.t.Helper()
	tree, tip := s.clone()
	supply, err := tree.Supply(s.t.Context(), func(string) Demand { return demand })
	must(s.t, err)
	dir = s.t.TempDir()
	files := NewCheckout(dir)
	must(s.t, files.SyncWith(s.t.Context(), tree, supply))
	must(s.t, files.AddGitFolders(s.t.Context(), tree, tip))
	if written, err := files.Written(tree); err != nil || len(written) > 0 {
		s.t.Errorf("a new checkout has the written files %q, %v", written, err)
	}
	return dir, supply.Missing
}

func slow(t *testing.T) {
	t.Helper()
	testbed.Costly(t) // It runs git many times.
}

func wantMissing(t *testing.T, missing, want map[string]string) {
	t.Helper()
	for name, words := range want {
		if !strings.Contains(missing[name], words) {
			t.Errorf("%s is missing with %q, want %q", name, missing[name], words)
		}
	}
	if len(missing) != len(want) || strings.Contains(fmt.Sprint(missing), "CANARY") {
		t.Errorf("missing: %q", missing)
	}
}

func TestACheckoutEqualsAClone(t *testing.T) {
	s := newSite(t)
	s.Commit("lib/deep", "echo deep >d.txt; echo '* eol=crlf' >.gitattributes")
	s.Commit("lib/vm", trackISOs+"echo inner >small.iso; echo vm >main.tf; pin deep lib/deep ../deep.git")
	tip := s.Commit(live, trackISOs+`cat >>.gitattributes <<-END
		* text=auto
		[attr]dos text eol=crlf
		*.ps1 dos
		id.tf ident
		*.xml text working-tree-encoding=UTF-16LE-BOM eol=crlf
		skipped export-ignore export-subst
		*.sh filter=program
		END
		mkdir win sub; echo 'keep.ps1 eol=lf' >win/.gitattributes
		printf 'a\nb\n' | tee win/a.ps1 win/keep.ps1 'win/o"dd é.ps1' plain >run.sh; chmod +x run.sh win/a.ps1
		printf '\377\376a\0\r\0\n\0' >answer.xml; echo '# $Id$' >id.tf; echo '$Format:%H$' >skipped
		head -c 5000000 /dev/urandom >big.iso; echo small >sub/small.iso; : >empty.iso; ln -s big.iso link
		pin modules/vm lib/vm ../../lib/vm.git; pin modules/again lib/deep $URL/lib/deep.git`)

	dir, missing := s.checkOut(Needed)
	wantMissing(t, missing, nil)
	clone := t.TempDir()
	withLogin := strings.Replace(s.URL, "//", "//user:"+forgeToken+"@", 1)
	s.Shell(clone, "git clone -q --recurse-submodules "+withLogin+"/infra/live.git .")
	const describe = `find . -name .git -prune -o -printf '%y %l %p\n' | sort
		find . -name .git -prune -o -type f -perm -100 -print | sort
		find . -name .git -prune -o -type f -exec sha256sum {} + | sort
		for part in . win modules/vm modules/vm/deep; do
			git -C $part rev-parse HEAD --show-prefix; git -C $part log -1 --format=%s; git -C $part status --porcelain
		done`
	if got, want := s.Shell(dir, describe), s.Shell(clone, describe); got != want || !strings.Contains(got, tip) {
		t.Errorf("the checkout:\n%s\n\nthe clone:\n%s", got, want)
	}
	s.Shell(dir, `test "$(git -C win rev-parse --show-toplevel)" = "$(pwd -P)"
		test "$(git config remote.origin.url)" = $URL/infra/live.git
		test $(wc -c <big.iso) = 5000000; grep -q "$(printf '\r')" win/a.ps1 modules/vm/deep/d.txt`)
	s.Shell(dir, "! grep -r -e CANARY -e "+strings.Fields(githost.Basic(forgeToken))[1]+" . "+s.mirrors)
}

func TestOnlyTheRepositoryGetsTheForgesToken(t *testing.T) {
	s, other, unlisted := newSite(t), githost.New(t), githost.New(t)
	for _, repo := range []string{"rival/secret", "lib/private", "library/private", "lib/public"} {
		s.Commit(repo, trackISOs+"echo "+repo+" >a.iso")
	}
	s.Protect("rival/secret", forgeToken)
	s.Protect("lib/private", "CANARY-module")
	s.Protect("library/private", "CANARY-module")
	s.Shell(s.Dir, "cp -r lib "+other.Dir)
	s.Commit(live, trackISOs+`echo own >own.iso; git config -f .lfsconfig lfs.url `+unlisted.URL+`
		pin rival rival/secret ../../rival/secret.git
		pin dots rival/secret $URL/lib/%2e%2e/rival/secret.git
		pin private lib/private git@127.0.0.1:lib/private.git
		pin beside library/private $URL/library/private.git
		pin listed lib/public `+other.URL+`/lib/public.git
		pin unlisted lib/public `+unlisted.URL+`/lib/public.git
		pin file lib/public $HOST/lib/public
		pin none lib/public ../../lib/public.git; git config -f .gitmodules submodule.none.update none
		pin unpushed rival/secret ../../lib/public.git
		pin undeclared lib/public x; git config -f .gitmodules --remove-section submodule.undeclared`)
	s.access.Sites = []Site{{URL: s.URL + "/lib", Authorization: githost.Basic("CANARY-module")}, {URL: other.URL}}

	dir, missing := s.checkOut(Needed)
	want := map[string]string{
		"rival": "`module_tokens`", "dots": "`module_tokens`", "beside": "`module_tokens`",
		"unlisted": "`submodule_hosts`", "file": "names no repository", "none": "update = none",
		"unpushed": "push that commit", "undeclared": "no address",
	}
	wantMissing(t, missing, want)
	if got := s.Shell(dir, "cat own.iso private/a.iso listed/a.iso"); got != "own\nlib/private\nlib/public" {
		t.Errorf("the checkout holds %q", got)
	}
	for _, call := range s.Calls("") {
		if call.Password == forgeToken && !strings.HasPrefix(call.Path, "/infra/live.git/") ||
			call.Password == "CANARY-module" && !strings.HasPrefix(call.Path, "/lib/") {
			t.Errorf("%s got %s", call.Path, call.Password)
		}
	}
	if text := fmt.Sprint(other.Calls(""), unlisted.Calls("")); strings.Contains(text, "CANARY") ||
		len(unlisted.Calls("")) > 0 {
		t.Errorf("other hosts got %s", text)
	}

	// Neither this repository nor another customer's is served what the token has fetched.
	s.access.Sites = s.access.Sites[1:]
	want["private"] = "`module_tokens`"
	_, missing = s.checkOut(Needed)
	wantMissing(t, missing, want)
	s.access.Sites = append(s.access.Sites, Site{URL: s.URL + "/lib", Authorization: githost.Basic("wrong")})
	s.repo = s.repo.mirrors.Repo("another/customer")
	_, missing = s.checkOut(Needed)
	wantMissing(t, missing, want)
}

func TestLocate(t *testing.T) {
	const forgeURL, parent = "https://git.example.com/gitlab", "https://git.example.com/gitlab/infra/live.git"
	sites := []Site{
		{URL: "https://github.com"}, {forgeURL + "/lib", "lib"}, {forgeURL + "/lib/vm", "vm"},
		{"http://old.example.com:8080/a", "old"},
	}
	for address, want := range map[string]string{
		"../other.git":                               forgeURL + "/infra/other.git ",
		"../../lib/net":                              forgeURL + "/lib/net lib",
		"git@git.example.com:lib/vm.git":             forgeURL + "/lib/vm.git vm",
		"ssh://git@Git.Example.com:2222/lib/net.git": forgeURL + "/lib/net.git lib",
		"http://u:p@git.example.com/gitlab/lib/x?y":  forgeURL + "/lib/x lib",
		forgeURL + "/lib/../rival/x.git":             forgeURL + "/rival/x.git ",
		"git://github.com/a/b":                       "https://github.com/a/b ",
		"old.example.com:a/b":                        "http://old.example.com:8080/a/b old",
		forgeURL + "/lib/%252e%252e/rival/x.git":     "",
		forgeURL + "/lib/..;/rival/x.git":            "",
		"https://git.example.com:8443/lib/x":         "",
		"https://git.example.com.example.org/lib/x":  "",
		"https://git.example.com@example.org/lib/x":  "",
		"file://git.example.com/etc":                 "",
		"ext::git.example.com":                       "",
		"--upload-pack=x":                            "",
	} {
		remote, err := locate(address, parent, forgeURL, sites)
		if got := remote.URL + " " + remote.Authorization; (err == nil) != (want != "") || err == nil && got != want {
			t.Errorf("locate(%s) = %q, %v; want %q", address, got, err, want)
		}
	}
}

func TestLinksToOtherHostsGetNoToken(t *testing.T) {
	s := newSite(t)
	s.Commit(live, trackISOs+"echo content >a.iso")
	var downloads atomic.Int32
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		downloads.Add(1)
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s got a credential", r.URL)
		}
		http.ServeFile(w, r, s.Object(live, filepath.Base(r.URL.Path)))
	}))
	defer storage.Close()
	// This forge redirects, as GitLab does to its object storage.
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/lfs/") && r.Header.Get("Authorization") != "" {
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusFound)
		} else {
			s.ServeHTTP(w, r)
		}
	}))
	defer front.Close()
	s.access.Remote = func(context.Context) (forge.Remote, error) {
		return forge.Remote{URL: front.URL + "/infra/live.git", Authorization: githost.Basic(forgeToken)}, nil
	}
	// The first link is under another name of the forge.
	for i, base := range []string{storage.URL + "/infra/live.git/info/lfs/objects/", storage.URL + "/bucket/"} {
		s.LinkTo(func(_, oid string) string { return base + oid })
		must(t, os.RemoveAll(s.repo.files.dir))
		dir, _ := s.checkOut(Needed)
		if got := s.Shell(dir, "cat a.iso"); got != "content" || downloads.Load() != int32(i+1) {
			t.Errorf("through %s, a.iso holds %q after %d downloads", base, got, downloads.Load())
		}
	}
}

func TestFilesThatCannotBeHad(t *testing.T) {
	s := newSite(t)
	s.Commit(live, trackISOs+`echo '*.key filter=git-crypt' >>.gitattributes
		for name in good gone forged longer; do echo $name >$name.iso; done; git add .
		git cat-file blob :good.iso >untracked; printf '\0GITCRYPT\0text' >a.key
		object() { find .git/lfs -name $(sha256sum <$1 | cut -c1-64); }
		touch -d 2001-01-01 *.iso; git add .
		rm $(object gone.iso); echo FORGED >$(object forged.iso); echo more >>$(object longer.iso)`)
	dir, missing := s.checkOut(Needed)
	wantMissing(t, missing, map[string]string{
		"gone.iso": "git lfs push", "forged.iso": "checksum", "longer.iso": "checksum",
		"untracked": "git lfs track", "a.key": "git-crypt",
	})
	s.Shell(dir, "cat good.iso; for f in gone.iso forged.iso untracked a.key; do test -L $f; test ! -e $f; done")
}

func TestAnAttributeThatGitRefusesCostsOneFile(t *testing.T) {
	slow(t)
	s := newSite(t)
	s.Commit(live, "echo a | tee a >b")
	s.Shell(s.Dir+"/"+live, `id=$(printf 'a working-tree-encoding\nb eol=crlf\n' | git hash-object -w --stdin)
		tree=$({ git ls-tree HEAD; printf '100644 blob %s\t.gitattributes\n' $id; } | git mktree)
		git update-ref HEAD $(git commit-tree -m bad $tree)`)
	tree, _ := s.clone()
	wantMissing(t, tree.StandIns().Missing, map[string]string{"a": "Correct .gitattributes"})
	if got, err := tree.ReadFile("b"); string(got) != "a\r\n" {
		t.Errorf("b holds %q, %v", got, err)
	}
}

func TestSizesAreRefusedWithoutADownload(t *testing.T) {
	s := newSite(t)
	s.Commit(live, trackISOs+`echo small >small.iso
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 2000000000\n' 1 >huge.iso`)
	_, missing := s.checkOut(Needed)
	if !strings.Contains(missing["huge.iso"], "exceed 1024 MB") || len(s.Calls("/lfs/")) > 0 {
		t.Errorf("missing: %q, after %v", missing, s.Calls("/lfs/"))
	}
	_, missing = s.checkOut(Spare)
	wantMissing(t, missing, map[string]string{"huge.iso": "`watch`"})
	if calls := s.Calls("/lfs/"); len(calls) != 2 {
		t.Errorf("the small file took %v", calls)
	}
}

func TestLargeFilesAreStoredOnce(t *testing.T) {
	slow(t)
	s := newSite(t)
	s.Commit(live, trackISOs+"yes a | head -c 5000000 >a.iso; yes b | head -c 5000000 >b.bin")
	same := "cmp a.iso $HOST/infra/live/a.iso; cmp b.bin $HOST/infra/live/b.bin; "
	first, _ := s.checkOut(Spare)
	second, _ := s.checkOut(Likely)
	for _, dir := range []string{first, second} {
		s.Shell(dir, same+"test $(du -sk . | cut -f1) -lt 1000")
	}
	if calls := s.Calls("/lfs/"); len(calls) != 2 {
		t.Errorf("two checkouts took %v", calls)
	}
	// Only the sandbox stops this. Without one, the next checkout notices.
	s.Shell(first, "for name in a.iso b.bin; do chmod u+w $name; printf x 1<>$name; done")
	third, _ := s.checkOut(Needed)
	s.Shell(third, same+"test ! -L a.iso; test ! -L b.bin")
	fourth, _ := s.checkOut(Spare)
	s.Shell(fourth, same)
}

func TestADownloadOverTheLimitIsStopped(t *testing.T) {
	slow(t)
	s := newSite(t)
	commit := s.Commit("lib/big", "head -c 1000000 /dev/urandom >a")
	// This server sends half of its answer, and the rest never.
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		s.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		_, _ = w.Write(answer.Body.Next(500_000))
		if answer.Body.Len() > 0 {
			<-r.Context().Done()
		}
	}))
	defer slow.Close()
	err := s.repo.fetchCommit(t.Context(), forge.Remote{URL: slow.URL + "/lib/big.git"}, nil, commit, 100_000)
	if left, _ := filepath.Glob(s.repo.dir + "/objects/pack/*"); !errors.Is(err, errDownloadTooLarge) || len(left) > 0 {
		t.Errorf("the fetch gave %v, and left %q", err, left)
	}
}

func TestSubmodulesAreCountedWhetherOrNotTheyExist(t *testing.T) {
	slow(t)
	s := newSite(t)
	s.Commit("lib/a", "")
	s.Commit(live, "for i in $(seq 100 201); do pin m$i lib/a ../../lib/none.git; done")
	tree, _ := s.clone()
	if cause, calls := tree.StandIns().Missing["m201"], len(s.Calls("lib/none")); calls != maxSubmodules ||
		!strings.Contains(cause, "more than 100") {
		t.Errorf("after %d calls, the last one is missing with %q", calls, cause)
	}
}

func TestWhatWasNotUsedForLongIsRemoved(t *testing.T) {
	slow(t)
	s := newSite(t)
	s.Commit("lib/a", "echo a >a")
	s.Commit(live, trackISOs+"echo 1 >a.iso; pin a lib/a ../../lib/a.git")
	s.checkOut(Needed)
	s.Shell(s.repo.dir, "mkdir submodules/old.git; touch -d 2001-01-01 files/old files/* submodules/*")
	s.Shell(s.Dir, "cp -r lib/a lib/b")
	s.Commit(live, "echo 2 >b.iso; pin b lib/b ../../lib/b.git")
	s.checkOut(Needed)
	// One of each was old and is used again, and one is new.
	for _, folder := range []string{"files", "submodules"} {
		if kept := s.Shell(s.repo.dir, "ls "+folder); len(strings.Fields(kept)) != 2 || strings.Contains(kept, "old") {
			t.Errorf("%s holds %s", folder, kept)
		}
	}
}
