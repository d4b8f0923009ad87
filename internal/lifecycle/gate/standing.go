package gate

import (
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Standing lists why a request cannot be planned or applied at all.
func Standing(request *record.Request, dialect forge.Dialect) []record.Refusal {
	switch {
	case request.Facts.State == forge.Closed:
		return refuse("This "+dialect.Noun+" is closed.", "Reopen it first.")
	case request.Obstacle != nil:
		return refuse(markdown.Text(request.Obstacle.Title)+".", request.Obstacle.Remedy)
	}
	return nil
}

func (f Facts) standing() (refusals []record.Refusal) {
	refusals = slices.Concat(f.Barred, f.emergency())
	for _, user := range f.Objectors {
		refusals = append(refusals, refuse(markdown.Code(user.Login)+" has asked for changes.", "Have them approve, or dismiss their review.")...)
	}
	if last := f.Last; last != nil && last.WentWrong() && f.Run.Received.Before(last.Ended) {
		refusals = append(refusals, refuse("An earlier apply went wrong after this command was written.", "Read its reply, and ask again if you mean to retry.")...)
	}
	if f.Request.Facts.Draft && f.Request.Facts.State == forge.Open {
		refusals = append(refusals, refuse("This "+f.Dialect.Noun+" is a draft.", "Mark it as ready.")...)
	}
	return append(refusals, Standing(f.Request, f.Dialect)...)
}

// emergency refuses --emergency to those whom the server does not name.
func (f Facts) emergency() []record.Refusal {
	switch people := f.Repo.Emergency; {
	case f.Run.Emergency == "" || f.MayEmergency:
		return nil
	case people == nil:
		return refuse("Nobody may use `--emergency` in this repository.", "Leave it out, or have `emergency` set in the server's configuration.")
	default:
		return refuse(markdown.Code(f.Run.Actor.Login)+" may not use `--emergency` here.", "Leave it out, or ask one of "+markdown.Codes(slices.Concat(people.Users, people.Groups))+".")
	}
}

func (f Facts) mergeability() (refusals []record.Refusal) {
	if f.Merge.Checking && len(f.Merge.Obstacles) == 0 {
		return refuse("The forge has not told whether this "+f.Dialect.Noun+" can be merged.", "Ask again when its checks have ended.")
	}
	for _, obstacle := range f.Merge.Obstacles {
		refusals = append(refusals, refuse("This "+f.Dialect.Noun+" cannot be merged: "+markdown.Text(obstacle)+".", "This repository applies only what can be merged, so resolve that first.")...)
	}
	return refusals
}
