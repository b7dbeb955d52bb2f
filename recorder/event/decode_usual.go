package event

import "math"

// Nearly every line is a schedule or a complete as AppendLine writes it. Here its keys are expected in that order, and each
// is matched in a move or two. A line that turns out otherwise, or has a fault, is read again by anyLine, which words the error.

// usualLine reads the scanner's line into d.event, and reports whether it could.
func (d *Decoder) usualLine() bool {
	s, e := &d.s, &d.event
	if !s.Take(`{"type":`) {
		return false
	}
	schedule := s.Take(`"schedul`) // Take is quickest with up to eight bytes
	if !schedule && !s.Take(`"complet`) || !s.Take(`e","step`) || !s.Take(`":`) {
		return false
	}
	e.Step = s.Int()
	if !s.Take(`,"timest`) || !s.Take(`amp":`) {
		return false
	}
	e.Time = d.seconds(s.Float())
	if !s.Take(`,"payloa`) || !s.Take(`d":`) {
		return false
	}
	var ops []Op
	more := false // a field follows, and the scanner has its key
	switch {
	case s.Take(`{}`):
	case s.Take(`{"ops":[`):
		ops = d.usualOps()
		more = !s.Take(`}`) && s.NextField()
	default:
		more = s.Object()
	}
	if schedule {
		d.schedule, e.Payload = Schedule{Ops: ops}, &d.schedule
		if more {
			d.scheduleFields()
		}
	} else {
		d.complete, e.Payload = Complete{Ops: ops}, &d.complete
		if more {
			d.completeFields()
		}
	}
	return s.Take(`}`) && s.End() == nil
}

// usualOps reads the line's first ops, after their opening bracket. A block that fills up gives an alloc and a hash.
func (d *Decoder) usualOps() []Op {
	s := &d.s
	for more := true; more; more = s.Take(`,`) || s.NextElement() {
		op := d.newOp()
		if !s.Take(`{"op":`) {
			d.opFields(op, s.Object())
			continue
		}
		switch {
		case s.Take(`"alloc"`):
			op.Kind = OpAlloc
		case s.Take(`"hash"`):
			op.Kind = OpHash
		default:
			op.Kind = OpKind(d.word())
		}
		if s.Take(`,"req":`) {
			op.Req = s.Int()
		}
		if s.Take(`,"at":`) {
			op.At = s.Int()
		}
		if s.Take(`,"blocks":`) {
			op.Blocks = d.usualBlocks()
		}
		if s.Take(`,"ids":`) {
			op.IDs = d.usualIDs()
		}
		if !s.Take(`}`) {
			d.opFields(op, s.NextField())
		}
	}
	return tail(d.opArena, 0)
}

// usualBlocks is blocks for a list that is likely to have one entry. So is usualIDs.
func (d *Decoder) usualBlocks() Blocks {
	start := len(d.blockArena)
	if start >= MaxListed {
		return d.blocks()
	}
	b := d.s.LoneInt(MaxBlocks)
	if b == 0 {
		return d.blocks()
	}
	d.blockArena = append(d.blockArena, int32(b))
	return tail(d.blockArena, start)
}

func (d *Decoder) usualIDs() IDs {
	id := d.s.LoneInt(math.MaxInt)
	if id == 0 {
		return d.ids()
	}
	d.runArena = append(d.runArena, Run{First: int64(id), Len: 1})
	return tail(d.runArena, len(d.runArena)-1)
}
