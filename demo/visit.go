package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/planwarden/planwarden/internal/support/shell"
	"github.com/planwarden/planwarden/internal/testbed"
)

// visit is the shell commands with which a visitor makes a change of their own.
type visit struct {
	// number is the one that their pull request will get.
	number int64
	// propose opens the pull request, and apply approves and applies it.
	propose, apply []string
	// status shows what needs attention.
	status string
}

func (s *stage) visit(number int64) visit {
	as := func(user string) string {
		return strings.Replace(s.gitea.URL(), "://", "://"+user+":"+s.gitea.Password()+"@", 1)
	}
	post := func(user, path, body string) string {
		return fmt.Sprintf("curl -fsS -o /dev/null %s/api/v1/repos/%s/%s \\\n"+
			"      -H Content-Type:application/json -d '%s'",
			as(user), s.repo.Path(), path, body)
	}
	clone := shell.Quote(filepath.Join(s.dir, "clone"))
	return visit{
		number: number,
		status: shell.Quote(s.binary) + " status --config " + shell.Quote(s.service.config),
		propose: []string{
			fmt.Sprintf("git clone %s/%s.git %s", as(testbed.Author), s.repo.Path(), clone),
			"cd " + clone,
			`echo 'resource "terraform_data" "web02" {}' > ` + webRoot + "/web02.tf",
			"git add . && git -c user.name=author -c user.email=author@example.test commit -m 'Add web02'",
			"git push origin HEAD:add-web02",
			post(testbed.Author, "pulls", `{"head": "add-web02", "base": "main", "title": "Add web02"}`),
		},
		apply: []string{
			post(testbed.Reviewer, fmt.Sprintf("pulls/%d/reviews", number), `{"event": "APPROVED"}`),
			post(testbed.Operator, fmt.Sprintf("issues/%d/comments", number), `{"body": "/apply"}`),
		},
	}
}

const invitation = `
Your turn

  Gitea       %s
  Logins      author, reviewer and operator, each with the password %s
  Dashboard   %s, where you sign in with the admin token %s
  As text     %s
  Its files   %s (the next demo empties this folder)

  In another terminal, push a change and open a pull request:

    %s

  Read the plan at %s. Then approve as reviewer and comment /apply, there or with:

    %s

  %s is free. The failed pull request holds %s until it is merged or closed, or gets /release.

Ctrl-C ends the demo.`

func (s *stage) invite(v visit) {
	s.say(invitation, s.repo.URL(), s.gitea.Password(), s.service.url, s.service.adminToken, v.status, s.dir,
		script(v.propose), s.repo.RequestURL(v.number), script(v.apply), webRoot, dbRoot)
}

// script chains commands, so that a failed clone cannot leave the rest to commit and push somewhere else.
func script(commands []string) string { return strings.Join(commands, " &&\n    ") }
