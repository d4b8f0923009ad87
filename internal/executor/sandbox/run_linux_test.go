package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/planwarden/planwarden/internal/support/scratch"
)

// Every command in this file aims at the test's own files, sockets and processes.

// bench is a folder in which a command may write own, read shown, and not touch hidden.
type bench struct {
	t     *testing.T
	top   string
	host  *Host
	rules []Rule
	// abi is that of every command.
	abi uintptr
}

func withAndWithoutNamespaces(t *testing.T, test func(t *testing.T, b *bench)) {
	t.Parallel()
	for name, namespaces := range map[string]bool{"namespaces": true, "Landlock alone": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newBench(t, namespaces))
		})
	}
}

func newBench(t *testing.T, namespaces bool) *bench {
	if err := Support(); err != nil {
		t.Skip(err)
	}
	top := folder(t, "own/a", "own/link -> hidden/a", "shown/a", "hidden/a", "jobs/mine/a", "jobs/note", "jobs/other/a")
	host, err := New(Options{Read: []string{top + "/shown"}, Namespaces: namespaces, Hidden: []string{top + "/jobs"}})
	must(t, err)
	protection, err := host.Protection()
	must(t, err)
	if namespaces && !protection.Namespaces {
		t.Skip(probeNamespaces())
	}
	rules := slices.Concat(host.Base(), Allow(Write, top+"/own", top+"/jobs/mine"),
		Allow(Read, top+"/jobs/note", top+"/absent"))
	return &bench{t: t, top: top, host: host, rules: rules}
}

func (b *bench) command(script string, out *strings.Builder) Command {
	return Command{
		Args: []string{"/bin/sh", "-ec", script}, Env: []string{"PATH=/usr/bin:/bin", fmt.Sprint("TEST=", os.Getpid())},
		Dir: b.top, Rules: b.rules, Stdout: out, Stderr: out, Grace: 50 * time.Millisecond, abi: b.abi,
	}
}

func (b *bench) want(works bool, scripts ...string) {
	b.t.Helper()
	for _, script := range scripts {
		var out strings.Builder
		status, err := b.host.Run(b.t.Context(), b.command(script, &out))
		must(b.t, err)
		if status.ExitStatus() == 127 {
			b.t.Skipf("a program is missing: %s", &out)
		}
		if (status == 0) != works {
			b.t.Errorf("%s: the exit code is %d\n%s", script, status.ExitStatus(), &out)
		}
	}
}

func TestAConfinedProcess(t *testing.T) {
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench) {
		b.want(true,
			"cat shown/a /etc/passwd jobs/mine/a jobs/note >/dev/null; ls shown; echo >jobs/mine/b; echo >/dev/stderr",
			"mkdir own/d; echo >own/b; mv own/b own/d; : >own/d/b; rm -r own/d",
			"sleep 9 & kill $!",
		)
		b.want(false,
			"cat hidden/a", "ls hidden", "cat own/link", "cat jobs/other/a", "ls jobs",
			"echo >>shown/a", "echo >>jobs/note", "rm shown/a", "ln shown/a own/hard", "mv own other",
			"cat /proc/$TEST/environ", "cat /proc/$TEST/cmdline", "cat /proc/$PPID/root/$PWD/hidden/a",
			"kill -0 $TEST", "prlimit --pid $TEST --core=0", "unshare --user true",
			// A program cannot take control of another, even of its own child.
			fmt.Sprintf(`sleep 9 & perl -e "syscall(%d, %d, $!, 0, 0) == 0 or die"`,
				unix.SYS_PTRACE, unix.PTRACE_SEIZE),
		)
		b.want(!b.host.usesNamespaces(), "test -e jobs/other/a")

		// Even with all of /proc, and as root.
		b.rules = append(b.rules, Rule{"/proc", Read})
		b.want(true, `test "$(cat /proc/$TEST/environ /proc/$PPID/environ /proc/$PPID/task/*/environ | wc -c)" = 0`)
	})
}

