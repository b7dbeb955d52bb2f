package convert

import (
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// replaced is the real recording that the output would replace. It is read beside the new events, to see that they
// include all of its own, in order. A nil one has nothing to lose.
type replaced struct {
	reader *store.Reader
	next   *event.Event // the first of its events that is yet to be matched
	err    error        // io.EOF once all have been

	had, has span // the times of its events, and of the new ones
}

type span struct{ from, to float64 }

func (s *span) include(t float64) { s.from, s.to = min(s.from, t), max(s.to, t) }

// openReplaced returns nil unless the output is a real recording with the header that the new one will have.
// Any other real recording is left for outfile to refuse.
func (j Job) openReplaced(output string, header *event.Header) *replaced {
	if j.Force || j.Format != Events {
		return nil
	}
	reader := outfile.OpenReal(output)
	if reader == nil {
		return nil
	}
	if !samePayload(reader.Header, header) {
		reader.Close()
		return nil
	}
	empty := span{math.Inf(1), math.Inf(-1)}
	old := &replaced{reader: reader, had: empty, has: empty}
	old.advance()
	return old
}

// advance passes over the lines that kvreel derives from the others, which differ with the cut and the compression.
func (old *replaced) advance() {
	for {
		old.next, old.err = old.reader.Next()
		if old.err != nil {
			return
		}
		if k, ok := old.next.Payload.(*event.Keyframe); !ok || k.Sync {
			old.had.include(old.next.Time)
		}
		switch old.next.Payload.(type) {
		case *event.Keyframe, *event.Past, *event.Edge, *event.Life, *event.End:
		default:
			return
		}
	}
}

// match takes the next event of the new file. Annotations are matched without their times, which a cut moves inside it.
func (old *replaced) match(e *event.Event) {
	if old == nil {
		return
	}
	old.has.include(e.Time)
	if old.err == nil && (e.IsAnnotation() || e.Time == old.next.Time) && samePayload(e.Payload, old.next.Payload) {
		old.advance()
	}
}

// covered reports whether the new events had all of the old. A file that could not be read to its end is not covered.
// It closes the file, which Windows could not otherwise replace.
func (old *replaced) covered() bool {
	old.close()
	return old == nil || (errors.Is(old.err, io.EOF) && old.has.from <= old.had.from && old.had.to <= old.has.to)
}

func (old *replaced) close() {
	if old != nil {
		old.reader.Close()
	}
}

func samePayload(a, b event.Payload) bool {
	if a.Type() != b.Type() {
		return false
	}
	first, errFirst := (&event.Event{Payload: a}).AppendLine(nil)
	second, errSecond := (&event.Event{Payload: b}).AppendLine(nil)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
