package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// AppendLine appends the event as one line, with its newline. On an error it returns dst unchanged.
//
// The payloads that come with every step are written by hand, for speed. Their bytes equal encoding/json's.
func (e *Event) AppendLine(dst []byte) ([]byte, error) {
	if e.Payload == nil {
		return dst, errors.New("the event has no payload")
	}
	if !(math.Abs(e.Time) <= MaxTimeSeconds) {
		return dst, fmt.Errorf("timestamp %g is out of range", e.Time)
	}
	line := appendNumber(appendStart(dst, e.Payload), int64(e.Step))
	line = appendSeconds(append(line, `,"timestamp":`...), e.Time)
	line = append(line, `,"payload":`...)
	var err error
	switch p := e.Payload.(type) {
	case *Schedule:
		line = p.appendJSON(line)
	case *Request:
		line, err = p.appendJSON(line)
	case *Patch:
		line, err = p.appendJSON(line)
	case *Keyframe:
		line, err = p.appendJSON(line)
	case *Complete:
		line = appendCounts(append(line, '{'), `"tokens":`, p.Tokens)
		line = closeWith(appendOps(line, p.Ops), '}')
	default:
		line, err = appendValue(line, p)
	}
	if err != nil {
		return dst, fmt.Errorf("%s event: %w", e.Payload.Type(), err)
	}
	return append(line, '}', '\n'), nil
}

// appendStart writes a line up to its step. The commonest types need no check for characters to escape.
func appendStart(dst []byte, p Payload) []byte {
	switch p.(type) {
	case *Schedule:
		return append(dst, `{"type":"schedule","step":`...)
	case *Complete:
		return append(dst, `{"type":"complete","step":`...)
	}
	return append(appendString(append(dst, `{"type":`...), p.Type()), `,"step":`...)
}

func (p *Schedule) appendJSON(dst []byte) []byte {
	dst = appendOps(append(dst, '{'), p.Ops)
	dst = appendCounts(dst, `"grants":`, p.Grants)
	dst = stopField(dst, p.Stop)
	dst = intField(dst, `"lookups":`, p.Lookups)
	dst = intField(dst, `"queries":`, p.Queries)
	dst = intField(dst, `"hits":`, p.Hits)
	return closeWith(dst, '}')
}

func stopField(dst []byte, stop Stop) []byte {
	if stop == (Stop{}) {
		return dst
	}
	dst = append(appendString(append(dst, `"stop":{"reason":`...), string(stop.Reason)), ',')
	dst = intField(dst, `"req":`, stop.Req)
	dst = intField(dst, `"need":`, stop.Need)
	dst = intField(dst, `"have":`, stop.Have)
	return append(closeWith(dst, '}'), ',')
}

func appendOps(dst []byte, ops []Op) []byte {
	if len(ops) == 0 {
		return dst
	}
	dst = append(dst, `"ops":[`...)
	for i := range ops {
		op := &ops[i]
		dst = append(appendString(append(dst, `{"op":`...), string(op.Kind)), ',')
		dst = intField(dst, `"req":`, op.Req)
		dst = intField(dst, `"group":`, op.Group)
		dst = intField(dst, `"at":`, op.At)
		dst = intField(dst, `"count":`, op.Count)
		dst = blocksField(dst, `"blocks":`, op.Blocks)
		dst = idsField(dst, `"ids":`, op.IDs)
		dst = stringField(dst, `"to":`, string(op.To))
		dst = intField(dst, `"tokens":`, op.Tokens)
		dst = intField(dst, `"loaded":`, op.Loaded)
		dst = intField(dst, `"for":`, op.For)
		dst = stringField(dst, `"reason":`, op.Reason)
		dst = append(closeWith(dst, '}'), ',')
	}
	return append(closeWith(dst, ']'), ',')
}

func appendCounts(dst []byte, key string, counts []Count) []byte {
	if len(counts) == 0 {
		return dst
	}
	dst = append(append(dst, key...), '[')
	for _, c := range counts {
		dst = append(appendTuple(dst, c.Req, c.Tokens), ',')
	}
	return append(closeWith(dst, ']'), ',')
}

func appendString(dst []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			dst, _ = appendValue(dst, s) // a string always encodes
			return dst
		}
	}
	return append(append(append(dst, '"'), s...), '"')
}

func appendValue(dst []byte, v any) ([]byte, error) {
	buf := bytes.NewBuffer(dst)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return dst, err
	}
	return buf.Bytes()[:buf.Len()-1], nil // without Encode's newline
}

// appendSeconds writes the shortest decimal that reads back as t. Whole microseconds take a quicker way.
func appendSeconds(dst []byte, t float64) []byte {
	micros := int64(t*1e6 + 0.5)
	if t <= 0 || t > 1e9 || float64(micros)/1e6 != t {
		return strconv.AppendFloat(dst, t, 'f', -1, 64)
	}
	dst = appendNumber(dst, micros/1e6)
	if micros%1e6 == 0 {
		return dst
	}
	point := len(dst)
	dst = appendNumber(dst, 1e6+micros%1e6) // the leading 1 pads with zeros, then becomes the point
	dst[point] = '.'
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}
