package pane

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// stageFleet asks for the picture "fleet", and takes the pointer there. A click does nothing, lest it upset a talk.
type stageFleet struct {
	inert
	cards   Fleet
	digest  library.Query[analysis.Range, *work.RunDigest]
	authors library.Query[struct{}, []map[int64]string]
	posed   paint.Fleet // draws the cards in saved pictures, whose size must not disturb the hit test
}

func (f *stageFleet) Update(c *Context) {
	f.cards.Update(c)
	f.digest.Ask(c.Asker, RunDigestMethod(c.Recording.Run), c.OwnRange(), c.Recording.Run.Files...)
	if run := c.Recording.Run; hasSmallPools(run) {
		f.authors.Ask(c.Asker, work.Authors, struct{}{}, run.Files...)
	}
}

// hasSmallPools reports whether a run has so few blocks that each can be shown.
func hasSmallPools(run *library.Run) bool {
	const mostEngines = 6
	return len(run.Engines) <= mostEngines && !slices.ContainsFunc(run.Files, func(r *library.Recording) bool { return !isSmall(r) })
}

func (f *stageFleet) cast(c *Context, cast *paint.Cast) {
	run := c.Recording.Run
	fleet := &paint.FleetCast{FleetFrame: f.cards.Frame(c), Picture: &f.cards.Picture, Scope: "of the run"}
	for _, engine := range run.Engines {
		fleet.Ranks = append(fleet.Ranks, engine.Rank)
	}
	if hasSmallPools(run) {
		fleet.Authors = make([]map[int64]string, len(run.Engines))
		cast.Incomplete = f.authors.Value == nil || !f.authors.IsAbout(run.Files...)
		if !cast.Incomplete {
			for i := range fleet.Authors {
				fleet.Authors[i] = (*f.authors.Value)[run.Index(run.FileAt(i, fleet.Time))]
			}
		}
	}
	if f.digest.Value != nil && f.digest.IsAbout(run.Files...) {
		fleet.Summary = &(*f.digest.Value).Summary
	}
	if inRange := f.digest.Args != (analysis.Range{}); f.digest.Partial || (!inRange && !run.Done()) {
		fleet.Scope = "so far"
	} else if inRange {
		fleet.Scope = "of the range"
	}
	d, answered := f.cards.Selection.Detail(c)
	fleet.Request = d
	_, selected := c.Selected()
	cast.Fleet = fleet
	cast.Incomplete = cast.Incomplete || fleet.Summary == nil || f.digest.Args != c.OwnRange() || (selected != 0 && !answered) || c.Recording.StillReading() != nil
}

// Hover implements Pane.
func (f *stageFleet) Hover(c *Context, at paint.Point) Tip {
	tip := Tip{Pointer: "default"}
	if i := f.cards.engineAt(c, at); i >= 0 {
		tip.Text = strings.Join(f.cards.describe(f.cards.Frame(c), i), "\n")
	}
	return tip
}

// DescribeReplicas returns the cards of the picture "fleet" in words.
func (st *Stage) DescribeReplicas(frame *paint.FleetFrame) (text string) {
	for i := range frame.Replicas {
		text += strings.Join(st.fleet.cards.describe(frame, i), ". ") + ". "
	}
	return text
}
