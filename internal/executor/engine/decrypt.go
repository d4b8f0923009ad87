package engine

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/executor/errored"
	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

// decryptStage is the runner's stage after a failed apply. It runs in the apply's sandbox and with its
// variables, because the key of OpenTofu's state encryption is available only there. The service then encrypts
// the errored state with its own key.
const decryptStage = "decrypt"

// decryptTime limits the wait for a key provider.
const decryptTime = time.Minute

// decryptCommand returns the command line that runs decryptErroredState.
func (s *Session) decryptCommand() []string {
	return slices.Concat(s.engines.opts.Runner, []string{decryptStage, s.program.Path}, s.varFileFlags())
}

// decryptAfter runs the Decrypt command of a step that has left an errored state. Under Terragrunt, the shim
// runs that command instead.
func decryptAfter(failed step) {
	if len(failed.Decrypt) == 0 || !exists(filepath.Join(failed.Dir, erroredFile)) {
		return
	}
	cmd := exec.CommandContext(context.Background(), failed.Decrypt[0], failed.Decrypt[1:]...)
	cmd.Dir, cmd.Env = failed.Dir, failed.Env
	if cleanUp, err := failed.Confinement.start(cmd); err == nil {
		_ = cmd.Wait() // If the file stays encrypted, `planwarden unseal` tries again.
		cleanUp()
	}
}

// decryptErroredState replaces the errored state in the working directory with its decrypted form.
func decryptErroredState(program string, flags []string) error {
	state := readRegular(erroredFile)
	if !errored.Encrypted(state) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), decryptTime)
	defer cancel()
	plain, err := errored.Decrypt(ctx, program, flags, state)
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, erroredFile), plain, 0o600)
}
