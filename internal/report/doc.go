// Package report words reviews for people. All text from a plan or a user goes
// through package markdown, so that it stays text.
package report
