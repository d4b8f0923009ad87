package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/support/textfile"
)

// claim records that some repositories belong to one file. While that file is broken, its claims replace its entries. A
// claim keeps the settings that say who may cancel a running apply, and which merge requests still need an apply.
type claim struct {
	Match           string   `json:"match"`
	Forge           string   `json:"forge,omitempty"`
	Agent           string   `json:"agent,omitempty"`
	Branches        []string `json:"branches,omitempty"`
	Appliers        *People  `json:"appliers,omitempty"`
	ApplyAfterMerge bool     `json:"apply_after_merge,omitempty"`
}

func claimOf(r Repo) claim {
	return claim{
		Match: r.Match, Forge: r.Forge, Agent: r.Agent,
		Branches: r.Branches, Appliers: r.Appliers, ApplyAfterMerge: r.ApplyAfterMerge,
	}
}

func claimsOf(repos []Repo) (claims []claim) {
	for _, repo := range repos {
		claims = append(claims, claimOf(repo))
	}
	return claims
}

func (c claim) brokenEntry(file, reason string) Repo {
	entry := Repo{
		Match: c.Match, Forge: c.Forge, Agent: c.Agent, File: file, Broken: reason,
		Branches: c.Branches, Appliers: c.Appliers, ApplyAfterMerge: c.ApplyAfterMerge,
	}
	entry.setDefaults()
	return entry
}

func (c claim) sharesForge(other claim) bool {
	return c.Forge == "" || other.Forge == "" || c.Forge == other.Forge
}

// wildcards turns a glob into an example of a path that it matches. No real repository has a ~ in its path.
var wildcards = strings.NewReplacer("**", "~/~", "*", "~~", "?", "~")

// covers reports whether c matches all the repositories that other does.
func (c claim) covers(other claim) bool {
	own := strings.ToLower(c.Match)
	return c.sharesForge(other) && !slices.ContainsFunc(alternatives(other.Match), func(glob string) bool {
		return own != glob && !matches(own, wildcards.Replace(glob))
	})
}

// mayOverlap is false only if no repository can match both.
func (c claim) mayOverlap(other claim) bool {
	if !IsGlob(c.Match) || !IsGlob(other.Match) {
		return c.covers(other) || other.covers(c)
	}
	return c.anyPair(other, func(a, b string) bool {
		a, b = fixedStart(a), fixedStart(b)
		return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
	})
}

// conflictsWith reports whether the two claims match some of the same repositories, and neither is narrower there.
func (c claim) conflictsWith(other claim) bool {
	return c.anyPair(other, func(a, b string) bool {
		one, two := claim{Match: a}, claim{Match: b}
		return narrowness(a) == narrowness(b) && (one.covers(two) || two.covers(one))
	})
}

// anyPair reports whether a test holds for an alternative of c and one of other, on the same forge.
func (c claim) anyPair(other claim, test func(a, b string) bool) bool {
	return c.sharesForge(other) && slices.ContainsFunc(alternatives(c.Match), func(a string) bool {
		return slices.ContainsFunc(alternatives(other.Match), func(b string) bool { return test(a, b) })
	})
}

// innerBraces matches a {a,b} that has no other within it.
var innerBraces = regexp.MustCompile(`\{[^{}]*\}`)

// alternatives expands the {a,b} groups of a glob, and returns the results in lower case.
func alternatives(glob string) (globs []string) {
	at := innerBraces.FindStringIndex(glob)
	if at == nil {
		return []string{strings.ToLower(glob)}
	}
	for choice := range strings.SplitSeq(glob[at[0]+1:at[1]-1], ",") {
		globs = append(globs, alternatives(glob[:at[0]]+choice+glob[at[1]:])...)
	}
	return globs
}

// fixedStart returns what comes before a glob's first wildcard.
func fixedStart(glob string) string {
	if end := strings.IndexAny(glob, "*?["); end >= 0 {
		return glob[:end]
	}
	return glob
}

// narrowness ranks a glob without braces by the length of its fixed start. A path in full ranks highest.
func narrowness(glob string) int {
	const fullPath = 1 << 20
	if !IsGlob(glob) {
		return fullPath
	}
	return len(fixedStart(glob))
}

// narrowness returns the rank of the narrowest alternative of Match that matches a path.
func (r Repo) narrowness(path string) (most int) {
	for _, glob := range alternatives(r.Match) {
		if matches(glob, strings.ToLower(path)) {
			most = max(most, narrowness(glob))
		}
	}
	return most
}

// claims returns the claims of a file's entries. If the file has mistakes, it also searches the text for `match` keys.
// unknown is true if some entry may still have no claim.
func (l loader) claims(repos []Repo, text string, forges map[string]Forge) (claims []claim, unknown bool) {
	for _, repo := range repos {
		if c := claimOf(repo); isPattern(c.Match) {
			if _, known := forges[c.Forge]; !known {
				c.Forge = ""
			}
			claims = append(claims, c)
		}
	}
	if len(claims) == len(repos) && len(repos) > 0 && len(l.found) == 0 {
		return claims, false
	}
	// The text may have entries that were not decoded, as under a key that is given twice.
	found, unusable := matchesIn(text)
	unknown = len(claims) == 0 || len(claims) < len(repos)
	if len(found) > 0 && len(found) >= len(repos) && !unusable {
		unknown = false
	}
	for _, match := range found {
		if !slices.ContainsFunc(claims, func(c claim) bool { return c.Match == match }) {
			claims = append(claims, claim{Match: match})
		}
	}
	return claims, unknown
}

var (
	patternText = regexp.MustCompile(`^[\pL\pN_.*?/,{}\[\]!^-]+$`)
	comment     = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	// keyAndValue is generous, since it reads what is not valid YAML. A value may be on the next line.
	keyAndValue = regexp.MustCompile(
		`(?i)\b(m[a-z]{2,6}|atch)["']?(?:[ \t]*[:=][\s\x{a0}]*|[ \t]+)["']?((?:[^\s"',{}]|\{[^\s{}]*\})*)`)
)

// isPattern reports whether a text could match a repository.
func isPattern(match string) bool {
	const mostCommas = 16
	return patternText.MatchString(match) && doublestar.ValidatePattern(match) && strings.ContainsAny(match, "/*") &&
		strings.Count(match, ",") <= mostCommas
}

// matchesIn finds the values of `match`, and of its misspellings, in a text. unusable is true if one of those values is
// not a pattern.
func matchesIn(text string) (found []string, unusable bool) {
	text = strings.ReplaceAll(string(textfile.ToUTF8([]byte(text))), "\r", "\n")
	for _, pair := range keyAndValue.FindAllStringSubmatch(comment.ReplaceAllString(text, ""), -1) {
		if _, isMatch := nearest(pair[1], []string{"match"}); !isMatch {
			continue
		}
		if match := strings.Trim(pair[2], "/"); isPattern(match) {
			found = append(found, match)
		} else {
			unusable = true
		}
	}
	return found, unusable
}
