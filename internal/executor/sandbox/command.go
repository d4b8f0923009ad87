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
	// Alias is from Host.AliasFor, or zero.
	Alias Alias

	Stdout, Stderr io.Writer
	// PrivateStdout keeps the program's children from writing to its standard output, unless it passes
	// that on. The output is then a socket: unlike a pipe, that cannot be opened again through /proc.
	PrivateStdout bool
	// Grace is the time from interrupting a cancelled command to killing it.
	Grace time.Duration
	// Linger is how long the command may go on once this process is gone. It should then write to files, not to pipes.
	Linger time.Duration

	// name, unless empty, is what the program is told that it is called.
	name string
	// abi, unless 0, is an older version of Landlock to use in place of the kernel's. Tests set it.
	abi uintptr
}
