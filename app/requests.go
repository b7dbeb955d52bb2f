//go:build js

package app

import (
	"cmp"
	"strconv"
	"strings"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// renderRequests is the bottom panel, with its tabs.
func (p *page) renderRequests(s *session) []any {
	v := &p.view
	tabs := []string{"lanes", "Lanes", "table", "Table", "charts", "Charts", "prefixes", "Prefixes", "cues", "Cues"}
	var buttons []goapp.UI
	for i := 0; i < len(tabs); i += 2 {
		buttons = append(buttons, button("tab", shows("tab="+tabs[i]), pressed(v.Tab == tabs[i]), tabs[i+1]))
	}
	var tools, body goapp.UI
	switch v.Tab {
	case "table":
		tools, body = p.renderTable(s)
	case "charts":
		tools, body = p.renderCharts(s)
	case "prefixes":
		tools, body = span("muted", "What holds the cache now"), p.renderPrefixes(s)
	case "cues":
		tools, body = span(""), p.renderCues(s)
	default:
		tools, body = p.renderLaneTools(s), canvas("lanes", 0, "Each request's phases over time. The Table tab lists the same requests.")
	}
	return []any{attr{"data-tab", v.Tab}, div("heading", tag("h2", "", "Requests"), div("tabs grow", buttons), tools), body}
}

func (p *page) renderLaneTools(s *session) goapp.UI {
	more := ""
	if a := s.answers["lanes"]; a != nil && a.value != nil {
		if rows, shown := a.value.(*analysis.Lanes).Rows, a.args.(analysis.LaneQuery).Rows; rows > shown {
			more = "rows " + words.Count(p.firstRow+1) + "–" + words.Count(min(p.firstRow+shown, rows)) + " of " + words.Count(rows)
		}
	}
	return div("legend", span("", attr{"title", "Drag up or down for the others"}, more), key("waiting", "waiting"), key("prefill", "prefill"), key("used", "decode"), key("preempted flat", "preempted"),
		key("recompute", "recompute"), iconButton("minus", "Show more time", does{"zoom-lanes", "-1"}), iconButton("plus", "Show less time", does{"zoom-lanes", "1"}))
}

const tableRows = 50

func (p *page) tableQuery() analysis.TableQuery {
	page, _ := strconv.Atoi(p.form["page"])
	sort, descending := strings.CutPrefix(p.view.Sort, "-")
	return analysis.TableQuery{Range: p.within(), Search: p.view.Search, Sort: sort, Descending: descending, Offset: page * tableRows, Limit: tableRows}
}

var columns = []struct {
	key, title string
	value      func(*analysis.Row) string
}{
	{"start", "Arrival", func(r *analysis.Row) string { return words.Clock(r.Start, 2) }},
	{"prompt_tokens", "Prompt", func(r *analysis.Row) string { return words.Count(r.PromptTokens) }},
	{"cached_prompt_tokens", "Hit", func(r *analysis.Row) string { return r.CachedTokens.Format(analysis.UnitCount) }},
	{"generated_tokens", "Output", func(r *analysis.Row) string { return words.Count(r.GeneratedTokens) }},
	{"ttft_s", "TTFT", func(r *analysis.Row) string { return r.TTFT.Format("s") }},
	{"tpot_s", "TPOT", func(r *analysis.Row) string { return r.TPOT.Format("s") }},
	{"max_itl_s", "Worst gap", func(r *analysis.Row) string { return r.WorstGap.Format("s") }},
	{"e2e_s", "End to end", func(r *analysis.Row) string { return r.E2E.Format("s") }},
	{"preemptions", "Preempted", func(r *analysis.Row) string { return r.Preemptions.Format(analysis.UnitCount) }},
	{"status", "Status", func(r *analysis.Row) string { return r.Status }},
}

func (p *page) renderTable(s *session) (tools, body goapp.UI) {
	q := p.tableQuery()
	table, current := ask(p, "table", work.Requests, q, s)
	if table == nil {
		table = new(analysis.Table)
	} else if current && q.Offset > 0 && q.Offset >= table.Total { // the page was turned in a longer table
		p.form["page"] = ""
		p.refresh()
	}
	tools = div("toolbar",
		tag("input", "", attr{"type", "search"}, attr{"placeholder", "Search by id"}, label("Search by id"), shows("q="), holds(q.Search)),
		span("muted number", attr{"id", "table-count"}, when(table.Total > 0, words.Count(q.Offset+1)+"–"+words.Count(q.Offset+len(table.Rows))+" of ")+words.Count(table.Total)),
		iconButton("back", "Previous page", does{"set", "page=" + itoa(q.Offset/tableRows-1)}, only(q.Offset == 0, attr{"disabled", "true"})),
		iconButton("forward", "Next page", does{"set", "page=" + itoa(q.Offset/tableRows+1)}, only(q.Offset+tableRows >= table.Total, attr{"disabled", "true"})),
		button("", does{"csv"}, "CSV"),
	)
	return tools, &requestTable{Table: table, Query: q, Selected: p.view.Req}
}

// requestTable is a component of its own so that go-app renders its many cells only when its fields change.
type requestTable struct {
	goapp.Compo
	Table    *analysis.Table
	Query    analysis.TableQuery
	Selected int
}

// Render implements go-app's Composer.
func (t *requestTable) Render() goapp.UI {
	heads := []goapp.UI{tag("th", "", "Request")}
	for _, c := range columns {
		sorted := t.Query.Sort == c.key
		heads = append(heads, tag("th", "", only(sorted, attr{"aria-sort", either(t.Query.Descending, "descending", "ascending")}),
			button("sort", shows("sort="+when(!sorted || !t.Query.Descending, "-")+c.key), c.title)))
	}
	return div("scroll", tag("table", "", attr{"id", "table"}, tag("thead", "", tag("tr", "", heads)), tag("tbody", "",
		each(t.Table.Rows, func(_ int, r *analysis.Row) goapp.UI {
			action := shows("block=-1&req=" + itoa(r.Req) + "&t=" + ftoa(r.Start+when(r.Queue.Known(), float64(r.Queue)+1e-6)))
			cells := []goapp.UI{tag("td", "", button("link", action, attr{"title", r.ID}, words.Short(cmp.Or(r.ClientID, r.ID, r.Name), 30)))}
			for _, c := range columns {
				cells = append(cells, tag("td", "", c.value(r)))
			}
			return tag("tr", when(r.Req == t.Selected, "current"), action, cells)
		}),
	)))
}

func (p *page) renderCharts(s *session) (tools, body goapp.UI) {
	plots, _ := ask(p, "charts", work.Charts, p.within(), s)
	if plots == nil {
		return span(""), para("muted", "The analysis is on the way.")
	}
	charts := each(paint.Charts(&plots.Series), func(i int, title *string) goapp.UI {
		return div("", tag("h3", "", *title), canvas("chart", i, *title+" over time"))
	})
	charts = append(charts, each(plots.Histograms, func(i int, h *analysis.Histogram) goapp.UI {
		return div("", tag("h3", "", h.Label+", distribution"), canvas("histogram", i, h.Label+": p50 "+h.P50.Format("s")+", p99 "+h.P99.Format("s")))
	})...)
	return span("muted", when(plots.Series.StartUTC != "", "From "+plots.Series.StartUTC+". ")+"Shift-drag selects a range."),
		div("scroll charts", attr{"tabindex", "0"}, charts)
}

func (p *page) renderPrefixes(s *session) goapp.UI {
	prefixes, _ := ask(p, "prefixes", work.Prefixes, p.sampleTime(s, 2), s)
	if prefixes == nil || len(*prefixes) == 0 {
		return para("muted", either(prefixes == nil, "The analysis is on the way.", "No block is known to be cached at this moment."))
	}
	return div("scroll", attr{"id", "prefixes"}, each(*prefixes, func(_ int, prefix *analysis.Prefix) goapp.UI {
		return button("entry", goes(prefix.Link), span("number", prefix.Share.Format(analysis.UnitShare)), span("", prefix.Text))
	}))
}
