// Package review reviews one plan offline: from a file and a folder of source,
// with no server, it makes the review that the service puts in its comment.
package review

import (
	"context"
	"io"

	"github.com/planwarden/planwarden/rules"
)

// Options say what to review. Only Plan is required.
type Options struct {
	// Plan is the path of plan JSON or of a saved plan file, or "-" for Stdin.
	Plan  string
	Stdin io.Reader
	// Dir is the root's source. Without it, the rules see only the plan.
	Dir string
	// Base is the target branch's source: the same root's folder, or the top of its checkout.
	Base string
	// Config is the path of a .planwarden.yaml. By default it is the nearest one
	// from Dir, or else from the working directory.
	Config string
	// Secrets are hidden, in addition to those that the plan itself reveals.
	Secrets []string
}

// Result is the review of one root.
type Result struct {
	// Root is the root's path from the top of its repository, which is ".".
	Root   string
	Review rules.Review

	// mainFile is the location of findings that have no file, where a format requires one. It is empty without Dir.
	mainFile string
}

// Run reads the plan and checks it against the rules. It starts an engine only for a saved plan file.
func Run(ctx context.Context, o Options) (Result, error) {
	at, err := locate(o.Dir)
	if err != nil {
		return Result{}, err
	}
	project, err := at.project(o.Config)
	if err != nil {
		return Result{}, err
	}
	if err := checkFolder("--base", o.Base); err != nil {
		return Result{}, err
	}
	options := project.Rules.PlanOptions()
	options.Secrets = o.Secrets
	settings := project.Root(at.root())
	// A plan does not say which of a folder's roots it is for.
	if inFolder := project.RootsIn(at.root()); len(inFolder) == 1 {
		settings = inFolder[0]
	}
	p, err := reader{Options: o, engine: settings.Engine, options: options}.read(ctx)
	if err != nil {
		return Result{}, err
	}
	in := rules.Input{Plan: p, Policy: project.Rules, Name: settings.Name, Engine: settings.Engine}
	return Result{Root: at.root(), Review: check(in, at, o.Base), mainFile: at.mainFile()}, nil
}

func check(in rules.Input, at location, base string) rules.Review {
	widened := at.includingModules(in.Plan.Config)
	in.Root, in.Source, in.Base = widened.root(), widened.source(), widened.base(base)
	findings := rules.Check(in)
	for i, f := range findings {
		findings[i].File = at.fromTop(widened, f.File)
	}
	return rules.NewReview(in.Plan, findings)
}
