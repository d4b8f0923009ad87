// Package report renders the review of a plan as a comment, as terminal text, as JSON or as SARIF.
// All text from a plan or a user goes through package markdown, so that it cannot become markup.
package report
