package panel

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// tableRows is a page of requests, of one recording or of a run.
type tableRows struct {
	rows           []tableRow
	total, outside int // as in analysis.Table
	hint           string
}

type tableRow struct {
	*analysis.Row
	glance  *analysis.Glance
	longest float64 // the page's longest wait, in seconds, which fills a bar

	// The rest is set only in a run.
	analysis.Place
	ref       string // of its file
	elsewhere analysis.Number
}

func (r *tableRow) goTo() action.Go { return action.Go{Link: r.glance.Link, In: r.ref} }

func (r *tableRow) isSelected(c *Context) bool {
	return r.Req == c.View.Req && (r.ref == "" || r.ref == c.Recording.Ref)
}

// arrivedEarlier reports whether it arrived before a cut's start. A cut lists such a request, but its figures count only
// those that arrived in it.
func (r *tableRow) arrivedEarlier(c *Context) bool {
	file := c.Recording
	if r.ref != "" {
		file = c.Run().Files[r.File]
	}
	return file.Progress.HasPast && r.Start < file.Index().Start
}

// describeEarlier explains why the figures disagree with a list of these rows, if they do.
func describeEarlier(c *Context, rows []tableRow) string {
	earlier := slices.DeleteFunc(slices.Clone(rows), func(r tableRow) bool { return !r.arrivedEarlier(c) })
	switch len(earlier) {
	case 0:
		return ""
	case 1:
		return cmp.Or(earlier[0].FullName, earlier[0].Name) + " arrived before the recording, and is not counted among its requests."
	}
	return "Some of these arrived before the recording, and are not counted among its requests."
}

// rowsOf takes a table that has glances, or nil.
func rowsOf(t *analysis.Table) *tableRows {
	if t == nil {
		return nil
	}
	page, longest := &tableRows{total: t.Total, outside: t.Outside, hint: t.Hint}, 0.0
	for i := range t.Glances {
		longest = max(longest, waitOf(&t.Glances[i]))
	}
	for i := range t.Rows {
		page.rows = append(page.rows, tableRow{Row: &t.Rows[i], glance: &t.Glances[i], longest: longest})
	}
	return page
}

func rowsOfRun(run *library.Run, t *analysis.RunTable) *tableRows {
	if t == nil {
		return nil
	}
	plain := analysis.Table{Total: t.Total, Outside: t.Outside, Glances: t.Glances, Hint: t.Hint}
	for i := range t.Rows {
		plain.Rows = append(plain.Rows, t.Rows[i].Row)
	}
	page := rowsOf(&plain)
	for i := range page.rows {
		r, inRun := &page.rows[i], &t.Rows[i]
		r.Place, r.ref, r.elsewhere = inRun.Place, run.Files[inRun.File].Ref, inRun.ElsewhereTokens
	}
	return page
}
