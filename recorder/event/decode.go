package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/kvreel/kvreel/recorder/internal/scan"
)

// Decoder turns lines into events. The zero value is ready to use.
//
// It reuses its memory, so an event is valid only until the next call. Payloads that come with every step, and
// keyframes, are read by hand for speed; the result equals encoding/json's.
type Decoder struct {
	s          scan.Scanner
	event      Event
	schedule   Schedule
	complete   Complete
	opArena    []Op
	countArena []Count
	blockArena []int32
	runArena   []Run
	words      map[string]string
}

// Decode reads one line. It skips keys that it does not know, and returns types that it does not know as *Unknown.
func (d *Decoder) Decode(line []byte) (*Event, error) {
	d.reset(line)
	if d.usualLine() {
		return &d.event, nil
	}
	return d.anyLine(line)
}

func (d *Decoder) reset(line []byte) {
	d.opArena, d.countArena, d.blockArena, d.runArena = d.opArena[:0], d.countArena[:0], d.blockArena[:0], d.runArena[:0]
	d.s.Reset(line)
}

// anyLine reads a line whatever its spacing and the order of its keys.
func (d *Decoder) anyLine(line []byte) (*Event, error) {
	d.reset(line)
	d.event = Event{}
	s, e := &d.s, &d.event
	var name []byte
	early := []byte("{}") // the payload's text, if it comes before the type
	for ok := s.Object(); ok; ok = s.NextField() {
		switch string(s.Key()) {
		case "type":
			if name != nil {
				s.Failf("the line has two types")
			}
			name = s.Bytes()
		case "step":
			e.Step = s.Int()
		case "timestamp":
			e.Time = d.seconds(s.Float())
		case "payload":
			if name == nil {
				early = s.Skip()
			} else {
				e.Payload = d.payload(name)
			}
		default:
			s.Skip()
		}
	}
	if err := s.End(); err != nil {
		return nil, err
	}
	if len(name) == 0 {
		return nil, errors.New(`the line has no "type"`)
	}
	if e.Payload == nil {
		s.Reset(early)
		e.Payload = d.payload(name)
		if err := s.End(); err != nil {
			return nil, fmt.Errorf("in the payload, %w", err)
		}
	}
	return e, nil
}

func (d *Decoder) payload(name []byte) Payload {
	switch string(name) {
	case "schedule":
		return d.scanSchedule()
	case "complete":
		return d.scanComplete()
	case "change":
		return d.scanChange()
	case "request":
		return d.scanRequest()
	case "keyframe":
		return d.scanKeyframe()
	case "patch":
		return d.scanPatch()
	case "header":
		return generic[Header](d)
	case "gap":
		return generic[Gap](d)
	case "text":
		return generic[Text](d)
	case "cue":
		return generic[Cue](d)
	case "client":
		return d.scanClient()
	case "metrics":
		return generic[Metrics](d)
	case "forget":
		p := generic[Forget](d)
		d.seconds(p.IdleSince)
		return p
	case "offload":
		return generic[Offload](d)
	case "edge":
		return generic[Edge](d)
	case "life":
		return d.scanLife()
	case "past":
		return d.scanPast()
	case "end":
		return generic[End](d)
	}
	return &Unknown{Name: string(name), JSON: bytes.Clone(d.s.Skip())}
}

// seconds returns a time that was just read, and fails if sums and differences of such times could overflow.
func (d *Decoder) seconds(t float64) float64 {
	if math.Abs(t) > MaxTimeSeconds {
		d.s.Failf("%g is out of range for a time in seconds", t)
	}
	return t
}

func (d *Decoder) scanClient() *Client {
	c := generic[Client](d)
	for _, t := range append([]float64{c.Due, c.Sent, c.End}, c.TokenTimes...) {
		d.seconds(t)
	}
	for _, n := range []*int{&c.PromptLen, &c.Generated, c.Cached} {
		if n != nil && (*n < 0 || *n > MaxTokens) {
			d.s.Failf("a count of %d tokens: it must be from 0 to %d", *n, MaxTokens)
		}
	}
	return c
}

// generic reads the next value with encoding/json.
func generic[T any](d *Decoder) *T {
	v, text := new(T), d.s.Skip()
	err := json.Unmarshal(text, v)
	if _, wrong := errors.AsType[*json.UnmarshalTypeError](err); wrong {
		v = new(T)
		err = json.Unmarshal(dropZeroFractions(text), v)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		d.s.Failf("%q cannot be %s", wrong.Field, wrong.Value)
	} else if err != nil {
		d.s.Failf("%v", err)
	}
	return v
}

