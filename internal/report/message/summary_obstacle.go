package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Obstacle returns the notice for a problem that prevents all plans of a merge request.
func Obstacle(o *record.Obstacle) report.Notice {
	title, remedy := obstacleText(o)
	return report.Notice{Title: title, Body: remedy, Grave: o.Broken()}
}

// obstacleText returns a title in plain text, and a remedy in Markdown.
func obstacleText(o *record.Obstacle) (title, remedy string) {
	switch o.Kind {
	case record.MergeConflict:
		cause := quoted(o.Cause)
		if len(o.Files) > 0 {
			cause = "The branch conflicts with its target in " + markdown.Codes(o.Files) + "."
		}
		return "A merge conflict stops the plan",
			cause + "\n\nplanwarden plans the merged code, so merge the target into this branch or rebase it, and push."
	case record.BadProject:
		return projectFile(o) + " has a mistake", quoted(o.Cause) + "\n\nCorrect it and push."
	case record.BadTargetProject:
		return "The target branch's " + projectFile(o) + " has a mistake", quoted(o.Cause) +
			"\n\nThe rules of a review come from the target branch. " +
			"Correct them there first, in a change that touches no root."
	case record.Unreadable:
		return "The repository cannot be read",
			quoted(o.Cause) +
				"\n\nplanwarden keeps trying. Check the permissions of its token, and that its disk has free space."
	case record.OffTarget:
		return "Changes to this target branch are not planned",
			"The target is " + markdown.Code(o.Target) + ". Change the target to " + markdown.Code(o.DefaultBranch) +
				", or add the branch to `branches` in the server's configuration."
	case record.UntrustedAuthor:
		return untrusted("The author has no write access", o.Commit)
	case record.UntrustedFork:
		return untrusted("The commit comes from a fork", o.Commit)
	case record.TooManyRoots:
		return fmt.Sprintf("%d roots are too many to plan at once", o.Roots),
			fmt.Sprintf("The limit is %d. Split the change, list folders that are not roots under `ignore` in %s, "+
				"or raise `limits.roots` in the server's configuration.", o.Limit, markdown.Code(config.ProjectFile))
	case record.BrokenSettings:
		return "This repository's settings on the server have a mistake",
			"Nothing is planned or applied until that is fixed. The plan then starts automatically. " +
				"Ask planwarden's operator to run `planwarden doctor`, which names the mistake."
	case record.UnmetAgent:
		return "The agent " + o.Agent + " is offline",
			"It plans and applies this repository, and has never connected. Ask planwarden's operator to start it. " +
				"The plan then starts automatically."
	case record.AgentLacksRepo:
		return "The agent " + o.Agent + " does not serve this repository",
			"Ask the agent's operator to add the repository under `repos` in the agent's file. " +
				"The plan then starts automatically."
	case record.UnplannedDraft:
		return "Drafts are not planned here", "Mark the draft as ready, or comment `/plan`."
	}
	return o.Title, o.Remedy
}

func untrusted(why, commit string) (title, remedy string) {
	return "This commit is not planned until a user with write access asks",
		why + ", and a plan runs the commit's code. Someone with write access can read commit " +
			markdown.Code(Short(commit)) +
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
