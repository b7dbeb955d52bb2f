package replay

import (
	"context"
	"math"
	"time"
)

// ending says that a request has ended, and when.
type ending struct {
	place int
	at    time.Duration
}

// react sends each request when the load's queue says, and returns when all that were sent have ended. Which comes next
// is not known ahead, so a prompt is made when it is due, and the time that this takes shows as lateness.
func (d *driver) react(ctx context.Context, fail context.CancelCauseFunc) error {
	if _, err := d.job(0); err != nil { // the first plans all the prompts, which the run's clock should not count
		return err
	}
	endings, inFlight := make(chan ending), 0
	d.start = time.Now()
	for ctx.Err() == nil {
		var due <-chan time.Time
		if next := d.queue.Next(); !math.IsInf(next, 1) {
			due = time.After(duration(min(next, maxWaitSeconds)) - time.Since(d.start))
		} else if inFlight == 0 {
			break
		}
		select {
		case <-ctx.Done():
		case e := <-endings:
			inFlight--
			d.queue.Ended(e.place, e.at.Seconds())
		case <-due:
			j, place, err := d.nextJob()
			if err != nil {
				fail(err)
				continue
			}
			inFlight++
			go func() {
				r := &d.results[place]
				d.send(ctx, j, r, func() {})
				endings <- ending{place, r.end}
			}()
		}
	}
	for range inFlight {
		<-endings
	}
	return context.Cause(ctx)
}

// maxWaitSeconds keeps a sum of think times within a time.Duration.
const maxWaitSeconds = 4e9

func (d *driver) nextJob() (j *job, place int, err error) {
	send := d.queue.Take()
	if j, err = d.job(send.Place); err != nil {
		return nil, 0, err
	}
	if j.giveUp != nil { // its client's patience counts from when it is sent
		*j.giveUp += duration(send.At) - j.due
	}
	j.due, j.cause = duration(send.At), send.Cause
	return j, send.Place, nil
}
