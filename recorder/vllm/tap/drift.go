package tap

import "math"

const (
	// driftPeriod is the seconds over which the quickest message is looked for. Some message in so long has come at once.
	driftPeriod = 60
	// driftSlack is the seconds by which that message may seem late or early, beyond the link's own delay.
	driftSlack = 0.01
	// maxSlew is the most by which a correction stretches time. It is several times the error of a computer's clock,
	// and yet a recorder that is behind, and so takes the engine's clock for slow, does little harm.
	maxSlew = 0.0002
)

// drift follows an engine's clock that runs faster or slower than the recorder's, as that of another host may.
type drift struct {
	link     float64 // seconds that a message may spend on its way
	began    float64 // the period, on the recorder's clock
	quickest float64 // the least delay in it
	owed     float64 // the correction that is still to be made
	latest   float64 // the time of the message before
}

func newDrift(now, link float64) drift {
	return drift{link: link, began: now, latest: now, quickest: math.Inf(1)}
}

// correction takes the time that a message gives and the time at which it was read, both on the recording's clock, and
// returns the seconds to add to the engine's times from now on.
func (d *drift) correction(told, now float64) float64 {
	d.quickest = min(d.quickest, now-told)
	if now-d.began >= driftPeriod {
		d.owed = 0
		if d.quickest < -driftSlack {
			d.owed = d.quickest
		} else if d.quickest > d.link+driftSlack {
			d.owed = d.quickest - d.link
		}
		d.owed = max(-maxSlew*driftPeriod, min(d.owed, maxSlew*driftPeriod))
		d.began, d.quickest = now, math.Inf(1)
	}
	most := maxSlew * max(told-d.latest, 0)
	change := max(-most, min(d.owed, most))
	d.owed, d.latest = d.owed-change, told
	return change
}
