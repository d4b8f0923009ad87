package gitlab

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// anchor reads a new thread's position, if it has one. The fake takes only an added or a removed line.
func (p *project) anchor(c *call) (*fakeforge.Anchor, error) {
	if !c.Has("position") {
		return nil, nil
	}
	field := func(name string) string { return c.Field("position", name) }
	version := slices.IndexFunc(c.Request.Versions, func(v fakeforge.Version) bool {
		return v.Base == field("base_sha") && v.Start == field("start_sha") && v.Head == field("head_sha")
	})
	if version < 0 || field("position_type") != "text" || field("old_path") == "" {
		return nil, fakeforge.Refuse(http.StatusBadRequest, `Note {:position=>["is incomplete"]}`)
	}
	line, _ := strconv.Atoi(field("old_line") + field("new_line")) // 0 is in no diff.
	anchor := fakeforge.Anchor{
		Version: c.Request.Versions[version], Path: field("new_path"), OldPath: field("old_path"),
		Removed: field("new_line") == "", First: line, Last: line,
	}
	changed, err := p.InDiff(anchor, 0)
	if !changed || field("old_line") != "" && field("new_line") != "" {
		refusal := fakeforge.Refuse(http.StatusBadRequest, `Note {:line_code=>["must be a valid line code"]}`)
		return nil, cmp.Or(err, refusal)
	}
	return &anchor, nil
}

// positionJSON keeps an outdated note in the version that it was written on.
func (p *project) positionJSON(note *fakeforge.Comment) object {
	a := cmp.Or(p.Follow(note), note.Anchor)
	position := object{
		"base_sha": a.Version.Base, "start_sha": a.Version.Start, "head_sha": a.Version.Head, "position_type": "text",
		"old_path": a.OldPath, "new_path": a.Path, "old_line": nil, "new_line": a.Last,
	}
	if a.Removed {
		position["old_line"], position["new_line"] = a.Last, nil
	}
	return position
}
