package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// The rest of this file is the contributing guide's example.

func init() {
	register(Spec{Name: "longest", Title: "Longest", Place: Tab, Order: 70, New: func() Panel { return new(longest) }})
}

type longest struct {
	rows library.Query[analysis.TableQuery, analysis.Table]
}

func (p *longest) Update(c *Context) {
	query := analysis.TableQuery{Range: c.Within(), Sort: "prompt_tokens", Descending: true, Limit: 5}
	p.rows.Ask(c.Asker, work.Requests, query, c.Recording)
}

func (p *longest) Render(*Context) ui.Part {
	if p.rows.Value == nil {
		return ui.P("muted", onTheWay)
	}
	return ui.Div("scroll", ui.Each(p.rows.Value.Rows, func(_ int, r *analysis.Row) ui.Part {
		return ui.P("", itoa(r.PromptTokens)+" tokens: ", ui.Link(r.Name, action.SelectRequest(r.Req)))
	}))
}