// metadataChanges are commands that change $f, by each kind of system call.
var metadataChanges = []string{
	"chmod 777 $f",
	"chown $(id -u) $f",
	"touch -c -d 2001-01-01 $f",
	`perl -e 'chmod 0750, $ARGV[0] or die' $f`,
	`perl -e 'truncate $ARGV[0], 1 or die' $f`,
	// Landlock lets any file be opened for neither reading nor writing, which is mode 3.
	`perl -e 'sysopen F, $ARGV[0], 3 or die; chmod 0700, *F or die' $f`,
	`perl -e 'open F, $ARGV[0] or die; chmod 0700, "/proc/self/fd/" . fileno F or die' $f`,
}

func TestOnlyItsOwnFilesCanBeChanged(t *testing.T) {
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench) {
		setAttribute := fmt.Sprintf(
			`perl -e '($n, $v) = ("user.a", "b"); syscall(%d, $ARGV[0], $n, $v, 1, 0) == 0 or die' $f`,
			unix.SYS_SETXATTR)
		before, err := scratch.Seal(b.top+"/hidden", b.top+"/shown", b.top+"/jobs/note")
		must(t, err)
		for _, file := range []string{"hidden/a", "hidden", "shown/a", "jobs/note", "own/link", "own/../hidden/a"} {
			for _, change := range append([]string{setAttribute}, metadataChanges...) {
				b.want(false, "f="+file+"; "+change)
			}
		}
		if after, err := scratch.Seal(b.top+"/hidden", b.top+"/shown", b.top+"/jobs/note"); err != nil ||
			after != before {
			t.Errorf("a file was changed: %v", err)
		}

		for _, change := range metadataChanges {
			b.want(true, "f=own/a; "+change)
		}
		b.want(true,
			`cd own; chmod 640 a; touch -d @1000 a; cp -p a b; test "$(stat -c '%a %Y %s' b)" = '640 1000 1'`,
			`cd own; touch -h -d @2000 link; chown -h $(id -u) link; test "$(stat -c %Y link)" = 2000`,
			`cd own; mkdir -p d/e; tar cf t d b link; rm -r d; tar xpf t; chmod -R go-rwx d; test "$(stat -c `+
				`%a d/e)" = 700`,
		)
		b.want(false, "chown 12345 own/a")
	})
}

