package sandbox

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Every command in this file aims at sockets that the test or the command itself has made.

// olderABI is a version of Landlock that covers neither Unix sockets nor signals.
const olderABI = 4

// socketScripts starts servers, and returns shell commands with whether each must succeed.
func (b *bench) socketScripts() map[string]bool {
	abstract := "planwarden-test-" + rand.Text()
	for _, path := range []string{b.top + "/own/s", b.top + "/shown/s", b.top + "/hidden/s", "@" + abstract} {
		listener, err := new(net.ListenConfig).Listen(b.t.Context(), "unix", path)
		must(b.t, err)
		server := &http.Server{Handler: http.NotFoundHandler()}
		go func() { _ = server.Serve(listener) }()
		b.t.Cleanup(func() { _ = server.Close() })
	}
	datagrams, err := new(net.ListenConfig).ListenPacket(b.t.Context(), "unixgram", b.top+"/hidden/d")
	must(b.t, err)
	b.t.Cleanup(func() { _ = datagrams.Close() })
	web := httptest.NewServer(http.NotFoundHandler())
	b.t.Cleanup(web.Close)
	must(b.t, os.Symlink("../hidden/s", b.top+"/own/to-hidden"))

	curl := func(args string) string { return "curl -s --noproxy '*' " + args + " http://localhost/" }
	perl := func(script string) string { return "perl -MSocket -e '" + script + "'" }
	const stream = `socket S, AF_UNIX, SOCK_STREAM, 0 or die; `
	const send = `send S, "x", 0, pack_sockaddr_un "hidden/d" or die`
	const toHidden = `connect S, pack_sockaddr_un "hidden/s" or die`
	return map[string]bool{
		curl("--unix-socket own/s"):        true,
		curl("--unix-socket $PWD/shown/s"): true,
		"curl -s --noproxy '*' " + web.URL: true,
		perl(stream + `$own = pack_sockaddr_un "own/new"; bind S, $own or die; listen S, 1 or die;
			getsockname(S) =~ m{own/new} or die; socket C, AF_UNIX, SOCK_STREAM, 0; connect C, $own or die;
			accept A, S or die; syswrite C, "hello\n"; <A> eq "hello\n" or die`): true,
		perl(`socketpair S, T, AF_UNIX, SOCK_STREAM, 0 or die`): true,

		curl("--unix-socket hidden/s"):                                  false,
		curl("--unix-socket own/to-hidden"):                             false,
		curl("--abstract-unix-socket " + abstract):                      false,
		perl(stream + `bind S, pack_sockaddr_un "hidden/new" or die`):   false,
		perl(stream + `bind S, pack_sockaddr_un "own/b"; ` + toHidden):  false,
		perl(`socket S, AF_UNIX, SOCK_DGRAM, 0 or die; ` + send):        false,
		perl(`socketpair S, T, AF_UNIX, SOCK_DGRAM, 0 or die; ` + send): false,
		// This address is as long as one of IPv4, which an apply's supervisor does not see.
		perl(stream + `connect S, substr(pack_sockaddr_un("hidden/s"), 0, 16) or die`): false,
	}
}

func TestAPlanReachesOnlyItsOwnSockets(t *testing.T) {
	for name, abi := range map[string]uintptr{"this kernel": 0, "an older one": olderABI} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutNamespaces(t, func(_ *testing.T, b *bench) {
				b.abi = abi
				for script, works := range b.socketScripts() {
					b.want(works, script)
				}
			})
		})
	}
}

func TestAnApplyReachesOnlyItsOwnSockets(t *testing.T) {
	t.Parallel()
	b := newBench(t, false)
	for script, works := range b.socketScripts() {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir = b.top
		must(t, landlockOf(olderABI, 0).start(cmd, b.rules, superviseApply))
		if err := cmd.Wait(); (err == nil) != works {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestAnEngineReachesItsProviderUnderAnOlderLandlock(t *testing.T) {
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench) {
		tofu, provider := testbed.Tool(t, "tofu"), testbed.Tool(t, "terraform-provider-local")
		b.abi = olderABI
		short, err := os.MkdirTemp("", "s") // The test's own folder is too long for a socket's path.
		must(t, err)
		defer func() { must(t, os.RemoveAll(short)) }()
		b.rules = append(append(b.rules, Rule{short, Write}), b.host.Programs(tofu, provider)...)
		b.want(true, fmt.Sprintf(`cd own; mkdir p; ln -s %s p/terraform-provider-local
echo 'provider_installation { dev_overrides { "hashicorp/local" = "'$PWD'/p" } }' >rc
echo 'data "local_file" "a" { filename = "a" }' >main.tf
CHECKPOINT_DISABLE=1 HOME=$PWD TMPDIR=%s TF_CLI_CONFIG_FILE=rc %s plan`, provider, short, tofu))
	})
}

func TestAThreadsProcessIsFoundWithoutItsFolder(t *testing.T) {
	t.Parallel()
	must(t, onSpareThread(func() error {
		folder, err := procFolderByDescriptor(unix.Gettid())
		if want := fmt.Sprint(os.Getpid()); filepath.Base(folder) != want || !strings.HasPrefix(folder, "/proc/") {
			t.Errorf("the folder of %s is %s", want, folder)
		}
		return err
	}))
}
