package pane

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/recorder/analysis"
)

const onTheWay = "The analysis is on the way."

// Cast returns what the picture needs from the analysis, as far as that has come, or else what it lacks. It asks nothing.
func (st *Stage) Cast(c *Context) paint.Cast {
	cast := paint.Cast{Usual: c.StagePicture(), Detail: st.Actors.Of, Pool: &st.pool.Picture, Times: c.Times()}
	if lanes := st.lanes.Value; lanes != nil && isSmall(c.Recording) {
		cast.Bars = lanes.Bars
	}
	if origins := st.origins.Value; origins != nil && st.origins.IsAbout(c.Recording) {
		cast.Origins = *origins
	}
	switch picture := c.StagePicture(); {
	case picture == slide.Fleet:
		st.fleet.cast(c, &cast)
	case picture == slide.Time:
		st.castRequest(c, &cast)
	case picture == slide.Chart:
		st.castSeries(c, &cast)
	case picture == slide.Change:
		castChange(c, &cast)
	case !hasPool(c):
		cast.Notice = "The pool was not seen: this recording has only what a client can see. Choose the picture Chart or Time, " +
			"or record the engine with kvreel record."
	case picture == slide.Pool:
		cast.Incomplete = (c.View.Colour == "age" || c.View.Colour == "reuse") && st.pool.use.Exact() == nil
	default:
		cast.Incomplete = (isSmall(c.Recording) && st.lanes.Value == nil) || !st.Actors.answered()
		st.castFeatures(c, &cast)
	}
	return cast
}

func (st *Stage) castRequest(c *Context, cast *paint.Cast) {
	var detail *analysis.Detail
	answer := st.request.Exact()
	answered := answer != nil && st.request.Args == c.View.Req
	if c.Recording.Run.OfReplicas() {
		var inRun *analysis.RunDetail
		if inRun, answered = st.inRun.Detail(c); inRun != nil {
			detail = &inRun.Detail
		}
	} else if answered {
		detail = *answer
	}
	switch {
	case c.View.Req == 0:
		cast.Notice = "No request is selected. Choose one from the list of requests, or click its tile in the picture Pool."
	case !answered || (detail == nil && !c.Recording.Done) || (st.request.Partial && (detail == nil || !detail.End.Known())):
		cast.Notice, cast.Incomplete = onTheWay, true
	case detail == nil:
		cast.Notice = "The recording has no request " + strconv.Itoa(c.View.Req) + ". Choose another from the list of requests."
	default:
		cast.Request, cast.Incomplete = detail, c.Recording.StillReading() != nil
	}
}

func (st *Stage) castSeries(c *Context, cast *paint.Cast) {
	chart, series := slide.FindChart(c.View.Chart), st.series.Value
	cast.Incomplete = chart != nil && (series == nil || st.series.Args != c.InSight() || c.Recording.BeingRead() || st.series.Partial)
	switch {
	case chart == nil:
		var names []string
		for _, other := range slide.ChartsOf(c.Recording.Header()) {
			names = append(names, other.Name)
		}
		cast.Notice = "There is no chart “" + c.View.Chart + "”. Choose one of " + strings.Join(names, ", ") + "."
	case series == nil || (st.series.Partial && len(chart.Lines(series)) == 0):
		cast.Notice = onTheWay
	case len(chart.Lines(series)) == 0 && !c.Zoomed():
		cast.Notice = "This recording has nothing for the chart “" + chart.Title + "”. Choose another chart."
	default:
		cast.Series = series
	}
}

func castChange(c *Context, cast *paint.Cast) {
	r, try := c.ChangeSubject(), c.View.Try
	named := strings.ReplaceAll(try, ",", ", ")
	switch p := r.PredictionOf(try); {
	case len(slide.Settings(try)) == 0:
		cast.Notice = "No settings are chosen. Choose some from the advice, or type your own, such as max_num_seqs=64."
	case r.Live && !r.Done:
		cast.Notice = "A change is simulated once the recording has ended."
	case p.Err != nil:
		cast.Notice = named + " cannot be simulated: " + strings.TrimSuffix(p.Err.Error(), ".") + "."
	case !p.Ended:
		cast.Notice, cast.Incomplete = "Simulating "+named+"…", true
		if p.Stage != "" && p.Total > 0 {
			cast.Notice, cast.Progress = "Simulating "+named+": "+p.Stage+"…", float64(p.Done)/float64(p.Total)
		}
	default:
		cast.Change = slide.NewOutcome(p.Settings, p.Figures, c.View.Spot)
		cast.Change.Before, cast.Change.Doubts = "before", strings.Join(p.Caveats, " ")
		if b := p.Baseline; b != nil {
			cast.Change.Before = "before, also simulated"
			if !b.Close {
				cast.Change.Doubts = strings.TrimSpace(b.Fidelity + " " + cast.Change.Doubts)
			}
		}
	}
}

// predict simulates the settings on screen, and then those of the talk's cues, so that the audience does not wait.
func (st *Stage) predict(c *Context) {
	r, subject := c.Recording, c.ChangeSubject()
	if c.StagePicture() == slide.Change {
		c.Library.Predict(subject, c.View.Try)
	}
	var first *analysis.Cue // cues are never changed in place
	if len(r.Cues) > 0 {
		first = &r.Cues[0]
	}
	if first != st.triesOf {
		st.triesOf, st.tries = first, nil
		for _, cue := range r.Cues {
			if values, _ := url.ParseQuery(cue.View); values.Get("picture") == slide.Change {
				st.tries = append(st.tries, values.Get("try"))
			}
		}
	}
	for _, try := range st.tries {
		c.Library.Predict(subject, try)
	}
}
