package fold

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// takeReading records the pool and the queues after an event, unless the steps around it already do.
func (f *Folder) takeReading(e *event.Event) {
	s, step := f.State, f.Steps.Last()
	waiting := int32(len(s.Waiting))
	switch e.Payload.(type) {
	case *event.Keyframe, *event.Patch:
	default:
		if len(s.Running) > 0 || step == nil {
			return
		}
		waiting = min(waiting, step.Waiting) // an arrival counts once a step has passed it over
	}
	level := history.Level{
		Used: int32(s.Pool.Used + s.Pool.Shared), Shared: int32(s.Pool.Shared), Cached: int32(s.Pool.Cached),
		Running: int32(len(s.Running)), Waiting: waiting,
	}
	if last := f.Readings.Last(); last == nil || last.Level != level || (last.Steps < f.Steps.Len && step.Running > 0) {
		f.Readings.Add(history.Reading{Time: f.Now, Steps: f.Steps.Len, Level: level})
	}
}
