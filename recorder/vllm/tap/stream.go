package tap

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
	"github.com/kvreel/kvreel/recorder/state"
)

// Stream makes the events of one recording from one connection after another.
//
// It folds each op into a state of its own as it goes, because how an op is written depends on the state before it.
// When that state and the engine part ways, it writes a gap and asks for a snapshot, so that the file never guesses.
type Stream struct {
	// OnHeartbeat, if set, is told about once a second that every event up to a time has been written, also when there are none.
	OnHeartbeat func(timestamp float64)

	write   func(*event.Event) error
	epoch   time.Time
	state   *state.State
	live    map[string]*tracked
	ids     identities
	sampler sketch.Sampler

	unwritten  []*event.Event // made from the latest message
	heard      float64        // the time of that message
	heartbeat  bool           // it only told the time
	saidBye    bool           // the tap has said that its engine is stopping in good order
	handles    int            // the latest given out
	instance   string
	clock      float64 // add it to the engine's monotonic time to get the recording's
	wall       float64 // the same for the engine's wall clock
	drift      drift
	step       int  // the latest scheduled, or -1
	stepOffset int  // add it to the plugin's count to get the recording's
	numbered   bool // stepOffset has been chosen for this instance
	synced     bool // a keyframe has been written, and no gap since
	parts      snapshot
	ops        []event.Op // of the event being made

	ended    map[string]int // with a KV connector: the handles of the requests that have finished since the latest step
	skipped  []*tracked     // blocked in the latest step, for a reason that holds only for that step
	polls    []int          // steps in flight that were left out of the recording
	lastStop event.Stop     // of the latest step that was not
}

// tracked is a live request.
type tracked struct {
	*state.Request
	arrival float64 // on the engine's wall clock, by which the priority policy orders it
	hit     int     // tokens that it hit before it began to wait for a KV connector
	bursts  []burst
}

// burst is a step in which a request generated several tokens, given by its count of them on either side.
type burst struct{ before, after int }

// NewStream returns a Stream for a recording that has this header, whose epoch must come from time.Now.
func NewStream(h *event.Header, epoch time.Time, write func(*event.Event) error) (*Stream, error) {
	return newStream(h, epoch, write, newNumbering(), 0)
}

func newStream(h *event.Header, epoch time.Time, write func(*event.Event) error, ids *numbering, model hash) (*Stream, error) {
	s, err := state.New(h)
	if err != nil {
		return nil, err
	}
	return &Stream{
		write: write, epoch: epoch, state: s, step: -1, live: map[string]*tracked{}, ended: map[string]int{}, ids: ids.join(s, model),
	}, nil
}

// Close lets the stream's run forget the identities that its engine held.
func (s *Stream) Close() { s.ids.leave(s.state) }

// SaidBye reports, after Follow, whether the tap said that its engine was shutting down, and not after a failure.
func (s *Stream) SaidBye() bool { return s.saidBye }

// MarkLoss writes, after Follow, a gap from when the tap was last heard. Without it, the gap is written only if the
// engine returns, and the file of one that does not just ends.
func (s *Stream) MarkLoss() error {
	return s.endWithGap(s.lossReason())
}

func (s *Stream) endWithGap(reason string) error {
	s.state.Time = max(s.state.Time, s.heard)
	s.gap(s.state.Time, reason)
	return s.flush()
}

// lossReason says how the latest connection ended.
func (s *Stream) lossReason() string {
	if s.saidBye {
		return "the engine shut down"
	}
	return "the connection to the tap was lost"
}

// Follow writes the events of c until the engine ends or the connection is lost, and then returns nil.
// When ctx is done, it takes what the tap has queued and returns. An error is write's. It closes c.
func (s *Stream) Follow(ctx context.Context, c *Conn) error {
	defer func() { _ = c.Close() }()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(farewellTime, func() { _ = c.Close() })
		c.ask("q")
	})()
	s.gap(s.state.Time, s.lossReason()) // only now is the loss of the last connection a gap, and not the end
	s.begin(c)
	for {
		if err := s.flush(); err != nil {
			return err
		}
		if s.heartbeat && s.OnHeartbeat != nil {
			s.OnHeartbeat(s.heard)
		}
		s.heartbeat = false
		line, err := c.readLine(silenceTime)
		if errors.Is(err, os.ErrDeadlineExceeded) && !s.saidBye {
			return s.endWithGap(fmt.Sprintf("the tap was silent for %.0f s, as when its process is frozen or out of reach", silenceTime.Seconds()))
		}
		if err != nil {
			return nil //nolint:nilerr // however the connection ends, the caller's choice is the same
		}
		wasSynced := s.synced
		err = s.takeLine(line)
		if err != nil {
			s.gap(s.state.Time, "the recorder lost track of the engine: "+err.Error())
			if !wasSynced {
				s.emit(s.state.Time, &event.Gap{Reason: "the engine's snapshot could not be used: " + err.Error()})
			}
			c.ask("s")
		}
	}
}

