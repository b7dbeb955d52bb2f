package panel

import (
	"slices"
	"strings"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
)

// allTime is two arrows that point at either end.
const allTime ui.Icon = "M2 6h2v12H2zM20 6h2v12h-2zM5 12l4-4v3h6V8l4 4-4 4v-3H9v3z"

func renderPlayButton(c *Context) ui.Node {
	if c.View.Playing {
		return ui.IconButton(ui.Pause, "Pause", action.TogglePlaying{})
	}
	return ui.IconButton(ui.Play, "Play", action.TogglePlaying{})
}

func renderStepping(c *Context) ui.Part {
	step := either(c.OnRunClock(), "A tenth of a second", "One step")
	return ui.Group{
		ui.IconButton(ui.Back, step+" back", action.Step{By: -1}),
		renderPlayButton(c),
		ui.IconButton(ui.Forward, step+" on", action.Step{By: 1}),
	}
}

// renderTransport is the line over a timeline: playing, the clock, the selected range and zooming.
func renderTransport(c *Context) ui.Node {
	return ui.Div("transport",
		c.Steady("playing", func() ui.Node { return renderPlaying(c) }),
		renderMoment(c),
		c.Steady("ranging", func() ui.Node { return ui.Div("ranging", renderRange(c), renderZoom(c)) }),
	)
}

func renderSpeed(c *Context) ui.Node {
	v := &c.View
	var speeds []ui.Option
	for _, speed := range slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(action.Speeds), v.Speed)))) {
		speeds = append(speeds, ui.Option{Value: ftoa(speed), Label: ftoa(speed) + "×", Action: action.SetSpeed{Speed: speed}})
	}
	return ui.Select("Speed", ftoa(v.Speed), speeds...)
}

func renderPlaying(c *Context) ui.Node {
	v := &c.View
	return ui.Div("playing",
		ui.IconButton(ui.Restart, "Restart", action.Restart{}),
		renderStepping(c),
		renderSpeed(c),
		ui.If(!c.Comparing() && !c.ShowsFleet(), ui.Button("toggle", "Skip idle", action.ToggleSkipIdle{}, ui.Pressed(v.SkipIdle))),
		ui.If(c.Recording.Live, ui.Div("live-place", renderLiveButton(c))),
	)
}

// renderMoment is the step and the clock. Each has the room of its widest text, so that nothing beside it moves.
func renderMoment(c *Context) ui.Node {
	r, index := c.Recording, c.Recording.Index()
	stepText := func(step int) string { return "step " + words.Count(step) + " of " + words.Count(index.LastStep) }
	const beforeFirst = "before the first step"
	step := when(index.Steps > 0, either(r.Player.Nth() == 0, beforeFirst, "after a gap"))
	if last := r.State().Last; last != nil {
		step = stepText(last.Step)
	}
	now, playing, epoch := r.Player.Time, c.View.Playing, r.Header().Epoch
	start, end, hasSteps := index.Start, index.End, index.Steps > 0
	if c.OnRunClock() {
		start, end = c.Extent()
		now, step, hasSteps = c.Whole().Clamp(c.View.Time), "", false
	}
	utc := epoch.Add(time.Duration(now * float64(time.Second))).UTC().Format("15:04:05 UTC")
	widest := func(texts ...string) ui.Part { return ui.Attr("data-widest", strings.Join(texts, "\n")) }
	return ui.Div("moment number",
		ui.Span("", step, ui.ID("step"), ui.If(hasSteps, widest(stepText(index.LastStep), beforeFirst))),
		ui.Span(when(!c.OnRunClock(), "muted"), words.Clock(now, either(playing, 1, 3)), ui.ID("time"), widest(words.Clock(start, 3), words.Clock(end, 3))),
		ui.If(!epoch.IsZero(), ui.Span("muted", when(!playing, utc), ui.ID("utc"), widest("00:00:00 UTC"))),
	)
}

// renderRange is the selected range, or else how to select one. The style sheet picks the word for zooming.
func renderRange(c *Context) ui.Node {
	const margin = 0.05 // of the range, on either side, so that its edges can be grabbed
	v := &c.View
	if !v.HasRange() {
		return ui.Span("hint muted", "", ui.Span("obvious", "Drag to seek · "), ui.Text("drag the ruler to select · "),
			ui.Span("by-wheel", "scroll"), ui.Span("by-ctrl", "Ctrl-scroll"), ui.Span("by-touch", "pinch"), ui.Text(" to zoom"))
	}
	around := margin * (v.To - v.From)
	return ui.Div("range", ui.ID("range"),
		ui.Button("number", words.Stretch(v.From, v.To), action.ShowTime{From: v.From - around, To: v.To + around}, ui.Title("Zoom to the selected range")),
		ui.IconButton(ui.Close, "Clear the time range", action.SelectRange{}),
	)
}

func renderZoom(c *Context) ui.Node {
	// They are not disabled at their limits, since a disabled button loses the keyboard's focus.
	whole := ui.Attr("aria-disabled", either(c.Zoomed(), "false", "true"))
	return ui.Div("time-zoom",
		ui.IconButton(ui.Minus, "Show more time", action.ZoomTime{Factor: 0.5}, whole),
		ui.IconButton(ui.Plus, "Show less time", action.ZoomTime{Factor: 2}),
		ui.IconButton(allTime, "Show the whole recording", action.ShowAllTime{}, whole),
	)
}
