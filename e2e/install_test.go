//go:build packaging

package e2e

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// shell runs a script in dir, with further variables, and returns all that it printed.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("nice", "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return string(out)
}

// origin returns the URL of a git repository that holds the working tree, with the tag v1.2.3.
func origin(t *testing.T) string {
	dir := t.TempDir()
	shell(t, dir, `git init --quiet --bare .
		export GIT_DIR=$PWD GIT_WORK_TREE=$TOP
		cd "$TOP"
		git add --all
		git -c user.name=Test -c user.email=test@example.com -c commit.gpgSign=false commit --quiet --message Release
		git -c tag.gpgSign=false tag v1.2.3`, "TOP="+testbed.Top())
	return "file://" + dir
}

// serveFrom makes the test's services run an installed binary. Such a test must not be parallel.
func serveFrom(t *testing.T, path string) {
	built := binary
	binary = func() (string, error) { return path, nil }
	t.Cleanup(func() { binary = built })
}

func TestInstalledFromAClone(t *testing.T) {
	home := t.TempDir()
	// Go keeps its settings and caches, which it would look for in the new home.
	keep := `export GOENV="$(go env GOENV)" GOPATH="$(go env GOPATH)" GOCACHE="$(go env GOCACHE)"; export HOME=$PWD` +
		"\n"
	commands := strings.Replace(testbed.Documented(t, "docs/install.md", "git clone"), "URL", `"$URL"`, 1)
	shell(t, home, keep+commands, "URL="+origin(t), "XDG_CONFIG_HOME="+t.TempDir())
	must(t, os.RemoveAll(filepath.Join(home, "planwarden")))
	serveFrom(t, filepath.Join(home, ".local", "bin", "planwarden"))

	w := newWorld(t, setup{forge: onGitea, roots: []string{"web"}, embedded: true})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "small", "debian-12")})
	r.planned("Nothing is lost", "terraform_data.web01")
	r.applied("/apply")
	w.wantLive("web", "web01=small")
}

// release runs `make dist` in a clone, for this machine's architecture alone, and returns its dist folder.
func release(t *testing.T) string {
	dir := t.TempDir()
	shell(t, dir, `git clone --quiet "$URL" .
		ln -s "$TOOLS" .tools
		sed -i "s/goarch: .*/goarch: [$ARCH]/" .goreleaser.yaml
		git update-index --assume-unchanged .goreleaser.yaml
		.tools/bin/goreleaser check
		make dist`, "URL="+origin(t), "ARCH="+runtime.GOARCH,
		"TOOLS="+filepath.Dir(filepath.Dir(testbed.Tool(t, "goreleaser"))))
	return filepath.Join(dir, "dist")
}

func TestInstalledFromThePackage(t *testing.T) {
	testbed.Tool(t, "dpkg-deb")
	dist, root := release(t), t.TempDir()
	name := filepath.Join(dist, "planwarden_1.2.3_linux_"+runtime.GOARCH)
	wantAll(t, shell(t, dist, `sha256sum --check ./*checksums.txt; tar -tzf "$NAME.tar.gz"`, "NAME="+name),
		"\nplanwarden\n", "completions/planwarden.zsh", "docs/install.md", "deploy/systemd/planwarden.service")
	unpack := func() { shell(t, root, `rm -f usr/bin/planwarden; dpkg-deb --extract "$NAME.deb" .`, "NAME="+name) }
	unpack()
	wantPackaged(t, name+".deb", root)
	serveFrom(t, filepath.Join(root, "usr", "bin", "planwarden"))

	// Under nohup the service would inherit that SIGHUP is ignored. It inherits no handler.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	w := newWorld(t, setup{roots: []string{"web"}, embedded: true})
	signal.Reset(syscall.SIGHUP)
	latch := newLatch(t)
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "small", "debian-12", latch.script())})
	r.planned("Nothing is lost", "terraform_data.web01")
	command := r.say(testbed.Operator, "/apply")
	latch.reached()

	// An upgrade replaces the binary, and restarts the service as the unit says.
	unpack()
	wantAll(t, shell(t, root, "cat usr/lib/systemd/system/planwarden.service"), "\nRestartKillSignal=SIGHUP\n")
	w.service.signal(syscall.SIGHUP)
	w.service.start()
	latch.open()
	r.outcome(command, "✅ Applied")
	w.wantLive("web", "web01=small")
	if latch.runs() != 1 {
		t.Errorf("the apply ran %d times", latch.runs())
	}
}

// wantPackaged checks a .deb, which is unpacked at root.
func wantPackaged(t *testing.T, deb, root string) {
	listing := shell(t, root, `dpkg-deb --contents "$DEB" | awk '{print $1, $2, $6}'`, "DEB="+deb)
	wantAll(t, listing, "drwxr-x--- root/planwarden ./etc/planwarden/\n",
		"-rw-r----- root/planwarden ./etc/planwarden/planwarden.env\n",
		"-rwxr-xr-x root/root ./usr/bin/planwarden\n", "vendor-completions/_planwarden\n", "planwarden.fish\n",
		"/docs/install.md\n")
	wantAll(t, listing, "-rw-r----- root/planwarden ./etc/planwarden/agent.yaml\n",
		"/system/planwarden-agent.service\n")
	wantNone(t, listing, "/var/lib") // dpkg removes what a package lists.
	wantAll(t, shell(t, root, `dpkg-deb --info "$DEB" conffiles; usr/bin/planwarden version
		for script in preinst postinst prerm postrm; do dpkg-deb --info "$DEB" $script | sh -n; done`, "DEB="+deb),
		"/etc/planwarden/planwarden.yaml\n", "/etc/planwarden/planwarden.env\n", "planwarden 1.2.3\n")

	// The first function stands in for the one of the package bash-completion.
	offered := shell(t, root, `set +eu; PATH=$PWD/usr/bin:$PATH
		_get_comp_words_by_ref() { words=("${COMP_WORDS[@]}") cword=$COMP_CWORD cur=${COMP_WORDS[COMP_CWORD]}; }
		. usr/share/bash-completion/completions/planwarden
		COMP_WORDS=(planwarden review --format sa) COMP_CWORD=3
		__start_planwarden 2>/dev/null; echo "${COMPREPLY[@]}"`)
	if offered != "sarif\n" {
		t.Errorf("bash completes --format sa with %q", offered)
	}
}
