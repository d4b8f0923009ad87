package gitea

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
)

const labelColor = "#d73a4a"

// SetLabel first adds the label by name, which also finds an organization's label. Gitea ignores a name that it does
// not know, and allows two labels with the same name.
func (a *adapter) SetLabel(ctx context.Context, r forge.Request, label string, on bool) error {
	action := fmt.Sprintf("set the label %q on %s", label, subject(r))
	if !on {
		return a.removeLabel(ctx, action, r, label)
	}
	var now []*sdk.Label
	path := fmt.Sprintf("issues/%d/labels", r.Number)
	response, err := a.call(ctx, http.MethodPost, r.Repo, path, map[string][]string{"labels": {label}}, &now)
	if err != nil || slices.ContainsFunc(now, func(l *sdk.Label) bool { return l.Name == label }) {
		return a.explain(action, response, err)
	}
	owner, name := split(r.Repo)
	option := sdk.CreateLabelOption{Name: label, Color: labelColor}
	created, response, err := a.client(ctx).CreateLabel(owner, name, option)
	if err != nil {
		return a.explain(action, response, err)
	}
	added := sdk.IssueLabelsOption{Labels: []int64{created.ID}}
	_, response, err = a.client(ctx).AddIssueLabels(owner, name, r.Number, added)
	return a.explain(action, response, err)
}

func (a *adapter) removeLabel(ctx context.Context, action string, r forge.Request, label string) error {
	path := fmt.Sprintf("issues/%d/labels", r.Number)
	var labels []*sdk.Label // Gitea does not page this list.
	response, err := a.get(ctx, r.Repo, path, &labels)
	for _, l := range labels {
		if err == nil && l.Name == label {
			response, err = a.call(ctx, http.MethodDelete, r.Repo, fmt.Sprint(path, "/", l.ID), nil, nil)
		}
	}
	return a.explain(action, response, err)
}
