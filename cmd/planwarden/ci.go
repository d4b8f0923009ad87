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
		Long: `Run this in GitLab CI, GitHub Actions or Gitea Actions. It plans the root modules that
the merge request affects, as they would be after a merge, and keeps one comment up to
date. If you give plan files, it reviews those instead of planning. It needs no server,
and never applies.

It comments with the token in ` + tokenVariable + `. OpenTofu or Terraform gets the job's
environment variables, but never that token.

Exit codes:
  0  success
  1  a plan or the comment failed
  2  a finding is at or above --fail-on`,
		Example: `  planwarden ci --fail-on block
  planwarden ci prod/web/plan.json prod/dns=artifacts/dns.json`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			o.Env = ci.Environ()
			o.Plans = args
			o.Log = cmd.OutOrStdout()
			if o.Job, err = ci.Detect(o.Env); err != nil {
				return err
			}
			job := &o.Job
			job.SummaryFile = cmp.Or(summaryFile, job.SummaryFile)
			job.ReportFile = cmp.Or(reportFile, job.ReportFile)
			job.CAFile = cmp.Or(caFile, job.CAFile)
			if o.Files, err = ci.ParseFiles(files); err != nil {
				return err
			}
			if o.Forge, err = newJobForge(o.Job); err != nil {
				return err
			}
			// The engine that reads a saved plan file inherits our environment.
			for _, name := range o.Env.Withheld(job.Token) {
				_ = os.Unsetenv(name) // It fails only for an invalid name.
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
	flags.Var(&o.FailOn, "fail-on", failOnHelp)
	flags.StringArrayVar(&files, "file", nil,
		"copy a file into the checkout, written as `DEST[=SOURCE]`; "+
			"a DEST that starts with ~/ is in the home folder of OpenTofu or Terraform; can be repeated")
	flags.StringArrayVar(&o.SubmoduleHosts, "submodule-host", nil,
		"allow Git submodules from `HOST`, in addition to your Git host; can be repeated")
	flags.StringVar(&o.Name, "name", "", "a `NAME` for this job's comment, if several jobs comment")
	flags.BoolVar(&o.NoComment, "no-comment", false, "do not comment; write only the log, the summary and the report")
	flags.StringVar(&summaryFile, "summary", "",
		"append the comment to `FILE` (default: the step's summary, or planwarden-summary.md on GitLab)")
	flags.StringVar(&reportFile, "report", "",
		"write GitLab's Terraform report to `FILE` (default on GitLab: planwarden-terraform.json)")
	flags.StringVar(&caFile, "ca-file", "", "trust the private certificate authority (CA) in `FILE`")
	return cmd
}

// newJobForge returns the adapter for the job's Git host, or nil if the job has no token.
func newJobForge(job ci.Job) (forge.Forge, error) {
	client, err := newClient(job.CAFile)
	if err != nil || job.Token == "" {
		return nil, err
	}
	options := forge.Options{URL: job.URL, APIURL: job.APIURL, Token: job.Token, Login: job.Login, Client: client}
	return adapters[job.Kind](options)
}
