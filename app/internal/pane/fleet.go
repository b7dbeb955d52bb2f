package pane

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Fleet is a card for each engine of Recording's run. A click on one, or the arrows and Enter, open its workbench.
type Fleet struct {
	Base
	Picture   paint.Fleet
	Selection Selection

	cards   library.Query[analysis.Range, []work.Card]
	ttfts   library.Query[analysis.Range, work.TTFTLines]
	focused int // 1 + the engine that the keyboard is on, or 0
}

// Update implements Pane.
func (f *Fleet) Update(c *Context) {
	if run := c.Recording.Run; run != nil {
		if !run.BeingRead() { // a card has no room to say that its figures are partial
			f.cards.Ask(c.Asker, work.RunCards, c.OwnRange(), run.Files...)
		}
		f.ttfts.Ask(c.Asker, work.RunTTFTs, c.InSight(), run.Files...)
		f.Selection.Update(c)
	}
}

// RunDigestMethod returns the method that sums up a run: with its findings only once all has been read.
func RunDigestMethod(run *library.Run) work.Method[analysis.Range, *work.RunDigest] {
	if run.BeingRead() {
		return work.RunFigures
	}
	return work.RunSummary
}

// OwnRange returns the selected range on Recording's clock, or the zero range, which stands for all.
func (c *Context) OwnRange() analysis.Range {
	if !c.View.HasRange() {
		return analysis.Range{}
	}
	return c.Times().Selected
}

// Frame returns what to paint of the run at the playhead. Recording must have a Run.
func (f *Fleet) Frame(c *Context) *paint.FleetFrame {
	run, now := c.Recording.Run, c.Whole().Clamp(c.View.Time)+c.Ahead()
	frame := &paint.FleetFrame{Palette: c.Palette, Prefix: f.Selection.Prefix(c), Time: now, Replicas: make([]paint.Replica, len(run.Engines))}
	selected, _ := c.Selected()
	detail, _ := f.Selection.Detail(c)
	side := *c
	for i, engine := range run.Engines {
		side.Recording = run.FileAt(i, now)
		r := &frame.Replicas[i]
		*r = paint.Replica{Name: engine.Name, Frame: side.Frame(), Absence: absence(&side, now), HitRate: analysis.Unknown(), Focused: f.focused == i+1}
		if selected != nil && selected.Run == run {
			r.Sent = slices.Contains(engine.Files, run.Index(selected))
			r.Apart = side.Recording != selected && fleet.WhyApart(selected.Header(), side.Recording.Header()) != nil
		}
		if detail != nil && detail.Elsewhere.Holder != nil {
			r.Holder = slices.Contains(engine.Files, detail.Elsewhere.Holder.File)
		}
		if cards := f.cards.Value; cards != nil && f.cards.IsAbout(run.Files...) {
			r.HitRate, r.Hot = (*cards)[i].HitRate, (*cards)[i].Hot
		}
		if lines := f.ttfts.Value; lines != nil && f.ttfts.IsAbout(run.Files...) {
			frame.TTFTs, r.TTFT = lines.Range, lines.Seconds[i]
		}
	}
	return frame
}

// absence says why the state of Recording's engine is not known at a time of its own clock, or returns "".
func absence(c *Context, now float64) string {
	const slack = 1.0 // seconds by which the files of a run may begin and end apart
	r := c.Recording
	index, simulated := r.Index(), r.Header().Source == event.Simulated
	switch {
	case r.Header().Settings.NumBlocks == 0:
		return "pool not seen"
	case now > index.End && r.Growing() && !r.Live:
		return "still being read"
	case r.State().InGap && !lastSeenAt(r, now):
		return describeGap(r, now)
	case simulated: // its engines are there throughout, but each file ends with that engine's last event
		return ""
	case now < index.Start && index.Start > c.Whole().From+c.Ahead()+slack:
		if r.Progress.HasPast {
			return "before its file begins"
		}
		return "not joined yet"
	case c.EngineIsLost(r) && now > index.End:
		return "lost"
	case now > index.End+slack && !r.Growing():
		return "recording ended"
	}
	return ""
}

