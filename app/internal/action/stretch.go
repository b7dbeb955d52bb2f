package action

import (
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/stretch"
)

// This file has the actions that move the stretch of time which the timeline, the lanes and the charts show.

// ZoomTime magnifies by a factor, about the playhead if that is in sight.
type ZoomTime struct{ Factor float64 }

// Do implements Action.
func (a ZoomTime) Do(m *model.Model) { stretch.ZoomAtPlayhead(&m.View, m.Whole(), a.Factor) }

// ZoomTimeAt magnifies by a factor, and leaves a time where it is on the screen.
type ZoomTimeAt struct{ Factor, Time float64 }

// Do implements Action.
func (a ZoomTimeAt) Do(m *model.Model) { stretch.Zoom(&m.View, m.Whole(), a.Factor, a.Time) }

// PanTime moves to later times by a share of what is in sight, or to earlier ones if that is negative.
type PanTime struct{ Share float64 }

// Do implements Action.
func (a PanTime) Do(m *model.Model) { stretch.Pan(&m.View, m.Whole(), a.Share) }

// ShowTime shows a stretch of the view's clock.
type ShowTime stretch.Stretch

// Do implements Action.
func (a ShowTime) Do(m *model.Model) { stretch.Show(&m.View, m.Whole(), stretch.Stretch(a)) }

// ShowAllTime shows the whole recording.
type ShowAllTime struct{}

// Do implements Action.
func (ShowAllTime) Do(m *model.Model) { stretch.Show(&m.View, m.Whole(), m.Whole()) }