func TestAnOlderLandlockCannotTruncateEither(t *testing.T) {
	t.Parallel()
	b := newBench(t, false)
	for script, works := range map[string]bool{
		`truncate "hidden/a", 0 or die`:                     false,
		`sysopen F, "shown/a", O_RDONLY | O_TRUNC or die`:   false,
		`sysopen F, "hidden/a", O_ACCMODE | O_TRUNC or die`: false,
		`sysopen F, "own/a", O_WRONLY | O_TRUNC or die`:     true,
	} {
		cmd := exec.CommandContext(t.Context(), "perl", "-MFcntl", "-e", script)
		cmd.Dir = b.top
		must(t, landlockOf(1, 0).start(cmd, b.rules, superviseApply))
		if err := cmd.Wait(); (err == nil) != works {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestAnOlderLandlockCannotSignalEither(t *testing.T) {
	t.Parallel()
	b := newBench(t, false)
	// Signal 0 only asks for the right. The test's process stands for the service: it is no descendant of itself.
	for script, works := range map[string]bool{
		`kill 0, getppid or die`: false,
		`$pid = fork or exec "sleep", 9; kill "TERM", $pid or die; wait; $? == 15 or die`:      true,
		`setpgrp; kill 0, -$$ or die; kill 0, 0 or die`:                                        true,
		`pipe R, W; fcntl R, F_SETOWN, getppid or die`:                                         false,
		`pipe R, W; fcntl R, F_SETFL, O_NONBLOCK or die`:                                       true,
		fmt.Sprintf(`$pid = getppid; syscall(%d, $pid, $pid, 0) == 0 or die`, unix.SYS_TGKILL): false,
	} {
		for _, level := range []supervision{superviseAll, superviseApply} {
			cmd := exec.CommandContext(t.Context(), "perl", "-MFcntl=:DEFAULT,F_SETOWN", "-e", script)
			must(t, landlockOf(5, 0).start(cmd, b.rules, level))
			if err := cmd.Wait(); (err == nil) != works {
				t.Errorf("%s, at level %d: %v", script, level, err)
			}
		}
	}
}

// lingering starts processes that leave their session and their parent. Each holds a lock on own/a.
const lingering = `exec 5<own/a; flock -s 5
setsid sh -c 'trap "" INT TERM HUP; echo >own/one; sleep 100' >/dev/null 2>&1 &
(setsid sh -c '(setsid sh -c "echo >own/two; sleep 100" &)' &)
until [ -e own/one -a -e own/two ]; do sleep 0.01; done
`

func (b *bench) wantNoProcessLeft() {
	b.t.Helper()
	file, err := os.Open(b.top + "/own/a")
	must(b.t, err)
	if err := errors.Join(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), file.Close()); err != nil {
		b.t.Errorf("a process outlived the command: %v", err)
	}
	must(b.t, errors.Join(os.Remove(b.top+"/own/one"), os.Remove(b.top+"/own/two")))
}

func TestEveryProcessEndsWithTheCommand(t *testing.T) {
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench) {
		b.want(true, lingering)
		b.wantNoProcessLeft()

		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for !exists(b.top+"/own/two") || !exists(b.top+"/own/one") {
				time.Sleep(10 * time.Millisecond)
			}
			cancel()
		}()
		status, err := b.host.Run(ctx, b.command("trap '' INT; "+lingering+"sleep 100", new(strings.Builder)))
		if err != nil || status.Signal() != syscall.SIGKILL {
			t.Errorf("a cancelled command ended with %v, %v", status, err)
		}
		b.wantNoProcessLeft()
	})
}

func TestChildrenAreFoundWithoutTheKernelsList(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "sleep", "100")
	must(t, cmd.Start())
	found := searchChildren()
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	if !slices.Contains(found, cmd.Process.Pid) || slices.Contains(found, os.Getpid()) {
		t.Errorf("the child is %d, and found were %v", cmd.Process.Pid, found)
	}
}

func TestAPrivateOutputIsTheProgramsAlone(t *testing.T) {
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench) {
		for private, want := range map[bool]string{false: "own\nforged\n", true: "own\n"} {
			var out strings.Builder
			c := b.command(`read -r pid _ </proc/self/stat; echo own; : "$(echo forged >/proc/$pid/fd/1)"`, &out)
			c.Rules, c.Stderr, c.PrivateStdout = append(b.rules, Rule{"/proc", Read}), nil, private
			if _, err := b.host.Run(t.Context(), c); err != nil || out.String() != want {
				t.Errorf("with PrivateStdout %t, the output is %q: %v", private, &out, err)
			}
		}
	})
}

func TestWritesAreCounted(t *testing.T) {
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench) {
		file := b.top + "/jobs/note"
		b.rules = append(b.rules, Rule{file, Write})
		for want, script := range []string{
			"cat jobs/note", "echo >jobs/note", "echo >jobs/note; echo >>jobs/note",
			"exec 5>jobs/note; echo >/dev/fd/5; echo >jobs/note; sleep 100 &",
		} {
			counter, err := CountWrites(file)
			must(t, err)
			b.want(true, script)
			if got, err := counter.Stop(); err != nil || got != want {
				t.Errorf("%s: %d writes, %v", script, got, err)
			}
		}
	})
}

func TestACommandYieldsTheProcessorToTheService(t *testing.T) {
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench) {
		b.want(true, fmt.Sprintf(`test "$(nice)" -ge %d`, commandNiceness))
	})
}
