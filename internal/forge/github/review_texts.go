package github

import (
	"context"
	"errors"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// reviewIDs is added to a review's ID, so that it cannot equal a comment's ID. The sum still fits a JavaScript
// number.
const reviewIDs = 1_000_000_000_000_000

// reviewTexts returns what was written in the submitted reviews, as comments.
func (a *adapter) reviewTexts(ctx context.Context, r forge.Request) ([]forge.Comment, error) {
	reviews, err := a.reviews(ctx, r)
	if err != nil && !rest.Unavailable(err) {
		return nil, err
	}
	var comments []forge.Comment
	for _, review := range reviews {
		if review.GetBody() == "" || review.GetState() == "PENDING" {
			continue
		}
		at := review.GetSubmittedAt().Time
		comments = append(comments, forge.Comment{
			ID: reviewIDs + review.GetID(), Author: convertUser(review.GetUser()), Body: review.GetBody(),
			URL: review.GetHTMLURL(), Created: at, Updated: at, Review: true,
		})
	}
	if len(comments) == 0 {
		return nil, nil
	}
	unedited, err := a.uneditedReviews(ctx, r)
	for i := range comments {
		comments[i].Edited = !unedited[comments[i].URL]
	}
	return comments, err
}

// uneditedReviews reports, by URL, which of the newest 100 reviews nobody has edited. Any user with write access can
// edit a review, and only GraphQL shows that.
func (a *adapter) uneditedReviews(ctx context.Context, r forge.Request) (map[string]bool, error) {
	const query = `query($owner: String!, $name: String!, $number: Int!) {
		repository(owner: $owner, name: $name) {
			pullRequest(number: $number) { reviews(last: 100) { nodes { url lastEditedAt } } }
		}
	}`
	type review struct{ URL, LastEditedAt string }
	var data struct {
		Repository struct {
			PullRequest struct {
				Reviews struct{ Nodes []review }
			}
		}
	}
	vars := repoVariables(r.Repo, variables{"number": r.Number})
	err := a.graphQL(ctx, "look for edited reviews of "+subject(r), r.Repo, query, vars, &data)
	if err != nil && !errors.Is(err, errQueryRefused) {
		return nil, err
	}
	unedited := map[string]bool{}
	for _, review := range data.Repository.PullRequest.Reviews.Nodes {
		unedited[review.URL] = review.LastEditedAt == ""
	}
	return unedited, nil
}
