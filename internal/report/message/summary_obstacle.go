package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Obstacle is the notice of what keeps a whole request from being planned.
func Obstacle(o *record.Obstacle) report.Notice {
	title, remedy := obstacleWords(o)
	return report.Notice{Title: title, Body: remedy, Grave: o.Broken()}
}

// obstacleWords returns a title in plain text, and a remedy in Markdown.
func obstacleWords(o *record.Obstacle) (title, remedy string) {
	switch o.Kind {
	case record.MergeConflict:
		cause := quoted(o.Cause)
		if len(o.Files) > 0 {
			cause = "The branch conflicts with its target in " + markdown.Codes(o.Files) + "."
		}
		return "A merge conflict stops the plan",
			cause + "\n\nPlans are made on the merge, so merge the target into this branch or rebase it, and push."
	case record.BadProject:
		return projectFile(o) + " has a mistake", quoted(o.Cause) + "\n\nCorrect it and push."
	case record.BadTargetProject:
		return "The target branch's " + projectFile(o) + " has a mistake", quoted(o.Cause) +
			"\n\nThe rules of a review come from the target branch. Correct them there first, in a change that touches no root."
	case record.Unreadable:
		return "The repository cannot be read",
			quoted(o.Cause) + "\n\nplanwarden keeps trying. Check the rights of its token, and that its disk has room."
	case record.OffTarget:
		return "The target branch is not one that is planned",
			"This goes into " + markdown.Code(o.Target) + ". Change its target to " + markdown.Code(o.DefaultBranch) +
				", or add the branch to `branches` in the server's configuration."
	case record.UntrustedAuthor:
		return untrusted("Its author has no write access", o.Commit)
	case record.UntrustedFork:
		return untrusted("It comes from a fork", o.Commit)
	case record.TooManyRoots:
		return fmt.Sprintf("%d roots are too many to plan at once", o.Roots),
			fmt.Sprintf("The limit is %d. Split the change, list what is no root under `ignore` in %s, "+
				"or raise `limits.roots` in the server's configuration.", o.Limit, markdown.Code(config.ProjectFile))
	case record.BrokenSettings:
		return "This repository's settings on the server have a mistake",
			"Nothing is planned or applied until that is fixed, and this is then planned by itself. " +
				"Ask whoever runs planwarden: `planwarden doctor` names the mistake."
	case record.UnmetAgent:
		return "The agent " + o.Agent + " is offline",
			"It plans and applies this repository, and has never connected. This is planned by itself once it does. " +
				"Ask whoever runs planwarden to start it."
	case record.AgentLacksRepo:
		return "The agent " + o.Agent + " does not serve this repository",
			"Ask whoever runs the agent to add it under `repos` in the agent's file. This is then planned by itself."
	case record.UnplannedDraft:
		return "Drafts are not planned here", "Mark this as ready, or comment `/plan`."
	}
	return o.Title, o.Remedy
}

func untrusted(why, commit string) (title, remedy string) {
	return "This commit is not planned until a writer asks",
		why + ", and a plan runs its code. Someone with write access can read commit " + markdown.Code(Short(commit)) +
			" and then comment `/plan`."
}

func quoted(cause string) string { return markdown.Fence("text", markdown.Cut(cause, 4000)) }

// projectFile names the file whose mistake an obstacle quotes.
func projectFile(o *record.Obstacle) string {
	if strings.HasPrefix(o.Cause, config.AtlantisFile) {
		return config.AtlantisFile
	}
	return config.ProjectFile
}
