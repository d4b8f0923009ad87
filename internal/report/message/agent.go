package message

import (
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// agentAdvice says in plain text what to do about an agent that is offline.
const agentAdvice = "Start it, and check that it can reach the server. " +
	"To find the cause, run `planwarden doctor --agent` on its host."

func agentNews(news record.AgentNews) notify.Message {
	since := news.Since.UTC().Format("2006-01-02 15:04 UTC")
	if news.Back {
		return notify.Message{
			Title: "The agent " + news.Name + " is online again", Routine: true,
			Lines: []string{"It had been offline since " + since + ". The work that has waited for it starts now."},
		}
	}
	return notify.Message{
		Title: "The agent " + news.Name + " is offline",
		Lines: []string{"Its repositories are not planned, applied or restored until it is back.", agentAdvice},
	}
}

// agentNotice returns a notice if the merge request's work waits for an agent that is offline.
func (v Summarizer) agentNotice() []report.Notice {
	if !v.AwaitsAgent() {
		return nil
	}
	return []report.Notice{{
		Title: "The agent " + v.Repo.Agent + " is offline",
		Body: "The agent " + markdown.Code(v.Repo.Agent) + " plans and applies this repository. " +
			"Waiting work starts automatically when the agent is back. Ask planwarden's operator to start it.",
	}}
}
