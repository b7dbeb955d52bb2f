package clip

import (
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
)

func TestAPlanHoldsSkipsAndCuts(t *testing.T) {
	// At twice the speed: 10 to 14, 20 to 22, a hold, back to 12, a hold, and then 12 to 14 and 20 to 30.
	stops := []Stop{{Cue: 0, Time: 5, Seconds: 9}, {Cue: 1, Time: 22, Seconds: 3}, {Cue: 2, Time: 12, Seconds: 1}}
	p := New(10, 30, 2, []analysis.Range{{From: 0, To: 8}, {From: 14, To: 20}}, stops)
	if p.Seconds() != 13 || p.Held != 4 || p.Skipped != 12 {
		t.Errorf("it lasts %g s, holds for %g and skips %g", p.Seconds(), p.Held, p.Skipped)
	}
	for seconds, want := range map[float64]Moment{
		0: {Time: 10, Cue: -1}, 1.5: {Time: 13, Cue: -1}, 2.5: {Time: 21, Cue: -1}, 4: {22, 1, true, 1}, 6.5: {12, 2, true, 0.5},
		7.5: {Time: 13, Cue: 2}, 12.5: {Time: 29, Cue: 2},
	} {
		if got := p.At(int(seconds * Rate)); got != want {
			t.Errorf("at %g s it shows %+v, not %+v", seconds, got, want)
		}
	}
}

func TestAPlanHasAFrameAndALimit(t *testing.T) {
	if p := New(3, 3, 1, nil, nil); p.Frames() != 1 || p.At(0).Time != 3 {
		t.Errorf("an instant has %d frames, and shows %+v", p.Frames(), p.At(0))
	}
	if p := New(0, 1000, 1, nil, nil); p.Seconds() != Longest || p.Whole != 1000 {
		t.Errorf("a long clip lasts %g s of %g", p.Seconds(), p.Whole)
	}
}
