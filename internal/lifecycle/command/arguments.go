package command

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// longestReason is how many bytes of a reason are kept.
const longestReason = 500

var fingerprint = regexp.MustCompile(`^[0-9a-f]{12}$`)

func (s Spec) parse(args []string) Command {
	c := Command{Name: s.Name}
	var wrong *record.Refusal
	for len(args) > 0 && wrong == nil {
		args, wrong = s.take(&c, args)
	}
	switch {
	case wrong != nil:
	case c.Destroy && len(c.Replace) > 0:
		wrong = mistake(record.RefuseDestroyAndReplace, "")
	case c.Destroy && len(c.Target) > 0:
		wrong = mistake(record.RefuseDestroyAndTarget, "")
	case c.InWindow && c.Emergency != "":
		wrong = mistake(record.RefuseEmergencyInWindow, "")
	case s.takes == subjects && len(c.Subjects) < max(s.count, 1):
		wrong = mistake(record.RefuseLacksArgument, "")
	case s.takes != rootNames && (s.count > 0 && len(c.Subjects) > s.count+s.optional || len(c.Roots) > 1):
		wrong = mistake(record.RefuseTooManyArguments, "")
	case slices.Contains(s.flags, "reason") && c.Reason == "":
		wrong = mistake(record.RefuseNoReason, "")
	default:
		return c
	}
	return mistyped(s.Name, wrong)
}

// flagIn returns a word without its leading dashes, and reports whether it had any.
func flagIn(word string) (string, bool) {
	flag := strings.TrimLeftFunc(word, func(r rune) bool { return unicode.Is(unicode.Dash, r) })
	return flag, flag != word
}

// take reads one argument, or one flag with its value. It returns the remaining arguments, or the mistake.
func (s Spec) take(c *Command, args []string) (rest []string, wrong *record.Refusal) {
	word, rest := args[0], args[1:]
	flag, isFlag := flagIn(word)
	switch {
	case isFlag:
	case s.takes == rootNames:
		c.Roots = append(c.Roots, word)
		return rest, nil
	case s.takes == subjects || s.takes == optionalSubjects:
		c.Subjects = append(c.Subjects, word)
		return rest, nil
	default:
		return nil, mistake(record.RefuseTakesNoArgument, word)
	}

	written, value, joined := strings.Cut(flag, "=")
	flag = strings.ToLower(written)
	switch {
	case !slices.Contains(s.flags, flag):
		return nil, mistake(record.RefuseUnknownFlag, written)
	case joined && (flag == "destroy" || flag == "no-backup" || flag == "in-window"):
		return nil, mistake(record.RefuseFlagTakesNoValue, flag)
	case flag == "destroy":
		c.Destroy = true
		return rest, nil
	case flag == "no-backup":
		c.NoBackup = true
		return rest, nil
	case flag == "in-window":
		c.InWindow = true
		return rest, nil
	case flag == "emergency":
		c.Emergency, rest = takeReason(unquote(value), rest)
		if c.Emergency == "" {
			return nil, mistake(record.RefuseNoEmergencyReason, "")
		}
		return rest, nil
	case flag == "reason":
		c.Reason, rest = takeReason(unquote(value), rest)
		return rest, nil
	case !joined && len(rest) > 0:
		value = rest[0]
		rest = rest[1:]
	}
	return rest, c.set(flag, unquote(value))
}

// takeReason reads the words up to the next flag. An apostrophe in them does not start a quotation.
func takeReason(start string, args []string) (reason string, rest []string) {
	rest = strings.Fields(strings.Join(append([]string{start}, args...), " "))
	end := slices.IndexFunc(rest, func(word string) bool {
		flag, isFlag := flagIn(word)
		return isFlag && flag != ""
	})
	if end < 0 {
		end = len(rest)
	}
	return markdown.Cut(strings.Join(rest[:end], " "), longestReason), rest[end:]
}

// set stores a flag's value, or returns what is wrong with the value.
func (c *Command) set(flag, value string) *record.Refusal {
	switch {
	case value == "" || strings.HasPrefix(value, "-"):
		return mistake(record.RefuseFlagLacksValue, flag)
	case flag == "replace":
		c.Replace = append(c.Replace, value)
	case flag == "target":
		c.Target = append(c.Target, value)
	case flag == "root":
		c.Roots = append(c.Roots, value)
	case !fingerprint.MatchString(strings.ToLower(value)):
		return mistake(record.RefuseBadFingerprint, value)
	default:
		c.Confirm = strings.ToLower(value)
	}
	return nil
}

var invisible = strings.NewReplacer("\u200b", "", "\ufeff", "", "\r", "")

// textAfter returns what follows a command's name in a comment.
func textAfter(body string, name Name) string {
	parts := regexp.MustCompile(`(?i)`+string(name)).Split(invisible.Replace(body), 2)
	return strings.TrimSpace(parts[len(parts)-1])
}
