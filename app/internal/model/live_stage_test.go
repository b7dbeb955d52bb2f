package model_test

import (
	"testing"

	"github.com/kvreel/kvreel/app/internal/action"
)

func TestWithACueTheStageStillLeadsBackToLive(t *testing.T) {
	watchLive(t, func(r *recorder) {
		r.Do(action.ToggleStage{})
		r.SaveCue(-1, "A cue", "", 15)
		r.run(3)
		r.button("Back to live", false)
		r.Click(".stage-controls button", "^Back to live$")
		r.run(3)
		r.button("Live", true)
	})
}