// lastSeenAt reports whether a save loses sight of its engine at that very time. The save of a death opens there, and
// the state is then still the engine's last.
func lastSeenAt(r *library.Recording, now float64) bool {
	return r.Header().Saved != nil && slices.ContainsFunc(r.Progress.Gaps, func(gap work.Gap) bool { return gap.Time == event.Round(now) })
}

func describeGap(r *library.Recording, now float64) string {
	for _, gap := range slices.Backward(r.Progress.Gaps) {
		if gap.Time <= now {
			return "unseen since " + words.Clock(gap.Time, 0) + strings.TrimSuffix(": "+gap.Reason, ": ")
		}
	}
	return "unseen"
}

// Paint implements Pane.
func (f *Fleet) Paint(c *Context, s Canvas) {
	s.Clear()
	if c.Recording.Run != nil {
		f.Picture.Draw(s, f.Area, f.Frame(c))
	}
}

// engineAt returns the engine whose card is at a point, or -1. The run may have changed since the latest picture.
func (f *Fleet) engineAt(c *Context, at paint.Point) int {
	if i, run := f.Picture.At(at), c.Recording.Run; run != nil && i < len(run.Engines) {
		return i
	}
	return -1
}

// Hover implements Pane.
func (f *Fleet) Hover(c *Context, at paint.Point) Tip {
	i := f.engineAt(c, at)
	if i < 0 {
		return Tip{Pointer: "default"}
	}
	return Tip{Text: strings.Join(append(f.describe(f.Frame(c), i), "Click to open its workbench"), "\n")}
}

// Describe returns the picture in words: of the engine that the keyboard is on, or else of how to get there.
func (f *Fleet) Describe(c *Context) string {
	run := c.Recording.Run
	if f.focused == 0 || f.focused > len(run.Engines) {
		return "The pools and queues of " + words.Plural(len(run.Engines), "replica") + ". The arrow keys pick one, and Enter opens it."
	}
	return strings.Join(f.describe(f.Frame(c), f.focused-1), ". ")
}

func (f *Fleet) describe(frame *paint.FleetFrame, engine int) []string {
	r := &frame.Replicas[engine]
	lines := []string{r.Name, "Hit rate " + r.HitRate.Format(analysis.UnitShare)}
	if r.Absence != "" {
		return append(lines, "Now: "+r.Absence)
	}
	st := r.Frame.State
	share := func(blocks int) string { return words.Percent(float64(blocks), float64(st.Pool.Capacity())) }
	lines = append(lines, words.Count(len(st.Running))+" running, "+words.Count(len(st.Waiting))+" waiting",
		"Blocks: "+share(st.Pool.Used)+" in use, "+share(st.Pool.Shared)+" shared, "+share(st.Pool.Cached)+" cached")
	switch prefix := frame.Prefix; {
	case prefix == nil:
	case r.Apart:
		lines = append(lines, "Whether it has "+prefix.Name+"’s prefix is unknown")
	default:
		lines = append(lines, "It has "+words.Plural(len(prefix.Blocks(&st.Pool, nil)), "block")+" of "+prefix.Name+"’s prefix")
	}
	return lines
}

// Click implements Pane.
func (f *Fleet) Click(c *Context, g *Gesture) {
	if i := f.engineAt(c, g.Start); i >= 0 {
		f.focused = 0
		openEngine(c, i)
	}
}

func openEngine(c *Context, engine int) {
	c.Do(action.OpenReplica{Ref: c.Recording.Run.FileAt(engine, c.View.Time+c.Ahead()).Ref})
}

// Key implements Pane.
func (f *Fleet) Key(c *Context, name string, focused bool) bool {
	run := c.Recording.Run
	if !focused || run == nil {
		return false
	}
	f.focused = min(f.focused, len(run.Engines))
	switch by, isArrow := arrows[name]; {
	case isArrow && f.focused == 0:
		f.focused = 1
	case isArrow:
		f.focused = 1 + f.Picture.Neighbour(f.focused-1, by[0], by[1])
	case name == "Enter" && f.focused > 0:
		openEngine(c, f.focused-1)
	case name == "Tab" || name == "Escape":
		f.focused = 0
		c.Do(action.Redraw{})
		return false
	default:
		return false
	}
	c.Do(action.Redraw{})
	return true
}
