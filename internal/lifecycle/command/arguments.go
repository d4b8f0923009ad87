package command

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/planwarden/planwarden/internal/support/markdown"
)

var fingerprint = regexp.MustCompile(`^[0-9a-f]{12}$`)

func (s Spec) parse(args []string) Command {
	c := Command{Name: s.Name}
	cause := ""
	for len(args) > 0 && cause == "" {
		args, cause = s.take(&c, args)
	}
	switch {
	case cause != "":
	case c.Destroy && len(c.Replace) > 0:
		cause = "`--destroy` and `--replace` rule each other out."
	case s.takes == subjects && len(c.Subjects) < max(s.count, 1):
		cause = fmt.Sprintf("`/%s` lacks an argument.", s.Name)
	case s.takes == subjects && (s.count > 0 && len(c.Subjects) > s.count || len(c.Roots) > 1):
		cause = fmt.Sprintf("`/%s` has too many arguments.", s.Name)
	default:
		return c
	}
	return Command{Name: s.Name, Mistake: cause + " Write `" + s.Usage + "`."}
}

// flagIn returns what follows the dashes that open a word.
func flagIn(word string) (string, bool) {
	flag := strings.TrimLeftFunc(word, func(r rune) bool { return unicode.Is(unicode.Dash, r) })
	return flag, flag != word
}

// take reads one argument, or one flag with its value. It returns the rest, or what is wrong.
func (s Spec) take(c *Command, args []string) (rest []string, cause string) {
	word, rest := args[0], args[1:]
	flag, isFlag := flagIn(word)
	switch {
	case isFlag:
	case s.takes == rootNames:
		c.Roots = append(c.Roots, word)
		return rest, ""
	case s.takes == subjects:
		c.Subjects = append(c.Subjects, word)
		return rest, ""
	default:
		return nil, fmt.Sprintf("`/%s` takes no argument, and got %s.", s.Name, quote(word))
	}

	written, value, joined := strings.Cut(flag, "=")
	switch flag = strings.ToLower(written); {
	case !slices.Contains(s.flags, flag):
		return nil, fmt.Sprintf("`/%s` has no flag %s.", s.Name, quote("--"+written))
	case joined && (flag == "destroy" || flag == "no-backup"):
		return nil, "`--" + flag + "` takes no value."
	case flag == "destroy":
		c.Destroy = true
		return rest, ""
	case flag == "no-backup":
		c.NoBackup = true
		return rest, ""
	case flag == "emergency":
		return s.takeReason(c, unquote(value), rest)
	case !joined && len(rest) > 0:
		value, rest = rest[0], rest[1:]
	}
	return rest, c.set(flag, unquote(value))
}

// takeReason reads the words up to the next flag. An apostrophe among them is no quote.
func (s Spec) takeReason(c *Command, start string, args []string) (rest []string, cause string) {
	rest = strings.Fields(strings.Join(append([]string{start}, args...), " "))
	end := slices.IndexFunc(rest, func(word string) bool { flag, is := flagIn(word); return is && flag != "" })
	if end < 0 {
		end = len(rest)
	}
	if c.Emergency = markdown.Cut(strings.Join(rest[:end], " "), 500); c.Emergency == "" {
		return nil, "`--emergency` needs a reason, which chat and the audit log get."
	}
	return rest[end:], ""
}

// set takes a flag's value, or says what is wrong with it.
func (c *Command) set(flag, value string) string {
	switch {
	case value == "" || strings.HasPrefix(value, "-"):
		return "`--" + flag + "` needs a value."
	case flag == "replace":
		c.Replace = append(c.Replace, value)
	case flag == "root":
		c.Roots = append(c.Roots, value)
	case !fingerprint.MatchString(strings.ToLower(value)):
		return quote(value) + " is not a fingerprint: copy the 12 hex digits from the end of the summary."
	default:
		c.Confirm = strings.ToLower(value)
	}
	return ""
}

// textAfter returns what follows a command's name in a comment.
func textAfter(body string, name Name) string {
	parts := regexp.MustCompile(`(?i)`+string(name)).Split(strings.NewReplacer("\u200b", "", "\ufeff", "", "\r", "").Replace(body), 2)
	return strings.TrimSpace(parts[len(parts)-1])
}

func quote(word string) string { return markdown.Code(markdown.Cut(word, 200)) }
