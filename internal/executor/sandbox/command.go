package sandbox

import (
	"errors"
	"io"
	"time"
)

// ErrUnmonitored means that a command's monitor was killed, so some of its processes may still be running.
var ErrUnmonitored = errors.New("the sandbox's monitor process was killed")

// Command is a program that Host.Run runs to its end.
type Command struct {
	// Args starts with the program's path.
	Args, Env []string
	Dir       string
	Rules     []Rule
	// Alias is the result of Host.AliasFor, or zero.
	Alias Alias

	Stdout, Stderr io.Writer
	// PrivateStdout keeps the program's children from writing to its standard output, unless the program passes it to
	// them. The output is then a socket, which unlike a pipe cannot be opened again through /proc.
	PrivateStdout bool
	// Grace is the time from interrupting a cancelled command to killing it.
	Grace time.Duration
	// Linger is how long the command may keep running after this process has ended. Such a command should write
	// to files, and not to pipes.
	Linger time.Duration

	// name, if set, is the program's argv[0].
	name string
	// abi, unless 0, is an older version of Landlock to use in place of the kernel's. Tests set it.
	abi uintptr
}
