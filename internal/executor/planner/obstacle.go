package planner

import (
	"errors"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
)

// Obstacle converts a survey's error to an obstacle. It returns nil unless the cause is a merge conflict or a mistake
// in the project file. explain returns an error's text without secrets.
func Obstacle(err error, explain func(error) string) *record.Obstacle {
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return &record.Obstacle{Kind: record.MergeConflict, Files: conflict.Files, Cause: explain(conflict)}
	}
	switch bad, ok := errors.AsType[*ProjectError](err); {
	case ok && bad.OnTarget:
		return &record.Obstacle{Kind: record.BadTargetProject, Cause: explain(bad)}
	case ok:
		return &record.Obstacle{Kind: record.BadProject, Cause: explain(bad)}
	}
	return nil
}
