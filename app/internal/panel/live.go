package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
)

// renderLiveButton is lit while the page follows the newest events of a live recording.
func renderLiveButton(c *Context) ui.Node {
	return ui.Button("toggle", either(c.Following, "Live", "Back to live"), action.FollowLive{}, ui.Pressed(c.Following))
}
