package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

// column is a column of the request table.
type column struct {
	key, title string // the key is a TableQuery's Sort, or "" if it cannot be sorted
	class      string
	cell       func(r *tableRow) ui.Part
}

// suits is false for a column that only a run has, unless the fleet is on screen.
func (col *column) suits(c *Context) bool {
	return c.ShowsFleet() || (col.title != "Replica" && col.title != "Elsewhere")
}

// awaitsRest reports whether a cell depends on what has yet to be read: the rest of a request that is in progress where
// the reading has come to, or the other files of a run.
func (col *column) awaitsRest(c *Context, r *tableRow) bool {
	if !c.isPartial() {
		return false
	}
	switch cmp.Or(col.key, col.title) {
	case "Elsewhere":
		return true
	case "cached_prompt_tokens", "ttft_s", "main_cause":
		return !r.End.Known() && !r.TTFT.Known()
	case "generated_tokens", "tpot_s", "max_itl_s", "e2e_s", "preemptions", "status":
		return !r.End.Known()
	}
	return false
}

func (col *column) render(c *Context, r *tableRow) ui.Node {
	if col.awaitsRest(c, r) {
		return ui.Tag("td", col.class, ui.Span("muted", notYet, ui.Title("Still being read")))
	}
	return ui.Tag("td", col.class, col.cell(r))
}

func figureColumn(key, title, unit, class string) column {
	return column{key, title, class, func(r *tableRow) ui.Part {
		figure := r.Figure(key)
		return ui.Span(when(!figure.Known(), "muted"), figure.Format(unit))
	}}
}

var columns = []column{
	{"", "Request", "", func(r *tableRow) ui.Part { return ui.Link(r.Name, r.goTo()) }},
	{"", "Replica", "words replica", func(r *tableRow) ui.Part { return ui.Group{ui.KeepEnd(r.Engine), ui.Title(r.Engine)} }},
	{"", "Id", "words id wide-only", func(r *tableRow) ui.Part { return ui.Group{ui.Text(otherID(r.Row)), ui.Title(otherID(r.Row))} }},
	{"start", "Arrived", "", func(r *tableRow) ui.Part { return ui.Text(words.Clock(r.Start, 1)) }},
	figureColumn("prompt_tokens", "Prompt", analysis.UnitCount, "wide-only"),
	figureColumn("cached_prompt_tokens", "Hit", analysis.UnitCount, "wide-only"),
	{"", "Elsewhere", "", func(r *tableRow) ui.Part { return ui.Text(r.elsewhere.Format(analysis.UnitCount)) }},
	figureColumn("ttft_s", "TTFT", analysis.UnitSeconds, ""),
	{"main_cause", "Mostly", "words mostly", renderMostly},
	figureColumn("generated_tokens", "Output", analysis.UnitCount, ""),
	figureColumn("tpot_s", "TPOT", analysis.UnitSeconds, ""),
	figureColumn("max_itl_s", "Worst gap", analysis.UnitSeconds, ""),
	figureColumn("e2e_s", "E2E", analysis.UnitSeconds, ""),
	figureColumn("preemptions", "Preempted", analysis.UnitCount, ""),
	{"status", "Status", "words", func(r *tableRow) ui.Part { return ui.Text(r.Status) }},
}

type table struct {
	rows    library.Query[analysis.TableQuery, analysis.Table]
	runRows library.Query[analysis.TableQuery, analysis.RunTable] // in their place, in the fleet
}

// answer returns the latest rows, which are nil until there are any, and the query that they answer.
func (t *table) answer(c *Context) (analysis.TableQuery, *tableRows) {
	switch {
	case !c.ShowsFleet():
		return t.rows.Args, rowsOf(t.rows.Value)
	case t.runRows.IsAbout(c.Run().Files...):
		return t.runRows.Args, rowsOfRun(c.Run(), t.runRows.Value)
	}
	return t.runRows.Args, nil
}

func (t *table) Update(c *Context) {
	q := c.TableQuery()
	q.Glances = true
	if c.ShowsFleet() {
		t.runRows.Ask(c.Asker, work.RunRequests, q, c.Run().Files...)
	} else {
		t.rows.Ask(c.Asker, work.Requests, q, c.Recording)
	}
}

func (t *table) Depends(c *Context) any {
	return [...]any{c.TableQuery(), c.View.Req, c.Recording, c.Run()}
}

