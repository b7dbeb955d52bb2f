package panel

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// This file has what the stage's chooser and the cue's form offer of a run.

// runRequests is some requests worth showing on the fleet: the worst of each finding, and the slowest.
type runRequests struct {
	runDigest
	slowest  library.Query[analysis.TableQuery, analysis.RunTable]
	selected selectedRequest
}

func (p *runRequests) Update(c *Context) {
	const mostRequests = 10
	p.runDigest.Update(c)
	p.selected.Update(c)
	query := analysis.TableQuery{Range: c.Within(), Sort: slowestFirst[1:], Descending: true, Limit: mostRequests}
	p.slowest.Ask(c.Asker, work.RunRequests, query, c.Run().Files...)
}

// options returns the value of one request of a file, and an option for it and the others. pick makes their actions.
func (p *runRequests) options(c *Context, of *library.Recording, own int, pick func(ref string, req int) action.Action) (chosen string, options []ui.Option) {
	run := c.Run()
	value := func(file, req int) string { return either(req == 0, "0", itoa(req)+"@"+itoa(file)) }
	offer := func(file, req int, label string) {
		if !slices.ContainsFunc(options, func(o ui.Option) bool { return o.Value == value(file, req) }) {
			options = append(options, ui.Option{Value: value(file, req), Label: label, Action: pick(run.Files[file].Ref, req)})
		}
	}
	current := max(run.Index(of), 0)
	offer(current, 0, "Choose a request")
	for _, f := range cmp.Or(p.known(c), new(work.RunDigest)).Findings {
		if f.In != nil && f.Example != nil {
			offer(f.In.File, f.Link.Req, f.Example.Name+" on "+f.In.Engine+": "+f.Title)
		}
	}
	if table := p.slowest.Value; table != nil && p.slowest.IsAbout(run.Files...) {
		for _, r := range table.Rows {
			offer(r.File, r.Req, r.Name+" on "+r.Engine+", TTFT "+r.TTFT.Format(analysis.UnitSeconds))
		}
	}
	if d, _ := p.selected.runDetail(c); d != nil {
		offer(d.File, d.Req, d.Name+" on "+d.Engine)
	}
	offer(current, own, "The selected request")
	return value(current, own), options
}

func (p *runRequests) render(c *Context) ui.Part {
	chosen, options := p.options(c, c.Recording, c.View.Req, func(ref string, req int) action.Action { return action.SelectInRun{Ref: ref, Req: req} })
	var visit ui.Part
	if d, _ := p.selected.runDetail(c); d != nil && d.Elsewhere.Holder != nil && c.View.Time != slide.BeforeLookup(d.Elsewhere.Holder.Time) {
		visit = ui.Button("", "Go to its miss", action.Seek{Time: slide.BeforeLookup(d.Elsewhere.Holder.Time)})
	} else if d != nil && d.Elsewhere.Holder == nil && d.TTFT.Known() && c.Recording.State().Request(d.Req) == nil {
		visit = ui.Button("", "Go to its first token", action.Seek{Time: d.Start + float64(d.TTFT)})
	}
	return ui.Group{ui.Select("Request", chosen, options...), visit}
}

// replicaOptions offers each engine of the run. pick makes their actions.
func replicaOptions(c *Context, pick func(rank int) action.Action) (options []ui.Option) {
	for _, engine := range c.Run().Engines {
		options = append(options, ui.Option{Value: itoa(engine.Rank), Label: engine.Name, Action: pick(engine.Rank)})
	}
	return options
}

// showsOneReplica reports whether a picture is of one engine among the several that are open.
func showsOneReplica(c *Context, picture string) bool {
	return c.Run() != nil && picture != slide.Fleet && (picture != slide.Change || !c.Run().OfReplicas())
}

func describeFleet(replicas string, fleet *paint.FleetCast) string {
	text := "At " + words.Clock(fleet.Time, 1) + ", " + words.Plural(len(fleet.Replicas), "replica") + ". " + replicas
	if d := fleet.Request; d != nil {
		text += d.Name + " was sent to " + d.Engine + ". " + slide.PromptTitle(&d.Detail) + ". " + d.Elsewhere.Text + " "
	}
	if sum := fleet.Summary; sum != nil {
		text += "All prompt tokens " + fleet.Scope + ":"
		for _, class := range sum.PromptClasses {
			text += " " + class.Share.Format(analysis.UnitShare) + " " + slide.RunClassLabel(&class) + "."
		}
		text += " " + slide.ElsewhereDoubt(sum)
	}
	return text
}
