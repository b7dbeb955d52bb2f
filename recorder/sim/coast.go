package sim

import (
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/sched"
)

// coast makes the moves of the steps in which nothing happens but that every running request gets a token, if there are
// no events to emit. Most steps are such. No request may be submitted afterwards with an Arrival before until.
//
// It can leave the engine ahead of the others in its fleet. They cannot tell, since no request starts or ends meanwhile.
func (e *Engine) coast(until float64) {
	async, host := e.config.AsyncScheduling, e.config.Cost.Host/2
	if e.phase != takingIn || e.config.Stepped || async != (len(e.inFlight) == 1) {
		return
	}
	if len(e.arrivals) > 0 {
		until = min(until, e.arrivals[0].Arrival)
	}
	if len(e.aborts) > 0 {
		until = min(until, e.aborts[0].abortAt)
	}
	if e.now >= until {
		return
	}
	first, last, worstGap := 0.0, math.Inf(1), 0.0 // of the steps' outputs
	sampled := e.sched.Coast(func(work sched.Work) bool {
		if e.now >= until {
			return false
		}
		step := e.launch(e.now+host, work)
		oldest := step
		if async {
			oldest = e.inFlight[0]
		}
		output := max(e.now+host, oldest.end)
		if output > event.MaxTimeSeconds {
			return false
		}
		if async {
			e.inFlight[0] = step
		}
		if math.IsInf(last, 1) {
			first = output
		}
		last, worstGap = output, max(worstGap, output-last)
		e.now, e.step = output+host, e.step+1
		e.Summary.Steps, e.Summary.SeqSteps, e.Summary.Seconds = e.Summary.Steps+1, e.Summary.SeqSteps+work.Seqs, output
		return true
	})
	for _, r := range sampled {
		p := &e.paces[r.Handle-1]
		p.lastToken, p.worstGap = last, max(p.worstGap, first-p.lastToken, worstGap)
	}
}
