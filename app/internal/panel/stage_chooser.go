package panel

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
)

func init() {
	register(Spec{Name: "stage-chooser", Title: "The choice of picture", Turn: 2, New: func() Panel { return new(stageChooser) }})
}

// stageChooser picks the stage's picture, and what that is about.
type stageChooser struct {
	rangeDigest
	selectedRequest
	slowest library.Query[analysis.TableQuery, analysis.Table]
	run     runRequests
}

var offeredPictures = []struct{ name, label, about string }{
	{slide.Fleet, "Fleet", "The pools and queues of all the replicas"},
	{slide.Pool, "Pool", "The queue and the whole pool"},
	{slide.Blocks, "Blocks", "A few requests, their block tables and their blocks"},
	{slide.Groups, "Groups", "A request's block table in each cache group"},
	{slide.Drafts, "Drafts", "A request's drafts, accepted and rejected"},
	{slide.Tier, "CPU tier", "The pool beside the CPU tier"},
	{slide.Time, "Time", "Where one request's time went"},
	{slide.Chart, "Chart", "A figure over time"},
	{slide.Change, "Change", "Before and after other settings, simulated"},
}

func (p *stageChooser) Update(c *Context) {
	const mostRequests = 10
	switch c.StagePicture() {
	case slide.Time, slide.Blocks, slide.Groups, slide.Drafts, slide.Tier:
		p.selectedRequest.Update(c)
		query := analysis.TableQuery{Range: c.Within(), Sort: slowestFirst[1:], Descending: true, Limit: mostRequests}
		p.slowest.Ask(c.Asker, work.Requests, query, c.Recording)
	case slide.Fleet:
		p.run.Update(c)
	case slide.Change:
		switch subject := c.Subject(); {
		case subject.Predicting(): // the trials would slow down the picture that is awaited
		case subject.Parts == nil:
			p.rangeDigest.Update(c)
		default:
			p.run.runDigest.Update(c)
			c.tryAdvice()
		}
	}
}

func (p *stageChooser) Render(c *Context) ui.Part {
	shown := c.StagePicture()
	var tabs ui.Group
	for _, picture := range offeredPictures {
		if !offersPicture(c, picture.name) {
			continue
		}
		tabs = append(tabs, ui.Button("tab", picture.label, action.ShowPicture{Name: picture.name}, ui.Pressed(picture.name == shown), ui.Title(picture.about)))
	}
	var subject ui.Part
	switch shown {
	case slide.Fleet:
		subject = p.run.render(c)
	case slide.Pool:
		subject = renderPoolChoices(c, true)
	case slide.Time, slide.Blocks, slide.Groups, slide.Drafts, slide.Tier:
		subject = p.renderRequests(c)
	case slide.Chart:
		subject = renderChartChoices(c)
	case slide.Change:
		subject = p.renderSettings(c)
	}
	if showsOneReplica(c, shown) {
		options := replicaOptions(c, func(rank int) action.Action { return action.ShowReplica{Rank: rank} })
		subject = ui.Group{ui.Select("Replica", itoa(c.Recording.Header().Rank), options...), subject}
	}
	return ui.Div("chooser offstage", ui.Div("tabs", ui.Attr("role", "group"), ui.Label("Picture"), tabs), ui.Div("toolbar", subject))
}

func offersPicture(c *Context, name string) bool {
	return either(name == slide.Fleet, c.Run() != nil, slide.Suits(name, c.Recording.Header()))
}

func renderChartChoices(c *Context) ui.Part {
	var options []ui.Option
	for _, chart := range slide.ChartsOf(c.Recording.Header()) {
		options = append(options, ui.Option{Value: chart.Name, Label: chart.Title, Action: action.ShowChart{Name: chart.Name}})
	}
	chosen := c.View.Chart
	if chart := slide.FindChart(chosen); chart != nil {
		chosen = chart.Name
	}
	return ui.Group{ui.Select("Chart", chosen, options...), renderZoom(c), ui.If(c.View.HasRange(), renderRange(c))}
}

// renderRequests offers the slowest requests, and the one that is selected.
func (p *stageChooser) renderRequests(c *Context) ui.Part {
	options := []ui.Option{{Value: "0", Label: "Choose a request, slowest first", Action: action.SelectRequest(0)}}
	offer := func(req int, label string) {
		if !slices.ContainsFunc(options, func(o ui.Option) bool { return o.Value == itoa(req) }) {
			options = append(options, ui.Option{Value: itoa(req), Label: label, Action: action.SelectRequest(req)})
		}
	}
	offerRow := func(r *analysis.Row) { offer(r.Req, r.Name+", TTFT "+r.TTFT.Format(analysis.UnitSeconds)) }
	if table := p.slowest.Value; table != nil {
		for i := range table.Rows {
			offerRow(&table.Rows[i])
		}
	}
	d, _ := p.detail(c)
	if d != nil {
		offerRow(&d.Row)
	} else if r := c.Recording.State().Request(c.View.Req); r != nil {
		offer(r.Req, paint.Name(r))
	}
	var visit ui.Part
	if d != nil && c.StagePicture() != slide.Time && d.TTFT.Known() && c.Recording.State().Request(d.Req) == nil {
		visit = ui.Button("", "Go to its first token", action.Seek{Time: d.Start + float64(d.TTFT)})
	}
	return ui.Group{ui.Select("Request", itoa(c.View.Req), options...), visit}
}

// renderSettings offers what the advice found to help and the what-ifs that are open, and takes any other settings.
func (p *stageChooser) renderSettings(c *Context) ui.Part {
	trials, first := c.trials(), "Choose from the advice"
	noFindings := p.digest.Value != nil && len(p.digest.Value.Findings) == 0
	if c.Subject().Parts != nil {
		noFindings = p.run.known(c) != nil && len(p.run.known(c).Findings) == 0
	}
	switch {
	case noFindings:
		first = "No findings, so no advice"
	case trials.Err != nil:
		first = "The advice's trials failed"
	case !trials.Ended:
		first = "The advice is on the way"
	case trials.Advice.Combined == nil:
		first = "No change was found that helps enough"
	}
	options := []ui.Option{{Label: first, Action: action.TrySettings{}}}
	offer := func(try, label string) {
		if !slices.ContainsFunc(options, func(o ui.Option) bool { return o.Value == try }) {
			options = append(options, ui.Option{Value: try, Label: label, Action: action.TrySettings{Try: try}})
		}
	}
	if advice := trials.Advice; advice != nil {
		if all := advice.Combined; all != nil {
			offer(slide.Try(all.Settings), all.Changes())
		}
		for _, f := range advice.Findings {
			if f.Status == experiment.AdviceHelps {
				offer(slide.Try(f.Prediction.Settings), f.Prediction.Changes())
			}
		}
	}
	for _, r := range c.Recordings {
		if r.Base == c.Subject() {
			offer(slide.Try(r.Changes), r.Name)
		}
	}
	offer(c.View.Try, c.View.Try)
	return ui.Group{
		ui.Select("Settings to try", c.View.Try, options...),
		ui.Tag("form", "toolbar", ui.Does(action.TryTypedSettings{}),
			ui.Field("try", c.TypedSettings, action.TypeSettings{}, ui.Label("Other settings"), ui.Attr("placeholder", "or type max_num_seqs=64")),
			ui.Tag("button", "", ui.Text("Simulate"))),
		ui.If(c.Subject().PredictionOf(c.View.Try).Err != nil, ui.Button("", "Try again", action.Retry{})),
	}
}
