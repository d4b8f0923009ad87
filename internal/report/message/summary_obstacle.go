package message

import (
	"errors"
	"fmt"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// SourceFault returns the obstacle for a survey's error, or nil unless that is a fault of the source.
func SourceFault(err error, explain func(error) string) *record.Obstacle {
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return mergeConflict(conflict.Files, explain(conflict))
	}
	switch bad, ok := errors.AsType[*planner.ProjectError](err); {
	case ok && bad.OnTarget:
		return BadTargetProject(explain(bad))
	case ok:
		return badProject(explain(bad))
	}
	return nil
}

func mergeConflict(files []string, cause string) *record.Obstacle {
	remedy := quoted(cause)
	if len(files) > 0 {
		remedy = "The branch conflicts with its target in " + markdown.Codes(files) + "."
	}
	return &record.Obstacle{
		Kind: record.Broken, Title: "A merge conflict stops the plan",
		Remedy: remedy + "\n\nPlans are made on the merge, so merge the target into this branch or rebase it, and push.",
	}
}

func badProject(cause string) *record.Obstacle {
	return &record.Obstacle{Kind: record.Broken, Title: config.ProjectFile + " has a mistake", Remedy: quoted(cause) + "\n\nCorrect it and push."}
}

// BadTargetProject is the obstacle of a mistake in the target branch's project file.
func BadTargetProject(cause string) *record.Obstacle {
	return &record.Obstacle{
		Kind: record.Broken, Title: "The target branch's " + config.ProjectFile + " has a mistake",
		Remedy: quoted(cause) + "\n\nThe rules of a review come from the target branch. Correct them there first, in a change that touches no root.",
	}
}

// Unreadable is the obstacle of a repository that git keeps failing on.
func Unreadable(cause string) *record.Obstacle {
	return &record.Obstacle{
		Kind: record.Awaiting, Title: "The repository cannot be read",
		Remedy: quoted(cause) + "\n\nplanwarden keeps trying. Check the rights of its token, and that its disk has room.",
	}
}

// OffTarget is the obstacle of a request into a branch that is not applied from.
func OffTarget(target, main string) *record.Obstacle {
	return &record.Obstacle{
		Kind: record.Foreign, Title: "The target branch is not one that is planned",
		Remedy: "This goes into " + markdown.Code(target) + ". Change its target to " + markdown.Code(main) + ", or add the branch to `branches` in the server's configuration.",
	}
}

// Untrusted is the obstacle of code that no writer has vouched for.
func Untrusted(request forge.Request) *record.Obstacle {
	why := "Its author has no write access"
	if request.Fork {
		why = "It comes from a fork"
	}
	return &record.Obstacle{
		Kind: record.Awaiting, Title: "This commit is not planned until a writer asks",
		Remedy: why + ", and a plan runs its code. Someone with write access can read commit " + markdown.Code(Short(request.Head)) + " and then comment `/plan`.",
	}
}

// TooManyRoots is the obstacle of a request that would plan more roots than the server allows.
func TooManyRoots(roots, limit int) *record.Obstacle {
	return &record.Obstacle{
		Kind: record.Broken, Title: fmt.Sprintf("%d roots are too many to plan at once", roots),
		Remedy: fmt.Sprintf("The limit is %d. Split the change, list what is no root under `ignore` in %s, or raise `limits.roots` in the server's configuration.", limit, markdown.Code(config.ProjectFile)),
	}
}

// Draft is the obstacle of a draft where those are not planned.
func Draft() *record.Obstacle {
	return &record.Obstacle{Kind: record.Foreign, Title: "Drafts are not planned here", Remedy: "Mark this as ready, or comment `/plan`."}
}

func quoted(cause string) string { return markdown.Fence("text", markdown.Cut(cause, 4000)) }
