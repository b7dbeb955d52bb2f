package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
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
	case model.NotLive, model.UpToDate:
	}
	return ui.If(state != model.NotLive, ui.Button(class, text, action.FollowLive{}, ui.ID("live"), ui.Title(about), ui.Pressed(state == model.UpToDate)))
}