func (t *table) Render(c *Context) ui.Part {
	q, answer := t.answer(c)
	table := cmp.Or(answer, new(tableRows))
	page, count := q.Offset/model.TableRows, ""
	if len(table.rows) > 0 {
		count = words.Count(q.Offset+1) + "–" + words.Count(q.Offset+len(table.rows)) + " of " + words.Count(table.total) + when(c.isPartial(), " so far")
	}
	return ui.Group{
		ui.Div("tools toolbar",
			ui.Field("search", c.View.Search, action.Search{}, ui.Attr("type", "search"), ui.Attr("placeholder", "Name, id or trace id"),
				ui.Label("Search by name, id or trace id")),
			ui.Span("muted number", count, ui.ID("table-count")),
			ui.IconButton(ui.Back, "Previous page", action.TurnTable{Page: page - 1}, ui.Disabled(page == 0)),
			ui.IconButton(ui.Forward, "Next page", action.TurnTable{Page: page + 1}, ui.Disabled(q.Offset+model.TableRows >= table.total)),
			ui.Button("", "CSV", action.SaveCSV{}),
		),
		ui.Div("scroll", ui.Subject(fmt.Sprint(q)), renderTableNote(c, q, answer), ui.If(len(table.rows) > 0, renderTable(c, table))),
	}
}

// renderTableNote says why the table is empty, that the range hides some of what was searched for, or why the figures count fewer.
func renderTableNote(c *Context, q analysis.TableQuery, table *tableRows) ui.Part {
	inRange, note := q.Range != analysis.Range{}, ""
	switch {
	case table == nil:
		note, inRange = onTheWay, false
	case table.total == 0 && c.isPartial():
		note, inRange = "No request to list so far.", false
	case table.hint != "":
		note, inRange = table.hint, false
	case table.outside > 0:
		note = words.Plural(table.outside, when(table.total > 0, "more ")+"matching request") + " arrived outside the selected range."
	case table.total == 0 && strings.TrimSpace(q.Search) != "":
		note, inRange = "No request has “"+q.Search+"” in its name, id or label, or as its whole trace id.", false
	case table.total == 0:
		note = either(inRange, "No request arrived in the selected range.", "The recording has no requests.")
	default:
		note, inRange = describeEarlier(c, table.rows), false
	}
	return ui.If(note != "", ui.P("muted wrap", note+" ", ui.ID("table-note"), ui.If(inRange, ui.Link("Clear the range", action.SelectRange{}))))
}

func renderTable(c *Context, table *tableRows) ui.Node {
	hasIDs := slices.ContainsFunc(table.rows, func(r tableRow) bool { return otherID(r.Row) != "" })
	shown := slices.DeleteFunc(slices.Clone(columns), func(col column) bool {
		return (col.title == "Id" && !hasIDs) || !col.suits(c)
	})
	q := c.TableQuery()
	heads := ui.Each(shown, func(_ int, col *column) ui.Part { return renderColumnHead(col, &q) })
	rows := ui.Each(table.rows, func(_ int, r *tableRow) ui.Part {
		return ui.Tag("tr", when(r.isSelected(c), "current"), ui.Does(r.goTo()),
			ui.Each(shown, func(_ int, col *column) ui.Part { return col.render(c, r) }))
	})
	return ui.Tag("table", "", ui.ID("table"), ui.Tag("thead", "", ui.Tag("tr", "", heads)), ui.Tag("tbody", "", rows))
}

// renderColumnHead sorts by its column: figures with the largest first and words from A, and then the other way round.
func renderColumnHead(col *column, q *analysis.TableQuery) ui.Node {
	if col.key == "" {
		return ui.Tag("th", col.class, ui.Text(col.title))
	}
	sorted := cmp.Or(q.Sort, "start") == col.key
	descending := either(sorted, !q.Descending, col.key != "start" && !strings.HasPrefix(col.class, "words"))
	return ui.Tag("th", col.class, ui.If(sorted, ui.Attr("aria-sort", either(q.Descending, "descending", "ascending"))),
		ui.Button("sort", col.title, action.SortTable{By: when(descending, "-") + col.key}))
}

func renderMostly(r *tableRow) ui.Part {
	var causes []string
	for _, cause := range r.glance.Causes {
		causes = append(causes, cause.Seconds.Format(analysis.UnitSeconds)+" "+cause.Label)
	}
	return ui.Div("", ui.Title(strings.Join(causes, "\n")), ui.Span("muted clip grow", cmp.Or(r.glance.Mostly, "unknown")), glanceBar(r.glance, r.longest))
}

// waitOf returns the seconds that a glance explains.
func waitOf(g *analysis.Glance) (seconds float64) {
	for _, cause := range g.Causes {
		seconds += float64(cause.Seconds)
	}
	return seconds
}

// glanceBar is as long as a request's wait, out of longest seconds. Only the cause that is named beside it has a colour.
func glanceBar(g *analysis.Glance, longest float64) ui.Node {
	if len(g.Causes) == 0 {
		return ui.Bar("thin glance", longest)
	}
	main := float64(g.Causes[0].Seconds)
	return ui.Bar("thin glance", longest, ui.Share{Class: string(g.Causes[0].Cause), Size: main}, ui.Share{Class: string(analysis.CauseSmaller), Size: waitOf(g) - main})
}
