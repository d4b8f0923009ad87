package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

//go:embed templates static
var files embed.FS

// templates are parsed on first use, so a service whose pages nobody opens pays nothing for them.
type templates func() (*template.Template, error)

func newTemplates(l links) templates {
	return sync.OnceValues(func() (*template.Template, error) {
		return template.New("").Funcs(template.FuncMap{
			"to": l.to, "runLink": l.run, "requestLink": l.request, "rootLink": l.root, "asset": l.asset,
			"prose": prose, "phrase": phrase, "clean": markdown.Clean, "short": message.Short, "join": strings.Join,
			"ago": ago, "moment": moment, "stamp": stamp, "took": took,
			"runTitle": runTitle, "runBadge": runBadge, "approval": approval, "losses": losses,
			"runName": runName, "few": few, "split": strings.Split,
			"mixedResults": mixedResults, "resultBadge": resultBadge,
			"rootBadge": rootBadge, "holdBadge": holdBadge, "damageBadge": damageBadge, "guestBadge": guestBadge,
			"stepBadge": stepBadge, "stepNotes": stepNotes, "stepReview": stepReview, "ledger": ledger,
			"stateBadge": stateBadge, "severityBadge": severityBadge, "eventBadge": eventBadge, "sign": sign,
			"listedGuestBadges": listedGuestBadges, "plans": newPlans,
			"diagnostics": report.Diagnostics, "headline": report.Headline,
		}).ParseFS(files, "templates/*.html")
	})
}

// execute writes the layout's top, the page's own template, and the layout's end.
func (t templates) execute(w io.Writer, p page) error {
	all, err := t()
	for _, name := range []string{"top", p.Template, "bottom"} {
		if err == nil {
			err = all.ExecuteTemplate(w, name, p)
		}
	}
	return err
}

var assetTypes = map[string]string{
	"style.css": "text/css; charset=utf-8",
	"live.js":   "text/javascript; charset=utf-8",
	"icon.svg":  "image/svg+xml",
}

var assetVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(assetTypes)) {
		data, _ := files.ReadFile(path.Join("static", name)) // They are embedded.
		sum.Write(data)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
})

func asset(c *gin.Context) {
	setHeaders(c)
	data, err := files.ReadFile("static/" + c.Param("name"))
	if err != nil {
		c.Status(http.StatusNotFound)
		return
	}
	// During an upgrade, a replica may be asked for another's version.
	if c.Query("v") == assetVersion() {
		c.Header("Cache-Control", "public, max-age=31536000, immutable")
	}
	c.Data(http.StatusOK, assetTypes[c.Param("name")], data)
}
