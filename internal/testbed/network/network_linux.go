package network

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// addressesVariable is set for the process that is to call Enter.
	addressesVariable = "PLANWARDEN_TEST_NETWORK"
	// channel is that process's socket to the test.
	channel = 3
	// exitRefused is its exit code when it may not set its namespace up, as under Ubuntu's AppArmor profile.
	exitRefused = 77
)

// Start starts cmd in a new namespace, and returns a listener in there for each of some loopback addresses.
func Start(cmd *exec.Cmd, addresses ...string) ([]net.Listener, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := pair[0], os.NewFile(uintptr(pair[1]), "channel")
	defer func() { _ = unix.Close(ours) }()

	cmd.Args = append([]string{self, cmd.Path}, cmd.Args[1:]...)
	cmd.Path = self
	cmd.Env = append(cmd.Environ(), addressesVariable+"="+strings.Join(addresses, " "))
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
	}
	err = cmd.Start()
	_ = theirs.Close() // The process has its own.
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	}

	var listeners []net.Listener
	for range addresses {
		listener, err := receive(ours)
		if err != nil {
			_ = cmd.Process.Kill() // It may have ended.
			if ended := cmd.Wait(); cmd.ProcessState.ExitCode() != exitRefused {
				return nil, errors.Join(err, ended)
			}
			return nil, fmt.Errorf("%w in which loopback may be brought up", ErrRefused)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func receive(socket int) (net.Listener, error) {
	const sizeOfDescriptor = 4
	control := make([]byte, unix.CmsgSpace(sizeOfDescriptor))
	_, n, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EINTR) {
		return receive(socket)
	}
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) == 0 {
		return nil, errors.Join(errors.New("no listener came from the namespace"), err)
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptors[0]), "listener")
	defer func() { _ = file.Close() }()
	return net.FileListener(file)
}

// Enter returns at once, unless Start has started this process. In that case it executes the program given to Start.
func Enter() {
	addresses, entering := os.LookupEnv(addressesVariable)
	if !entering {
		return
	}
	if err := raiseLoopback(); err != nil {
		fmt.Fprintln(os.Stderr, "bring up loopback:", err)
		os.Exit(exitRefused)
	}
	fmt.Fprintln(os.Stderr, become(os.Args[1:], strings.Fields(addresses)))
	os.Exit(1)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// become sends the listeners to the test and executes the program. It returns only on an error.
func become(program, addresses []string) error {
	for _, address := range addresses {
		if err := handOver(address); err != nil {
			return err
		}
	}
	runtime.LockOSThread() // Capabilities are set per thread.
	unix.CloseOnExec(channel)
	cleared := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
	if err := errors.Join(cleared, os.Unsetenv(addressesVariable)); err != nil {
		return err
	}
	return unix.Exec(program[0], program, os.Environ())
}

// handOver listens at an address, and sends the listener to the test.
func handOver(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	// File would do too, but its Fd makes the socket blocking, for the test as well.
	raw, err := listener.(*net.TCPListener).SyscallConn()
	if err != nil {
		return err
	}
	var unsent error
	err = raw.Control(func(socket uintptr) {
		unsent = unix.Sendmsg(channel, []byte{0}, unix.UnixRights(int(socket)), nil, 0)
	})
	return errors.Join(err, unsent)
}
