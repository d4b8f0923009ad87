package api

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/web/overview"
)

type auditPages func(context.Context, overview.Query) (overview.Page[overview.Entry], error)

func (c call) audit() error {
	var since time.Time
	if text := c.gin.Query("since"); text != "" {
		var err error
		if since, err = time.Parse(time.RFC3339, text); err != nil {
			return badRequest("since must be a time such as 2026-01-31T09:00:00Z")
		}
	}
	pages := func(ctx context.Context, q overview.Query) (overview.Page[overview.Entry], error) {
		return c.reader.Audit(ctx, since, q)
	}
	switch format := c.gin.Query("format"); format {
	case "", "json":
		return list(c, pages, newAuditEntry)
	case "jsonl":
		c.attach("application/jsonl", "planwarden-audit.jsonl")
		return c.export(pages, jsonLines(c.gin.Writer))
	case "csv":
		c.attach("text/csv; charset=utf-8", "planwarden-audit.csv")
		return c.export(pages, csvRows(c.gin.Writer))
	}
	return badRequest("format must be json, jsonl or csv")
}

func (c call) attach(contentType, name string) {
	c.gin.Header("Content-Type", contentType)
	c.gin.Header("Content-Disposition", `attachment; filename="`+name+`"`)
}

// export writes all pages, and holds only one at a time.
func (c call) export(pages auditPages, write func([]AuditEntry) error) error {
	q, err := c.query()
	if err != nil {
		return err
	}
	q.Limit = MaxLimit
	for {
		page, err := pages(c.ctx, q)
		if err := c.requireComplete(err); err != nil {
			return err
		}
		if err := write(each(page.Items, newAuditEntry)); err != nil || page.Next == "" {
			return err
		}
		q.Cursor = page.Next
	}
}

func jsonLines(w io.Writer) func([]AuditEntry) error {
	encoder := json.NewEncoder(w)
	return func(entries []AuditEntry) error {
		for _, entry := range entries {
			if err := encoder.Encode(entry); err != nil {
				return err
			}
		}
		return nil
	}
}

func csvRows(w io.Writer) func([]AuditEntry) error {
	rows := [][]string{{"at", "event", "actor", "forge", "repo", "number", "comment", "detail"}}
	return func(entries []AuditEntry) error {
		for _, e := range entries {
			rows = append(rows, []string{
				e.At.Format(time.RFC3339), cell(e.Event), cell(e.Actor), cell(e.Forge), cell(e.Repo),
				number(e.Number), number(e.Comment), cell(e.Detail),
			})
		}
		err := csv.NewWriter(w).WriteAll(rows)
		rows = nil
		return err
	}
}

// formula matches the places where a spreadsheet may start a formula: at the start of a cell, and after a semicolon,
// which separates cells in some locales.
var formula = regexp.MustCompile(`(^|;)([\s\p{Z}\p{Cf}"]*[=+\-@＝＋－＠])`)

// cell keeps text from being run as a formula.
func cell(text string) string { return formula.ReplaceAllString(markdown.Line(text), "$1'$2") }

func number(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}
