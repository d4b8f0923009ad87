package record

import "slices"

// ObstacleKind is what keeps a whole request from being planned.
type ObstacleKind string

// The kinds of obstacle, each with the fields of Obstacle that it sets.
const (
	MergeConflict    ObstacleKind = "merge-conflict"     // Files, Cause
	BadProject       ObstacleKind = "bad-project"        // Cause
	BadTargetProject ObstacleKind = "bad-target-project" // Cause
	TooManyRoots     ObstacleKind = "too-many-roots"     // Roots, Limit
	Unreadable       ObstacleKind = "unreadable"         // Cause
	UntrustedAuthor  ObstacleKind = "untrusted-author"   // Commit
	UntrustedFork    ObstacleKind = "untrusted-fork"     // Commit
	OffTarget        ObstacleKind = "off-target"         // Target, DefaultBranch
	UnplannedDraft   ObstacleKind = "draft"
	// BrokenSettings means that the server cannot use the file that has the repository's entry.
	BrokenSettings ObstacleKind = "broken-settings"
	// UnmetAgent means that the agent has never connected. AgentLacksRepo means that it has no
	// entry for the repository.
	UnmetAgent     ObstacleKind = "unmet-agent"      // Agent
	AgentLacksRepo ObstacleKind = "agent-lacks-repo" // Agent
)

// Obstacle is something that keeps a whole request from being planned.
type Obstacle struct {
	Kind  ObstacleKind `json:"kind"`
	Files []string     `json:"files,omitempty"`
	// Cause is an error's text, without secrets.
	Cause         string `json:"cause,omitempty"`
	Agent         string `json:"agent,omitempty"`
	Commit        string `json:"commit,omitempty"`
	Target        string `json:"target,omitempty"`
	DefaultBranch string `json:"default_branch,omitempty"`
	Roots         int    `json:"roots,omitempty"`
	Limit         int    `json:"limit,omitempty"`

	// Title and Remedy are the text of an obstacle from format 1.
	Title  string `json:"title,omitempty"`
	Remedy string `json:"remedy,omitempty"`
}

// Broken reports whether the obstacle, which may be nil, is a fault in the request.
func (o *Obstacle) Broken() bool {
	return o.is(MergeConflict, BadProject, BadTargetProject, TooManyRoots, brokenInFormat1)
}

// OutOfScope reports whether the obstacle, which may be nil, means that planwarden does not handle the request.
// planwarden then writes no first comment.
func (o *Obstacle) OutOfScope() bool { return o.is(OffTarget, UnplannedDraft, foreignInFormat1) }

func (o *Obstacle) is(kinds ...ObstacleKind) bool { return o != nil && slices.Contains(kinds, o.Kind) }
