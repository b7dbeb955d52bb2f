package collect

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

func percent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestOnlyTheFirstCollectionIsPostponed(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	t.Setenv("GOGC", "100")
	if Postpone(); percent() != 100 {
		t.Errorf("GOGC was overridden by %d", percent())
	}
	t.Setenv("GOGC", "")
	Postpone()
	Postpone()
	if percent() != firstPercent {
		t.Errorf("the percentage is %d before a collection", percent())
	}
	runtime.GC()
	for deadline := time.Now().Add(time.Minute); percent() != 100; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the percentage stays at %d after a collection", percent())
		}
	}
}

func TestAPercentageOutlastsAPostponement(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	t.Setenv("GOGC", "100")
	if At(50); percent() != 100 {
		t.Errorf("GOGC was overridden by %d", percent())
	}
	t.Setenv("GOGC", "")
	Postpone()
	undo := At(50)
	resume() // as the first collection does, some time after it ends
	if percent() != 50 {
		t.Errorf("the percentage is %d after the first collection", percent())
	}
	if undo(); percent() != 100 {
		t.Errorf("the percentage is left at %d", percent())
	}
}
