package tap

import (
	"context"
	"errors"
	"fmt"
	"math"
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
	write   func(*event.Event) error
	epoch   time.Time
	state   *state.State
	live    map[string]*tracked
	ids     identities
	sampler sketch.Sampler

	generation int
	handles    int // the latest given out
	instance   string
	clock      float64 // add it to the engine's monotonic time to get the recording's
	wall       float64 // the same for the engine's wall clock
	step       int     // the latest scheduled, or -1
	stepOffset int     // add it to the plugin's count to get the recording's
	numbered   bool    // stepOffset has been chosen for this instance
	synced     bool    // a keyframe has been written, and no gap since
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

// lostError marks an error after which a new snapshot puts things right.
type lostError struct{ error }

// NewStream returns a Stream for a recording that has this header, whose epoch must come from time.Now.
func NewStream(h *event.Header, epoch time.Time, write func(*event.Event) error) (*Stream, error) {
	s, err := state.New(h)
	if err != nil {
		return nil, err
	}
	return &Stream{
		write: write, epoch: epoch, state: s, step: -1, live: map[string]*tracked{}, ended: map[string]int{},
		ids: identities{recent: map[hash]int64{}}, generation: max(generationSize, h.Settings.NumBlocks),
	}, nil
}

// Follow writes the events of c until the engine ends or the connection is lost, and then returns nil.
// When ctx is done, it takes what the tap has queued and returns. An error is write's. It closes c.
func (s *Stream) Follow(ctx context.Context, c *Conn) error {
	defer func() { _ = c.Close() }()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(farewellTime, func() { _ = c.Close() })
		c.ask("q")
	})()
	// Only now is the loss of the last connection a gap, and not the end.
	if err := s.gap(s.state.Time, "the connection to the tap was lost"); err != nil {
		return err
	}
	s.begin(c)
	for {
		line, err := c.readLine(silenceTime)
		if err != nil {
			return nil //nolint:nilerr // however the connection ends, the caller's choice is the same
		}
		wasSynced := s.synced
		err = s.takeLine(line)
		if lost, ok := errors.AsType[lostError](err); ok {
			err = s.gap(s.state.Time, "the recorder lost track of the engine: "+lost.Error())
			if !wasSynced && err == nil {
				err = s.emit(s.state.Time, &event.Gap{Reason: "the engine's snapshot could not be used: " + lost.Error()})
			}
			c.ask("s")
		}
		if err != nil {
			return err
		}
	}
}

func (s *Stream) begin(c *Conn) {
	s.parts = snapshot{}
	if c.hello.Instance == s.instance {
		return
	}
	s.instance, s.numbered = c.hello.Instance, false
	clear(s.live) // a restarted engine may use the same request ids
	attached := c.Attached.Sub(s.epoch).Seconds()
	s.clock, s.wall = attached-c.hello.Time, attached-c.hello.Wall
}

func (s *Stream) takeLine(line []byte) error {
	m, err := decode(line)
	if err != nil {
		return lostError{err}
	}
	if math.Abs(m.Time+s.clock) > event.MaxTimeSeconds/2 || math.Abs(m.Wall) > event.MaxTimeSeconds/4 {
		return lostError{errors.New("a time is out of range")}
	}
	now := max(event.Round(m.Time+s.clock), s.state.Time, 0)
	switch m.Kind {
	case "clock":
		// Only a step of the wall clock is followed, because jitter could swap two arrivals.
		if wall := m.Time + s.clock - m.Wall; math.Abs(wall-s.wall) > 0.05 {
			s.wall = wall
		}
	case "gap":
		if s.parts = (snapshot{}); !s.synced && s.handles == 0 && s.step < 0 {
			return s.emit(now, &event.Gap{Reason: m.Text}) // the first snapshot failed, and nothing else would say so
		}
		return s.gap(now, m.Text)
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

func (s *Stream) gap(at float64, reason string) error {
	if !s.synced {
		return nil
	}
	s.synced = false
	return s.emit(at, &event.Gap{Reason: reason})
}

func (s *Stream) emit(at float64, p event.Payload) error {
	return s.write(s.event(at, p))
}

func (s *Stream) event(at float64, p event.Payload) *event.Event {
	return &event.Event{Step: max(s.step, 0), Time: max(at, 0), Payload: p}
}

// takeCall writes the events of one call on the scheduler, but only if they leave the state as the engine's is.
func (s *Stream) takeCall(m *message, now float64) error {
	texts := s.texts(m) // while the requests that finish are still live
	events, err := s.translate(m, now)
	if have := [3]int{s.state.Pool.NumFree(), len(s.state.Running), len(s.state.Waiting)}; err == nil && have != m.Counts {
		err = fmt.Errorf("its free blocks, running and waiting requests are %v, and not %v", m.Counts, have)
	}
	if err != nil {
		return lostError{err}
	}
	for _, e := range s.withTransferEnds(events, m.Offload, now) {
		if err := s.write(e); err != nil {
			return err
		}
	}
	for _, text := range texts {
		if err := s.emit(now, text); err != nil {
			return err
		}
	}
	if forget := s.ids.age(s.state, s.generation); forget != nil {
		return s.emit(now, forget)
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
