package testbed

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// FreePort returns a loopback port for a program that binds it a moment later, or again after a restart. The port is
// below the kernel's ephemeral range, so the kernel cannot give it to another test in the meantime.
func FreePort() (port string, err error) {
	const lowest, choices = 12000, 20000
	for range 20 {
		port = strconv.Itoa(lowest + rand.N(choices))
		var listener net.Listener
		listener, err = net.Listen("tcp", "127.0.0.1:"+port)
		if err == nil {
			return port, listener.Close()
		}
	}
	return "", err
}

// Port is FreePort for tests. It fails the test on an error.
func Port(t testing.TB) string {
	t.Helper()
	port, err := FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return port
}