// dropZeroFractions rewrites valid JSON with 12.0 as 12, the only form that encoding/json takes for an integer.
func dropZeroFractions(text []byte) []byte {
	out, inString := make([]byte, 0, len(text)), false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			out, i = append(out, c), i+1
		case c == '"':
			inString = !inString
		case c == '.' && !inString:
			if rest := bytes.TrimLeft(text[i+1:], "0"); len(rest) > 0 && bytes.IndexByte([]byte(",]} \t\r\n"), rest[0]) >= 0 {
				i = len(text) - len(rest)
			}
		}
		out = append(out, text[i])
	}
	return out
}

func (d *Decoder) scanSchedule() *Schedule {
	d.schedule = Schedule{}
	if d.s.Object() {
		d.scheduleFields()
	}
	return &d.schedule
}

// scheduleFields reads the rest of a schedule, from the value of the scanner's key. So does completeFields.
func (d *Decoder) scheduleFields() {
	s, p := &d.s, &d.schedule
	for ok := true; ok; ok = s.NextField() {
		switch string(s.Key()) {
		case "ops":
			p.Ops = d.ops()
		case "grants":
			p.Grants = d.counts()
		case "stop":
			p.Stop = d.stop()
		case "lookups":
			p.Lookups = s.Int()
		case "queries":
			p.Queries = s.Int()
		case "hits":
			p.Hits = s.Int()
		default:
			s.Skip()
		}
	}
}

func (d *Decoder) scanComplete() *Complete {
	d.complete = Complete{}
	if d.s.Object() {
		d.completeFields()
	}
	return &d.complete
}

func (d *Decoder) completeFields() {
	s, p := &d.s, &d.complete
	for ok := true; ok; ok = s.NextField() {
		switch string(s.Key()) {
		case "ops":
			p.Ops = d.ops()
		case "tokens":
			p.Tokens = d.counts()
		default:
			s.Skip()
		}
	}
}

func (d *Decoder) scanChange() *Change {
	s, p := &d.s, new(Change)
	for ok := s.Object(); ok; ok = s.NextField() {
		switch string(s.Key()) {
		case "ops":
			p.Ops = d.ops()
		case "pause":
			p.Pause = Pause(d.word())
		default:
			s.Skip()
		}
	}
	return p
}

func (d *Decoder) stop() (stop Stop) {
	s := &d.s
	for ok := s.Object(); ok; ok = s.NextField() {
		switch string(s.Key()) {
		case "reason":
			stop.Reason = StopReason(d.word())
		case "req":
			stop.Req = s.Int()
		case "need":
			stop.Need = s.Int()
		case "have":
			stop.Have = s.Int()
		default:
			s.Skip()
		}
	}
	return stop
}

func (d *Decoder) counts() []Count {
	start := len(d.countArena)
	for ok := d.s.Array(); ok; ok = d.s.NextElement() {
		d.countArena = append(d.countArena, scanCount(&d.s))
	}
	return tail(d.countArena, start)
}

func (d *Decoder) ops() []Op {
	start := len(d.opArena)
	for ok := d.s.Array(); ok; ok = d.s.NextElement() {
		op := d.newOp()
		d.opFields(op, d.s.Object())
	}
	return tail(d.opArena, start)
}

func (d *Decoder) newOp() *Op {
	if len(d.opArena) == MaxLive {
		d.s.Failf("the line has more than %d ops", MaxLive)
	}
	d.opArena = append(d.opArena, Op{})
	return &d.opArena[len(d.opArena)-1]
}

// opFields reads the rest of an op, if there is more, from the value of the scanner's key.
func (d *Decoder) opFields(op *Op, more bool) {
	s := &d.s
	for ok := more; ok; ok = s.NextField() {
		switch string(s.Key()) {
		case "op":
			op.Kind = OpKind(d.word())
		case "req":
			op.Req = s.Int()
		case "group":
			op.Group = s.Int()
		case "at":
			op.At = s.Int()
		case "count":
			op.Count = s.Int()
		case "blocks":
			op.Blocks = d.blocks()
		case "ids":
			op.IDs = d.ids()
		case "to":
			op.To = Place(d.word())
		case "tokens":
			op.Tokens = s.Int()
		case "loaded":
			op.Loaded = s.Int()
		case "for":
			op.For = s.Int()
		case "reason":
			op.Reason = d.word()
		default:
			s.Skip()
		}
	}
}

// ids reads a list into the decoder's arena.
func (d *Decoder) ids() IDs {
	start := len(d.runArena)
	d.runArena = append(d.runArena, scanIDs(&d.s, d.runArena[start:])...)
	return tail(d.runArena, start)
}

// word reads a string from a small vocabulary without allocating it again.
func (d *Decoder) word() string {
	const maxWords = 256
	text := d.s.Bytes()
	word, ok := d.words[string(text)]
	if !ok {
		if d.words == nil || len(d.words) == maxWords {
			d.words = map[string]string{}
		}
		word = string(text)
		d.words[word] = word
	}
	return word
}
