package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// aliasVariable passes a monitorJob from Alias.Prepare to EnterAlias. It holds no secret.
const aliasVariable = "PLANWARDEN_ALIAS"

func (a Alias) mount() error {
	if a == (Alias{}) {
		return nil
	}
	if err := unix.Mount(a.Actual, a.Shown, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return fmt.Errorf("mount the checkout at %s: %w", a.Shown, err)
	}
	return nil
}

// Prepare makes cmd start in its own mount namespace, where it must call EnterAlias. cmd.SysProcAttr must be set. The
// command gets no PID namespace, so its processes can be signalled and can outlive this process.
func (a Alias) Prepare(cmd *exec.Cmd) {
	if a == (Alias{}) {
		return
	}
	job := monitorJob{Namespaces: true, Alias: a, UID: os.Geteuid(), GID: os.Getegid()}
	attributes := monitorAttributes(job)
	cmd.SysProcAttr.Cloneflags = attributes.Cloneflags &^ unix.CLONE_NEWPID
	cmd.SysProcAttr.AmbientCaps = attributes.AmbientCaps
	encoded, _ := json.Marshal(job) // Plain data cannot fail.
	cmd.Env = append(cmd.Env, aliasVariable+"="+string(encoded))
}

// EnterAlias mounts the alias that this process was prepared with, if any. Call it before Conceal.
func EnterAlias() error {
	encoded := os.Getenv(aliasVariable)
	if encoded == "" {
		return nil
	}
	var job monitorJob
	if err := json.Unmarshal([]byte(encoded), &job); err != nil {
		return fmt.Errorf("read %s: %w", aliasVariable, err)
	}
	if job.needsUserNamespace() {
		if err := mapIDs(job.UID, job.GID); err != nil {
			return fmt.Errorf("map the user: %w", err)
		}
	}
	// The host's later mounts still propagate to this namespace, but no mount propagates back.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("separate the sandbox's mounts from the host's: %w", err)
	}
	if err := coverSSHIncludes(job); err != nil {
		return err
	}
	return job.Alias.mount()
}
