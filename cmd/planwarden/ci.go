package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/internal/cli/ci"
	"github.com/planwarden/planwarden/internal/forge"
)

func ciCommand() *cobra.Command {
	o := ci.Options{NewPlanner: newPlanner}
	var files []string
	var summaryFile, reportFile, caFile string
	cmd := &cobra.Command{
		Use:   "ci [[ROOT=]PLAN]...",
		Short: "Plan the current merge request in a CI job, and comment on it",
		Long: `In GitLab CI, GitHub Actions or Gitea Actions, plan the roots that the merge request
touches, on its merge with the target's tip, and keep one comment up to date. Given
plan files, review those instead. It needs no server, and never applies.

It comments with the token in ` + tokenVariable + `. The engine gets the job's
environment, but never that token.

Exit code 0: done. 1: could not plan or comment. 2: a finding at or above --fail-on.`,
		Example: `  planwarden ci --fail-on block
  planwarden ci prod/web/plan.json prod/dns=artifacts/dns.json`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			o.Env, o.Plans, o.Log = ci.Environ(), args, cmd.OutOrStdout()
			if o.Job, err = ci.Detect(o.Env); err != nil {
				return err
			}
			job := &o.Job
			job.SummaryFile, job.ReportFile, job.CAFile = cmp.Or(summaryFile, job.SummaryFile), cmp.Or(reportFile, job.ReportFile), cmp.Or(caFile, job.CAFile)
			if o.Files, err = ci.ParseFiles(files); err != nil {
				return err
			}
			if o.Forge, err = newJobForge(o.Job); err != nil {
				return err
			}
			// The engine that reads a saved plan file inherits our environment.
			for _, name := range o.Env.Withheld(job.Token) {
				_ = os.Unsetenv(name) // The name is one of the environment's own.
			}
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			findings, err := ci.Run(ctx, o)
			if err == nil && findings {
				return fmt.Errorf("%w %s", errFindings, &o.FailOn)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&o.FailOn, "fail-on", "exit 2 on a finding of this severity or worse: info, warn, confirm, block or never")
	flags.StringArrayVar(&files, "file", nil, "put a file of the job's in the checkout or the engine's home, as `DEST[=SOURCE]`")
	flags.StringArrayVar(&o.SubmoduleHosts, "submodule-host", nil, "let submodules come from `HOST`, beside the forge")
	flags.StringVar(&o.Name, "name", "", "keep a comment of this `NAME`, where several jobs comment")
	flags.BoolVar(&o.NoComment, "no-comment", false, "write only the log, the summary and the report")
	flags.StringVar(&summaryFile, "summary", "", "append the comment to `FILE` (default: the step's summary; on GitLab planwarden-summary.md)")
	flags.StringVar(&reportFile, "report", "", "write GitLab's Terraform report to `FILE` (default on GitLab: planwarden-terraform.json)")
	flags.StringVar(&caFile, "ca-file", "", "trust the private authority in `FILE`")
	return cmd
}

// newJobForge returns nil for a job without a token.
func newJobForge(job ci.Job) (forge.Forge, error) {
	client, err := newClient(job.CAFile)
	if err != nil || job.Token == "" {
		return nil, err
	}
	return adapters[job.Kind](forge.Options{URL: job.URL, APIURL: job.APIURL, Token: job.Token, Login: job.Login, Client: client})
}
