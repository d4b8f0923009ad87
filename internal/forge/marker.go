package forge

import "strings"

// MarkerPrefix starts the hidden last line of each of our comments.
const MarkerPrefix = "<!-- planwarden:"

// markerRoom is the part of a forge's comment limit that is kept for the marker.
const markerRoom = 200

// Marker returns the hidden last line that identifies our comment with the given name.
func Marker(name string) string { return MarkerPrefix + name + " -->" }

// Marked reports whether the comment ends in a marker. A quoted copy has "> " before it.
func (c Comment) Marked(marker string) bool {
	return strings.HasSuffix(strings.TrimSpace(c.Body), "\n"+marker)
}

// BodyLimit is how many bytes of a comment may come before its marker.
func (d Dialect) BodyLimit() int { return d.CommentLimit - markerRoom }

// Normalized returns a comment's body without the whitespace that forges change when they store it.
func Normalized(body string) string { return strings.TrimSpace(strings.ReplaceAll(body, "\r", "")) }
