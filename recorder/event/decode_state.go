package event

import "github.com/kvreel/kvreel/recorder/internal/scan"

// This file reads the payloads that describe requests and blocks as they stand: a seek waits for them.

// list reads an array, calling read for each element.
func list[T any](s *scan.Scanner, limit int, read func() T) []T {
	var out []T
	for ok := s.Array(); ok; ok = s.NextElement() {
		if len(out) == limit {
			s.Failf("the list has more than %d entries", limit)
		}
		out = append(out, read())
	}
	return out
}

func (d *Decoder) scanRequest() *Request {
	r := new(Request)
	for ok := d.s.Object(); ok; ok = d.s.NextField() {
		d.requestField(r)
	}
	return r
}

func (d *Decoder) requestField(r *Request) {
	s := &d.s
	if s.Null() {
		return
	}
	switch string(s.Key()) {
	case "req":
		r.Req = s.Int()
	case "id":
		r.ID = s.String()
	case "trace_id":
		r.TraceID = s.String()
	case "arrival":
		r.Arrival = new(d.seconds(s.Float()))
	case "prompt_len":
		r.PromptLen = s.Int()
	case "max_tokens":
		r.MaxTokens = s.Int()
	case "priority":
		r.Priority = s.Int()
	case "ids":
		r.IDs = d.ids()
	case "sketch":
		r.Sketch = d.sketch()
	case "half":
		r.Half = d.half()
	case "passes":
		r.Passes = s.Int()
	case "no_lookup":
		r.NoLookup = s.Bool()
	case "unseen":
		r.Unseen = s.Bool()
	case "prompt":
		r.Prompt = s.String()
	case "pieces":
		r.Pieces = list(s, MaxTokens, s.String)
	case "cause":
		r.Cause = generic[Cause](d)
	case "seq_id":
		r.SeqID = new(s.Int())
	default:
		s.Skip()
	}
}

func (d *Decoder) requestState() (r RequestState) {
	s := &d.s
	for ok := s.Object(); ok; ok = s.NextField() {
		switch string(s.Key()) {
		case "queued":
			r.Queued = d.seconds(s.Float())
		case "computed":
			r.Computed = s.Int()
		case "generated":
			r.Generated = s.Int()
		case "cached":
			r.Cached = s.Int()
		case "loaded":
			r.Loaded = s.Int()
		case "admissions":
			r.Admissions = s.Int()
		case "preemptions":
			r.Preemptions = s.Int()
		case "blocked":
			r.Blocked = d.word()
		case "status":
			r.Status = d.word()
		case "block_tables":
			r.Tables = list(s, MaxGroups, d.blocks)
		case "table_ids":
			r.TableIDs = list(s, MaxGroups, d.ids)
		default:
			d.requestField(&r.Request)
		}
	}
	return r
}

func (d *Decoder) blockStates() []BlockState {
	return list(&d.s, MaxBlocks, func() BlockState { return scanBlockState(&d.s) })
}

func (d *Decoder) stepState() StepState {
	step := generic[StepState](d)
	d.seconds(step.Start)
	d.seconds(step.End)
	if step.Report != nil {
		d.seconds(step.Report.DurationMS / 1e3)
	}
	return *step
}

func (d *Decoder) scanKeyframe() *Keyframe {
	s, k := &d.s, new(Keyframe)
	for ok := s.Object(); ok; ok = s.NextField() {
		if s.Null() {
			continue
		}
		switch string(s.Key()) {
		case "sync":
			k.Sync = s.Bool()
		case "running":
			k.Running = list(s, MaxLive, d.requestState)
		case "waiting":
			k.Waiting = list(s, MaxLive, d.requestState)
		case "aside":
			k.Aside = list(s, MaxLive, d.requestState)
		case "free":
			k.Free = d.blocks()
		case "free_ids":
			k.FreeIDs = d.ids()
		case "held":
			k.Held = d.blocks()
		case "blocks":
			k.Blocks = d.blockStates()
		case "steps":
			k.Steps = list(s, MaxInFlight, d.stepState)
		case "totals":
			k.Totals = generic[Totals](d)
		case "paused":
			k.Paused = Pause(d.word())
		default:
			s.Skip()
		}
	}
	return k
}

func (d *Decoder) scanPatch() *Patch {
	s, p := &d.s, new(Patch)
	for ok := s.Object(); ok; ok = s.NextField() {
		if s.Null() {
			continue
		}
		switch string(s.Key()) {
		case "blocks":
			p.Blocks = d.blockStates()
		case "requests":
			p.Requests = list(s, MaxLive, d.requestPatch)
		case "running":
			p.Running = list(s, MaxLive, s.Int)
		case "waiting":
			p.Waiting = list(s, MaxLive, s.Int)
		case "gone":
			p.Gone = list(s, MaxLive, s.Int)
		case "pool":
			p.Pool = generic[PoolReport](d)
		case "report":
			p.Report = generic[Report](d)
			d.seconds(p.Report.DurationMS / 1e3)
		default:
			s.Skip()
		}
	}
	return p
}

func (d *Decoder) requestPatch() (r RequestPatch) {
	s := &d.s
	for ok := s.Object(); ok; ok = s.NextField() {
		switch string(s.Key()) {
		case "req":
			r.Req = s.Int()
		case "status":
			r.Status = d.word()
		case "prompt_len":
			r.PromptLen = s.Int()
		case "generated":
			r.Generated = s.Int()
		case "computed":
			r.Computed = s.Int()
		case "cached":
			r.Cached = s.Int()
		case "keep":
			r.Keep = s.Int()
		case "blocks":
			r.Blocks = d.blocks()
		default:
			s.Skip()
		}
	}
	return r
}