// flush writes the events that have been made.
func (s *Stream) flush() error {
	events := s.unwritten
	s.unwritten = nil
	for _, e := range events {
		if err := s.write(e); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) begin(c *Conn) {
	if c.hello.Pings {
		c.ask("g") // not before now, so that nothing happens before the recording's epoch
	}
	s.parts, s.saidBye = snapshot{}, false
	attached := c.Attached.Sub(s.epoch).Seconds()
	s.drift = newDrift(attached, c.trip.Seconds())
	if c.hello.Instance != s.instance {
		s.instance, s.numbered = c.hello.Instance, false
		clear(s.live) // a restarted engine may use the same request ids
	} else if math.Abs(c.hello.Time+s.clock-attached) <= s.drift.link+driftSlack {
		return // the clock stands as it did, and its jitter could swap two arrivals
	}
	s.clock, s.wall = attached-c.hello.Time, attached-c.hello.Wall
}

// takeLine makes the events of one message. After an error, a new snapshot puts things right.
func (s *Stream) takeLine(line []byte) error {
	m, err := decode(line)
	if err != nil {
		return err
	}
	if math.Abs(m.Time+s.clock) > event.MaxTimeSeconds/2 || math.Abs(m.Wall) > event.MaxTimeSeconds/4 {
		return errors.New("a time is out of range")
	}
	if m.Time != 0 { // the parts of a snapshot have none
		change := s.drift.correction(m.Time+s.clock, time.Since(s.epoch).Seconds())
		s.clock, s.wall = s.clock+change, s.wall+change
	}
	now := max(event.Round(m.Time+s.clock), s.state.Time, 0)
	s.heard, s.heartbeat = now, m.Kind == "clock"
	full := false
	forget := s.ids.change(func() { err, full = s.take(m, now), s.ids.isFull() })
	if forget != nil { // before any event in which old contents may have a new identity
		s.unwritten = slices.Insert(s.unwritten, 0, s.event(now, forget))
	}
	if full {
		s.ids.age(now)
	}
	return err
}

func (s *Stream) take(m *message, now float64) error {
	switch m.Kind {
	case "clock":
		// Only a step of the wall clock is followed, because jitter could swap two arrivals.
		if wall := m.Time + s.clock - m.Wall; math.Abs(wall-s.wall) > 0.05 {
			s.wall = wall
		}
	case "stopping", "bye":
		s.saidBye = m.Text == ""
		if !s.saidBye {
			s.gap(now, "the engine failed with "+m.Text)
		}
	case "gap":
		if s.parts = (snapshot{}); !s.synced && s.handles == 0 && s.step < 0 {
			s.emit(now, &event.Gap{Reason: m.Text}) // the first snapshot failed, and nothing else would say so
		}
		s.gap(now, m.Text)
	case "blocks", "running", "waiting":
		s.parts.add(m)
	case "snapshot":
		return s.restore(m, now)
	case "request", "schedule", "complete", "change":
		if s.synced {
			return s.takeCall(m, now)
		}
	}
	return nil
}

func (s *Stream) gap(at float64, reason string) {
	if s.synced {
		s.synced = false
		s.emit(at, &event.Gap{Reason: reason})
	}
}

func (s *Stream) emit(at float64, p event.Payload) { s.unwritten = append(s.unwritten, s.event(at, p)) }

func (s *Stream) event(at float64, p event.Payload) *event.Event {
	return &event.Event{Step: max(s.step, 0), Time: max(at, 0), Payload: p}
}

// takeCall makes the events of one call on the scheduler, but only if they leave the state as the engine's is.
func (s *Stream) takeCall(m *message, now float64) error {
	texts := s.texts(m) // while the requests that finish are still live
	events, err := s.translate(m, now)
	if have := [3]int{s.state.Pool.NumFree(), len(s.state.Running), len(s.state.Waiting)}; err == nil && have != m.Counts {
		err = fmt.Errorf("its free blocks, running and waiting requests are %v, and not %v", m.Counts, have)
	}
	if err != nil {
		return err
	}
	s.unwritten = append(s.unwritten, s.withTransferEnds(events, m.Offload, now)...)
	for _, text := range texts {
		s.emit(now, text)
	}
	return nil
}

func (s *Stream) texts(m *message) (texts []*event.Text) {
	for _, text := range m.Texts {
		if r := s.live[text[0]]; r != nil && text[1] != "" {
			texts = append(texts, &event.Text{Req: r.Req, Text: text[1]})
		}
	}
	return texts
}
