package panel

import (
	"cmp"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "table", Title: "Table", Place: Tab, Order: 20, New: func() Panel { return new(table) }})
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

type table struct {
	rows library.Query[analysis.TableQuery, analysis.Table]
}

func (t *table) Update(c *Context) { t.rows.Ask(c.Asker, work.Requests, c.TableQuery(), c.Recording) }

func (t *table) Depends(c *Context) any { return [...]any{c.TableQuery(), c.View.Req} }

func (t *table) Render(c *Context) ui.Part {
	q, table := c.TableQuery(), cmp.Or(t.rows.Value, new(analysis.Table))
	page := q.Offset / model.TableRows
	heads := ui.Group{ui.Tag("th", "", ui.Text("Request"))}
	for _, column := range columns {
		sorted := q.Sort == column.key
		heads = append(heads, ui.Tag("th", "", ui.If(sorted, ui.Attr("aria-sort", either(q.Descending, "descending", "ascending"))),
			ui.Button("sort", column.title, action.SortTable{By: when(!sorted || !q.Descending, "-") + column.key})))
	}
	return ui.Group{
		ui.Div("tools toolbar",
			ui.Field("search", q.Search, action.Search{}, ui.Attr("type", "search"), ui.Attr("placeholder", "Search by id"), ui.Label("Search by id")),
			ui.Span("muted number", when(table.Total > 0, words.Count(q.Offset+1)+"–"+words.Count(q.Offset+len(table.Rows))+" of ")+words.Count(table.Total), ui.ID("table-count")),
			ui.IconButton(ui.Back, "Previous page", action.TurnTable{Page: page - 1}, ui.Disabled(page == 0)),
			ui.IconButton(ui.Forward, "Next page", action.TurnTable{Page: page + 1}, ui.Disabled(q.Offset+model.TableRows >= table.Total)),
			ui.Button("", "CSV", action.SaveCSV{}),
		),
		ui.Div("scroll", ui.Tag("table", "", ui.ID("table"), ui.Tag("thead", "", ui.Tag("tr", "", heads)),
			ui.Tag("tbody", "", ui.Each(table.Rows, func(_ int, r *analysis.Row) ui.Part { return renderRow(r, r.Req == c.View.Req) })))),
	}
}

func renderRow(r *analysis.Row, selected bool) ui.Node {
	admitted := action.Go{Link: analysis.Link{Req: r.Req, Time: r.Start + when(r.Queue.Known(), float64(r.Queue)+1e-6)}}
	cells := ui.Group{ui.Tag("td", "", ui.Link(words.Short(cmp.Or(r.ClientID, r.ID, r.Name), 30), admitted, ui.Title(r.ID)))}
	for _, column := range columns {
		cells = append(cells, ui.Tag("td", "", ui.Text(column.value(r))))
	}
	return ui.Tag("tr", when(selected, "current"), ui.Does(admitted), cells)
}
