package gitlab

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

const noteLimit = 1_000_000

// quickActionNames are removed from a text even where they have no effect.
var quickActionNames = strings.Fields(`
	add_child add_contacts add_email approve assign assign_reviewer award blocked_by blocks board_move
	checkin_reminder clear_health_status clear_weight clone close confidential convert_to_ticket copy_metadata
	create_merge_request done draft due duplicate epic estimate estimate_time health_status internal_note
	iteration label labels link lock merge milestone move page promote promote_to promote_to_incident publish
	react ready reassign reassign_reviewer rebase relabel relate remove_estimate remove_label remove_milestone
	remove_reviewer remove_time_estimate remove_time_spent reopen request_review reviewer run_pipeline
	set_parent severity shrug spend spend_time status submit_review subscribe tableflip tag target_branch
	timeline title todo type unapprove unassign unassign_reviewer unlabel unlink unlock unsubscribe weight zoom`)

var quickActionLine = regexp.MustCompile(`^/(\w+)(?: .*|\s*)$`)

type quickAction struct{ name, line string }

// Submit checks a note, runs its quick actions with the poster's rights, and returns the rest.
func (p *project) Submit(user *fakeforge.User, request *fakeforge.Request, body string) (string, error) {
	if err := checkNote(body); err != nil {
		return "", err
	}
	rest, actions := p.takeQuickActions(user, body)
	for _, action := range actions {
		// GitLab passes over an action that does not apply, or that the poster may not take.
		_ = p.run(user, request, action)
	}
	return rest, nil
}

func checkNote(body string) error {
	if strings.TrimSpace(body) == "" {
		return fakeforge.Refuse(http.StatusBadRequest, "note can't be blank")
	}
	if utf8.RuneCountInString(body) > noteLimit {
		return tooLong("note", noteLimit)
	}
	return nil
}

// run carries out the actions whose effect the fake can show.
func (p *project) run(user *fakeforge.User, request *fakeforge.Request, action quickAction) error {
	_, argument, _ := strings.Cut(action.line, " ")
	argument = strings.TrimSpace(argument)
	switch action.name {
	case "label", "labels", "unlabel", "remove_label":
		for label := range strings.FieldsSeq(argument) {
			adds := strings.HasPrefix(action.name, "label")
			if err := p.SetLabel(user, request, strings.Trim(label, `~"`), adds); err != nil {
				return err
			}
		}
	case "target_branch":
		return p.Retarget(user, request, argument)
	case "approve":
		if !approvedBy(request, user) {
			return p.approve(user, request)
		}
	case "unapprove":
		p.Unapprove(user, request)
	case "close":
		return p.Close(user, request)
	case "reopen":
		return p.Reopen(user, request)
	case "draft", "ready":
		return p.SetDraft(user, request, action.name == "draft")
	}
	return nil
}

// takeQuickActions splits text into what GitLab stores and the quick actions, and records the bot's.
func (p *project) takeQuickActions(user *fakeforge.User, body string) (string, []quickAction) {
	body = strings.ReplaceAll(body, "\r", "")
	scanned := scannedLines(body)
	var rest strings.Builder
	var actions []quickAction
	offset := 0
	for line := range strings.Lines(body) {
		match := quickActionLine.FindStringSubmatch(strings.TrimSuffix(line, "\n"))
		if scanned[offset] && match != nil && slices.Contains(quickActionNames, strings.ToLower(match[1])) {
			actions = append(actions, quickAction{name: strings.ToLower(match[1]), line: match[0]})
			if user.Login == testbed.Bot {
				p.quickActions = append(p.quickActions, match[0])
			}
		} else {
			rest.WriteString(line)
		}
		offset += len(line)
	}
	return strings.TrimRight(rest.String(), " \t\n\v\f\x00"), actions
}

// scannedLines holds the offsets of the lines of top-level paragraphs that do not start within inline code.
func scannedLines(body string) map[int]bool {
	scanned := map[int]bool{}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader([]byte(body)))
	for block := document.FirstChild(); block != nil; block = block.NextSibling() {
		if block.Kind() != ast.KindParagraph {
			continue
		}
		for i := range block.Lines().Len() {
			scanned[block.Lines().At(i).Start] = true
		}
		_ = ast.Walk(block, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
			if code, ok := node.(*ast.Text); ok && node.Parent().Kind() == ast.KindCodeSpan {
				delete(scanned, code.Segment.Start)
			}
			return ast.WalkContinue, nil
		})
	}
	return scanned
}

func approvedBy(request *fakeforge.Request, user *fakeforge.User) bool {
	return slices.ContainsFunc(request.Approvals, func(a *fakeforge.Approval) bool { return a.User == user })
}
