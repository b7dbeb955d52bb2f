package tap

import (
	"errors"
	"math"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
)

const (
	// pings is how often a tap is asked for its time. A busy engine delays most answers, and the quickest one counts.
	pings = 16
	// pingTime is how long that may take over a slow link, after which the answers so far must do.
	pingTime = time.Second
)

// reading is the time that a tap told during a round trip.
type reading struct {
	sent time.Time
	trip time.Duration
	told *message
}

// place returns the moment at which the tap read its clocks, and how its wall clock stands to ours. If the two agree as
// far as the round trip can tell, as they do on one host, they place it exactly; if not, the middle is the best guess.
func (r reading) place() (time.Time, *event.Clock) {
	wall := time.UnixMicro(int64(r.told.Wall * 1e6))
	delay := wall.Sub(r.sent)
	if delay < 0 || delay > r.trip {
		delay = r.trip / 2
	}
	at, uncertainty := r.sent.Add(delay), max(delay, r.trip-delay)
	return at, &event.Clock{Offset: event.Round(wall.Sub(at).Seconds()), Error: float64(uncertainty.Microseconds()+1) / 1e6}
}

// setClock places the tap's greeting on our clock, by the quickest round trip. An older tap allows only the greeting's.
func (c *Conn) setClock(greeting reading) error {
	best := greeting
	for n, began := 0, time.Now(); c.hello.Pings && n < pings && time.Since(began) < pingTime; n++ {
		sent := time.Now()
		c.ask("p")
		line, err := c.readLine(greetingTime)
		if err != nil {
			return err
		}
		trip := time.Since(sent)
		m, err := decode(line)
		if err != nil || m.Kind != "clock" || math.Abs(m.Time-c.hello.Time) > 10*greetingTime.Seconds() {
			return errors.New("the tap did not tell its time")
		}
		if trip < best.trip {
			best = reading{sent, trip, m}
		}
	}
	at, clock := best.place()
	c.trip = best.trip
	c.Attached = at.Add(time.Duration((c.hello.Time - best.told.Time) * float64(time.Second)))
	if c.hello.Pings {
		c.clock = clock
	}
	return nil
}
