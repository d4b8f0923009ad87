// Package network starts a program in a network namespace of its own, which has only loopback.
// Nothing outside can connect to it, and it reaches only the listeners that the test serves there.
//
// A running Go program cannot enter another user namespace. So the test's own binary is started in
// the new one, opens the listeners, hands them to the test, and then becomes the program.
// The test's TestMain must call Enter first.
package network

import "errors"

// ErrRefused means that this system gives no network namespace to this user.
var ErrRefused = errors.New("this system grants no network namespace")
