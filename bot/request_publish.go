package bot

import (
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/rules"
)

// quickPlan is how long a plan may take before the summary says that it is being made.
const quickPlan = 3 * time.Second

// publish wants the summary, statuses and alerts that tell how the request stands.
func (c change) publish() {
	r, view := c.request, c.view()
	view.Collisions = c.collisions()
	c.summarize(view)
	switch {
	case r.Facts.State == forge.Closed:
		c.abandonStatuses(r.Facts.Head)
	case r.Obstacle == nil || r.Obstacle.Kind != record.Foreign || c.everWanted(statusesEffect(r.Facts.Head)):
		c.setStatuses(message.Statuses(view))
	}
	c.label(view)
	c.mergeAfterApply(view)
	c.alert(view)
}

// summarize wants the summary, and notes the changes that it is about to show.
func (c change) summarize(view message.View) {
	r, offered := c.request, c.request.Offer
	r.Offer = view.Offer()
	if !c.everWanted(summaryEffect) && !view.WorthAComment() {
		return
	}
	summary := c.comment(summaryEffect, message.Summary(view, c.forge.Dialect().BodyLimit()))
	summary.Comment.Offer = new(r.Offer)
	var at time.Time
	if r.Obstacle == nil && view.Planning() && offered.Equal(r.Offer) {
		at = time.Now().Add(quickPlan)
	}
	c.wantAt(summaryEffect, summary, at)
}

// alert tells chat of a destructive plan, and calls out a request that ended with its code and the infrastructure at odds.
func (c change) alert(view message.View) {
	r := c.request
	if r.Obstacle == nil && !view.Planning() && r.Facts.State != forge.Closed {
		if chat, ok := message.DestructivePlan(view); ok {
			c.tell("destructive:"+gate.Fingerprint(view.Unapplied()), chat)
		}
	}
	name := fmt.Sprintf("callout:%s:%d", r.Facts.State, r.LastRun)
	if r.Facts.State == forge.Merged {
		name = "callout:merged"
	}
	if callout, ok := message.CallOut(view); ok && !c.everWanted(name) {
		c.say(name, callout.Comment)
		c.tell(name, callout.Chat)
	}
}

func (c change) view() message.View {
	r := c.request
	view := message.View{Request: r, Roots: c.roots(), Previous: map[string]*rules.Review{}, Repo: c.repo, Dialect: c.forge.Dialect()}
	for _, root := range r.Roots {
		if previous := c.tx.Plan(root.Previous); previous != nil {
			view.Previous[root.Path] = previous.Review
		}
	}
	view.Freezes, view.Now = c.tx.FreezesOn(c.ref.Forge, c.path, time.Now()), time.Now()
	view.Page = c.page("requests", c.ref.Key())
	if r.LastRun != 0 {
		view.LastPage = c.page("runs", record.RunKey(c.ref, r.LastRun))
		view.Last = c.run(r.LastRun)
		view.LastReply = c.effect(replyEffect(r.LastRun)).Receipt.URL
	}
	return view
}

// These are the things that a team may ask for, per repository.

const labelEffect = "label"

// label keeps the repository's destroy_label on the requests by which something is lost.
func (c change) label(view message.View) {
	r := c.request
	if c.repo.DestroyLabel == "" || r.Obstacle != nil || r.Facts.State != forge.Open || view.Planning() {
		return
	}
	if on := view.Destructive(); on || c.everWanted(labelEffect) {
		c.want(labelEffect, record.Want{Label: &record.Label{Name: c.repo.DestroyLabel, On: on}})
	}
}
