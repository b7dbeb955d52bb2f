package panel

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/internal/fleet"
)

// renderLiveButton is lit only while the page plays the newest events of an engine that is there.
func renderLiveButton(c *Context) ui.Part {
	state := c.LiveState()
	class, text, about := "toggle", "Live", "Playing the newest events"
	switch state {
	case model.Behind:
		text, about = "Back to live", "Play the newest events"
	case model.EngineLost:
		class, text, about = "toggle warning", "Engine lost", "The recorder is waiting for the engine to come back"
		if c.ShowsFleet() {
			text, about = "Engines lost", "The recorder is waiting for the engines to come back"
		}
	case model.NotLive, model.UpToDate:
	}
	return ui.Group{
		ui.If(state != model.NotLive, ui.Button(class, text, action.FollowLive{}, ui.ID("live"), ui.Title(about), ui.Pressed(state == model.UpToDate))),
		renderLostEngines(c, state),
	}
}

// renderLostEngines names those that a fleet goes on without.
func renderLostEngines(c *Context, state model.LiveState) ui.Part {
	var names []string
	for _, r := range c.LostEngines() {
		names = append(names, fleet.Name(r.Header()))
	}
	all := strings.Join(names, ", ")
	return ui.If(len(names) > 0 && state != model.EngineLost, ui.Span("warning clip", either(len(names) == 1, all, words.Plural(len(names), "replica"))+" lost",
		ui.ID("lost"), ui.Attr("role", "status"), ui.Title("The recorder is waiting for "+all+" to come back")))
}
