package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// emptyPlan is the JSON of a plan that changes nothing.
const emptyPlan = `{"format_version": "1.2", "terraform_version": "1.9.0", "planned_values": {"root_module": {}},
"resource_changes": [], "configuration": {"root_module": {}}, "errored": false}
`

// maxCheckOutput is how many bytes of a check's output a result quotes.
const maxCheckOutput = 300

// policyChecks tries each of the `checks` in the server's configuration.
func (d doctor) policyChecks() (checks []check) {
	for _, repo := range d.entriesInScope() {
		for _, tried := range repo.Checks {
			subject := of("check "+tried.Name, repo)
			checks = append(checks, d.timed(func(ctx context.Context) []Result {
				if repo.Agent != "" {
					const remedy = "Run `planwarden doctor --agent` on its host."
					return []Result{subject.Skip("runs on the agent "+repo.Agent, remedy)}
				}
				return []Result{d.tryCheck(ctx, subject, engine.CheckJob{Check: tried, CACerts: repo.CACerts})}
			}))
		}
	}
	return checks
}

// tryCheck runs a check on an empty plan, in the same sandbox as for a real plan.
func (d doctor) tryCheck(ctx context.Context, subject Subject, tried engine.CheckJob) Result {
	if err := shell(ctx, os.Getenv("PATH"), tried.Command, "-n"); err != nil {
		return syntaxFailure(subject, err)
	}
	host, err := engine.NewSandbox(d.Config)
	if err != nil {
		return subject.Skip("was not run", "Fix the sandbox first.")
	}
	dir, err := os.MkdirTemp("", "planwarden-check-")
	if err != nil {
		return subject.Skip("was not run", "Set TMPDIR to a folder that can be written.").Because(err)
	}
	tried.PlanJSON, tried.Dir = []byte(emptyPlan), dir
	engines := engine.New(engine.Options{CAFile: d.Config.CAFile, Limits: d.Config.Limits, Sandbox: host})
	verdict, err := engines.RunCheck(ctx, tried)
	var output error
	if text := strings.TrimSpace(redact.New(d.Config.Secrets()...).String(verdict.Output)); text != "" {
		output = errors.New(markdown.Cut(text, maxCheckOutput))
	}
	switch {
	case err != nil:
		return subject.Fail("did not finish", "If it is only slow, raise --timeout.").Because(err)
	case verdict.Failure != "":
		const remedy = "Until this is fixed, it blocks every plan. " +
			"Put its program on the service's PATH, and list its files under `sandbox.read`."
		return subject.Fail(verdict.Failure, remedy).Because(output)
	case !verdict.Passed():
		text := fmt.Sprintf("starts, but refuses an empty plan (exit code %d)", verdict.ExitCode)
		return subject.Warn(text,
			"Unless you intend that, correct `command` or the files that it reads.").Because(output)
	}
	return subject.OK("runs, and accepts an empty plan")
}
