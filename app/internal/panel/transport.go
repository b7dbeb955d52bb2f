package panel

import (
	"slices"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
)

func renderPlayButton(c *Context) ui.Node {
	if c.View.Playing {
		return ui.IconButton(ui.Pause, "Pause", action.TogglePlaying{})
	}
	return ui.IconButton(ui.Play, "Play", action.TogglePlaying{})
}

// renderTransport is the controls of playing, and the clock.
func renderTransport(c *Context) ui.Node {
	r, v := c.Recording, &c.View
	var speeds []ui.Option
	for _, speed := range slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(action.Speeds), v.Speed)))) {
		speeds = append(speeds, ui.Option{Value: ftoa(speed), Label: ftoa(speed) + "×", Action: action.SetSpeed{Speed: speed}})
	}
	step := when(r.Index().Steps > 0, either(r.Player.Nth() == 0, "before the first step", "after a gap"))
	if last := r.State().Last; last != nil {
		step = "step " + words.Count(last.Step) + " of " + words.Count(r.Index().LastStep)
	}
	clock := words.Clock(r.Player.Time, either(v.Playing, 1, 3))
	if epoch := r.Header().Epoch; !epoch.IsZero() && !v.Playing {
		clock += epoch.Add(time.Duration(r.Player.Time * float64(time.Second))).UTC().Format(" · 15:04:05 UTC")
	}
	return ui.Div("transport",
		ui.IconButton(ui.Restart, "Restart", action.Restart{}),
		ui.IconButton(ui.Back, "One step back", action.Step{By: -1}),
		renderPlayButton(c),
		ui.IconButton(ui.Forward, "One step on", action.Step{By: 1}),
		ui.Select("Speed", ftoa(v.Speed), speeds...),
		ui.If(!c.Comparing(), ui.Button("toggle", "Skip idle", action.ToggleSkipIdle{}, ui.Pressed(v.SkipIdle))),
		ui.If(r.Live, renderLiveButton(c)),
		ui.Span("number", step, ui.ID("step")),
		ui.Span("number muted", clock, ui.ID("time")),
		ui.If(v.HasRange(), ui.Button("toggle", words.Clock(v.From, 1)+" to "+words.Clock(v.To, 1), action.SelectRange{},
			ui.Pressed(true), ui.Title("Clear the time range"), ui.Close)),
	)
}
