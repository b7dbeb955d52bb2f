package tap

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAClockThatDriftsIsFollowed(t *testing.T) {
	const day, link = 86400, 0.002
	for name, c := range map[string]struct {
		gain, behind float64 // of the engine's clock; the recorder's backlog for the first ten minutes
		worst, last  float64 // the errors allowed
	}{
		"one host":             {0, 0, 0, 0},
		"a fast clock":         {100e-6, 0, 0.03, 0.03},
		"a slow clock":         {-100e-6, 0, 0.03, 0.03},
		"a recorder that lags": {0, 5, 0.13, driftSlack + link},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		d, clock, worst, off, previous := newDrift(0, link), 0.0, 0.0, 0.0, 0.0
		for now := 1.0; now < 2*day; now++ {
			delay := link / 2
			if random.IntN(4) > 0 { // it waited for the plugin's next send
				delay += 0.25 * random.Float64()
			}
			if now < 600 {
				delay += c.behind
			}
			engine := now * (1 + c.gain)
			clock += d.correction(engine+clock, now+delay)
			if second := engine + clock - previous; math.Abs(second-1) > 0.0004 {
				t.Fatalf("%s: the second at %v s took %v s", name, now, second)
			}
			previous = engine + clock
			off = math.Abs(previous - now)
			worst = max(worst, off)
		}
		if worst > c.worst || off > c.last {
			t.Errorf("%s: off by up to %v s, and by %v s in the end", name, worst, off)
		}
	}
}
