package analysis

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// The samples are far shorter than a step, so the one just after an event must show the state that the event left.
func TestAFineOverviewShowsEachStepAndEachLull(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file, _ := drawRecording(t)
		if rapid.Bool().Draw(t, "imported") {
			reader := file.open(t)
			file = record(t, reader.Header, store.Options{Snapshots: true}, reader.Each)
		}
		a, reader := file.analyze(t), file.open(t)
		s, err := state.New(reader.Header)
		must(t, err)
		var want *store.Sample
		must(t, reader.Each(func(e *event.Event) error {
			if e.IsAnnotation() {
				return nil
			}
			if want != nil && e.Time > s.Time+1e-5 {
				got := a.Overview(Range{s.Time + 2e-6, s.Time + 8e-6}, 2).Samples[1]
				if len(s.Running) == 0 {
					got[store.PeakWaiting] = want[store.PeakWaiting] // an arrival is not yet counted
				}
				if got != *want {
					t.Fatalf("at %g: got %v, want %v", s.Time, got, *want)
				}
			}
			err := s.Apply(e)
			want = nil
			_, scheduled := e.Payload.(*event.Schedule)
			_, snapshot := e.Payload.(*event.Patch)
			if scheduled || snapshot || len(s.Running) == 0 {
				want = &store.Sample{int32(s.Pool.Used), int32(s.Pool.Shared), int32(s.Pool.Cached), int32(len(s.Running)), int32(len(s.Waiting))}
			}
			return err
		}))
		preemptions := 0
		for _, sample := range a.Overview(Range{}, 7).Samples {
			preemptions += int(sample[store.Preemptions])
		}
		if _, end := a.Extent(); end > a.history.First && preemptions != s.Totals.Preemptions {
			t.Fatalf("it has %d of %d preemptions", preemptions, s.Totals.Preemptions)
		}
	})
}

func TestCrowdedLanesAreSummarisedWithoutLosingTime(t *testing.T) {
	a := simulate(t, "gen:chat,sessions=150,turns=3,output=20,rate=10", map[string]string{"num_blocks": "2000"})
	from, to := a.Extent()
	q := LaneQuery{Range: Range{from + 1, to - 1}, Width: 900, Rows: 2, Summarise: true}
	lanes := a.Lanes(q)
	if lanes.Phases == nil || len(lanes.Bars) > 0 {
		t.Fatalf("%d requests in %g s came as %d bars", lanes.Requests, to-from, len(lanes.Bars))
	}
	bars, seconds := a.Lanes(LaneQuery{Range: q.Range}).Bars, map[string]float64{}
	for _, bar := range bars {
		start := bar.Start
		for _, s := range bar.Segments {
			seconds[s.Phase.String()] += max(min(s.End, q.To)-max(start, q.From), 0)
			start = s.End
		}
	}
	for _, line := range lanes.Phases.Lines {
		for _, mean := range line.Values {
			seconds[line.Key] -= float64(mean) * lanes.Phases.Width
		}
	}
	for phase, left := range seconds {
		if !near(left, 0.0) {
			t.Errorf("the summary is %g s short of %s", left, phase)
		}
	}
	if lanes.Requests != len(bars) {
		t.Errorf("it counts %d of %d requests", lanes.Requests, len(bars))
	}
	q.To = q.From + 2
	if near := a.Lanes(q); near.Phases != nil || len(near.Bars) == 0 {
		t.Errorf("two seconds, with %d requests, have no bars", near.Requests)
	}
}
