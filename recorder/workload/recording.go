package workload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/follow"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

const formatRecording = "recording"

// scopeBits is room for the identities of one file, which are numbered from 1.
const scopeBits = 44

// isRecording looks for an event's keys in the first JSON object, of which only the start may be in view.
func isRecording(f *input.File) bool {
	head := bytes.TrimLeft(f.Peek(input.MaxPeekBytes), "[ \t\r\n")
	d := json.NewDecoder(bytes.NewReader(head))
	if open, _ := d.Token(); open != json.Delim('{') {
		return false
	}
	keys := map[any]bool{}
	for d.More() {
		key, err := d.Token()
		if keys[key] = true; keys["input_length"] { // a trace may carry its prompt as a "payload"
			return false
		}
		if err != nil || d.Decode(new(json.RawMessage)) != nil {
			return keys["payload"] || keys["type"] && keys["step"]
		}
	}
	return keys["payload"] && keys["type"]
}

// recording collects the requests of a recording while its state is folded.
type recording struct {
	*reader
	*tally
	header *event.Header
	config json.RawMessage
	state  *state.State
	live   map[int]*tracked // by handle
	rowOf  map[int]int      // by handle, where the header has Clients
	// scope is added to every identity, to keep apart the files of a run that each number their own.
	scope         int64
	interruptions follow.Interruptions
	watched       spans // when the engine was being recorded

	contents map[int32]int64 // snapshot form: the identity that traceBlocks gave each block
	lastID   int64
}

// tally is what adds up over the files of a run.
type tally struct {
	// Requests that arrived before the recording began, and that had not finished when it ended.
	unseen, unfinished int
	outlived           int // those that ended after a cut did
	drafts             draftCount
	causes             map[int]event.Cause // why each request was sent, by row, where the header has Clients
}

type tracked struct {
	*state.Request
	row    int
	deltas int // tokens that a snapshot-form file reported, which its counts may trail
	// surplus counts the tokens generated after a stop string, which nobody asked for. It is negative for tokens
	// that came after a cut's end.
	surplus int
	traced  event.IDs
}

func (rd *reader) readRecording() error {
	rec, err := rd.collect(newTally(), 0)
	if err != nil {
		return err
	}
	rd.w.Header, rd.w.Config = rec.header, rec.config
	rec.noteInterruptions("the recording")
	return rd.conclude(rec.tally)
}

func newTally() *tally { return &tally{causes: map[int]event.Cause{}} }

// collect adds the requests of the reader's file, which is the given place among those of its run, to the workload.
func (rd *reader) collect(sum *tally, place int) (*recording, error) {
	if rd.options.Format != "" {
		return nil, fmt.Errorf("this is a recording, not a %s file; leave the format to be recognised", rd.options.Format)
	}
	r, err := store.NewReader(rd.file)
	if err != nil {
		return nil, err
	}
	rec := &recording{reader: rd, tally: sum, header: r.Header, live: map[int]*tracked{}, rowOf: map[int]int{}}
	if r.Header.Replica == nil {
		rec.scope = int64(place) << scopeBits
	}
	if place == 0 {
		rd.w.Format, rd.w.TimeUnit, rd.w.HashBlockSize = formatRecording, "s", r.Header.Settings.BlockSize
	}
	if err := rec.readEvents(r); err != nil {
		return nil, err
	}
	for _, handle := range slices.Sorted(maps.Keys(rec.live)) {
		rec.unfinished++
		if err := rec.finish(handle, ""); err != nil {
			return nil, err
		}
	}
	rec.state, rec.contents, rec.rowOf = nil, nil, nil // a run keeps every file's recording, and has no room for their pools
	return rec, nil
}

// noteInterruptions leaves them to a watcher, which sees them too and says what follows.
func (rec *recording) noteInterruptions(owner string) {
	if dropped := rec.interruptions.String(); dropped != "" && rec.options.Watch == nil {
		rec.w.notef("the workload leaves out %s's %s", owner, dropped)
	}
}

// conclude puts the collected requests in order. The workload has its Header and Config.
func (rd *reader) conclude(sum *tally) error {
	if len(rd.w.Requests) == 0 {
		return rd.nothingUsable()
	}
	if sum.unseen > 0 {
		rd.w.notef("%s arrived while the recorder was not looking, and arrive when first seen", count(sum.unseen, "request"))
	}
	if sum.unfinished > 0 {
		rd.w.notef("the end of %s was not recorded; they stop at the tokens seen", count(sum.unfinished, "request"))
	}
	if rd.w.Header.Source == event.Imported {
		rd.w.notef("the snapshot form does not say which prompts are alike, so requests share only the blocks that it shows them hitting")
	}
	sum.restoreClients(rd.w)
	rd.w.sort()
	if rd.w.Replicas != nil { // requests that went to several engines at one moment did so in the order of their numbers
		slices.SortStableFunc(rd.w.Requests, func(a, b Request) int {
			return cmp.Or(cmp.Compare(a.Arrival, b.Arrival), sum.causes[a.Row].Number-sum.causes[b.Row].Number)
		})
	}
	rd.w.renumber()
	return sum.drafts.carryAcceptance(rd.w)
}

func (rec *recording) readEvents(r *store.Reader) (err error) {
	if rec.state, err = state.New(r.Header); err != nil {
		return err
	}
	if rec.config, err = configOf(r.Header); err != nil {
		return err
	}
	events := 0
	err = r.Each(func(e *event.Event) error {
		if events++; events%256 == 0 && rec.options.Progress != nil {
			rec.options.Progress(rec.progress())
		}
		if err := rec.apply(e); err != nil || rec.options.Watch == nil {
			return err
		}
		return rec.options.Watch(rec.state, e)
	})
	rec.w.Notes = append(rec.w.Notes, r.Warnings...)
	return err
}

// configOf returns what a header knows of its engine, under the names of a scenario's settings.
func configOf(h *event.Header) (json.RawMessage, error) {
	var config map[string]any
	text, err := json.Marshal(follow.Settings(h))
	if err := errors.Join(err, json.Unmarshal(text, &config)); err != nil {
		return nil, err
	}
	switch h.Source {
	case event.Observed: // a client cannot tell a switch that is off from one that it did not see
		maps.DeleteFunc(config, func(_ string, value any) bool { return value == false })
	case event.Imported:
		delete(config, "enable_chunked_prefill")
	}
	config["model"], config["num_blocks"] = h.Model, h.Settings.NumBlocks
	if h.Source != event.Observed && h.Settings.NumBlocks > 0 && h.NullBlock == nil {
		config["num_blocks"] = min(h.Settings.NumBlocks+1, event.MaxBlocks) // vLLM keeps one back
	}
	if h.Engine == "vllm" {
		config["engine_version"] = h.EngineVersion
	}
	if len(h.Groups) > 0 {
		config["groups"] = h.Groups
	}
	maps.DeleteFunc(config, func(_ string, value any) bool { return value == "" || value == 0 || value == 0.0 })
	return json.Marshal(config)
}

func (rec *recording) apply(e *event.Event) error {
	if err := rec.state.Apply(e); err != nil {
		return err
	}
	rec.interruptions.Apply(rec.state, e)
	rec.watched.follow(e.Time, !rec.state.InGap)
	switch p := e.Payload.(type) {
	case *event.Request:
		rec.track(rec.state.Request(p.Req))
	case *event.Schedule:
		return rec.finishAll(p.Ops)
	case *event.Complete:
		rec.countDrafts()
		return rec.finishAll(p.Ops)
	case *event.Change:
		return rec.finishAll(p.Ops)
	case *event.Keyframe:
		return rec.resync(false)
	case *event.Patch:
		rec.traceBlocks(p.Requests)
		if p.Report != nil {
			for _, delta := range p.Report.Deltas {
				if t := rec.live[delta.Req]; t != nil {
					t.deltas++
				}
			}
		}
		return rec.resync(true)
	case *event.Life: // a cut knows how long the output of a request that outlived it was
		if t := rec.live[p.Req]; t != nil && p.Later && p.End != nil {
			t.surplus = t.Generated - p.Generated
			rec.outlived++
			return rec.finish(p.Req, "")
		}
	case *event.Client:
		if rec.state.Header.Source == event.Observed {
			rec.rows++
			rec.noteCause(rec.rows, p.Cause)
			return rec.keep(Request{ID: p.ID, Row: rec.rows, Arrival: p.Sent, InputLength: p.PromptLen, OutputLength: p.Generated}, p.IDs)
		}
		rec.noteCause(rec.rowOf[p.Req], p.Cause)
	}
	return nil
}

func (rec *recording) track(r *state.Request) {
	if t := rec.live[r.Req]; t != nil {
		t.Request = r
		return
	}
	if fleet.Splits(rec.header.Settings.KVConnector, &r.Request) {
		rec.w.refusal = fmt.Errorf("%s %w", fleet.Split, ErrUnsupported)
	}
	if rec.rows++; r.Unseen {
		rec.unseen++
	}
	rec.live[r.Req] = &tracked{Request: r, row: rec.rows}
	if rec.header.Clients != nil {
		rec.rowOf[r.Req] = rec.rows
		rec.noteCause(rec.rows, r.Cause)
	}
}

// resync follows an event that replaced the set of live requests. In a snapshot-form file, vanishing is how they finish.
func (rec *recording) resync(vanishingFinishes bool) error {
	for _, r := range slices.Concat(rec.state.Running, rec.state.Waiting) {
		rec.track(r)
	}
	for _, handle := range slices.Sorted(maps.Keys(rec.live)) {
		if r := rec.state.Request(handle); r != nil {
			rec.track(r)
			continue
		}
		if !vanishingFinishes {
			rec.unfinished++
		}
		if err := rec.finish(handle, ""); err != nil {
			return err
		}
	}
	return nil
}

func (rec *recording) finishAll(ops []event.Op) error {
	for i := range ops {
		if op := &ops[i]; op.Kind == event.OpFinish && rec.live[op.Req] != nil {
			rec.live[op.Req].surplus = op.Tokens
			if err := rec.finish(op.Req, op.Reason); err != nil {
				return err
			}
		}
	}
	return nil
}

func (rec *recording) finish(handle int, reason string) error {
	t := rec.live[handle]
	delete(rec.live, handle)
	r := Request{
		ID: t.Name(), Row: t.row, Arrival: t.Queued, Priority: t.Priority, Sketch: t.Sketch,
		InputLength: t.PromptLen, OutputLength: max(t.Generated-t.surplus, t.deltas, 1),
	}
	if t.Arrival != nil {
		r.Arrival = *t.Arrival
	}
	// What may have been a stop string ends after its tokens, as one does, and not at a time.
	switch follow.Reason(rec.state.Header, reason, t.Generated) {
	case event.FinishLength:
		timed := figure.Request{PromptTokens: t.PromptLen, GeneratedTokens: t.Generated}
		timed.Finish(rec.state.Time, reason, figure.Limits{MaxTokens: t.MaxTokens, MaxModelLen: rec.state.Header.Settings.MaxModelLen})
		if timed.Ending == figure.Clipped { // with a longer max_model_len it would go on
			r.OutputLength = min(t.MaxTokens, MaxTokens)
		}
	case event.FinishAbort: // it wanted at least one token more
		r.OutputLength, r.Abort = t.Generated+1, &Abort{At: rec.state.Time}
	case event.FinishRejected:
		r.OutputLength = min(max(t.MaxTokens, 1), MaxTokens)
	}
	if t.traced != nil {
		return rec.keep(r, t.traced)
	}
	return rec.keep(r, t.IDs)
}

// keep adds a request whose hash ids are its blocks' identities, as far as they are known.
func (rec *recording) keep(r Request, ids event.IDs) error {
	if min(r.InputLength, r.OutputLength) < 1 || max(r.InputLength, r.OutputLength) > MaxTokens {
		cause := &input.CellError{Column: "request", Text: r.ID, Problem: errors.New("has no usable prompt or output length")}
		rec.w.skip(&input.Error{File: rec.file.Name, Err: cause})
		return nil
	}
	size := rec.header.Settings.BlockSize
	if size == 0 {
		return rec.add(r)
	}
	ids = event.IDs(nil).AppendRange(ids, 0, (r.InputLength+r.OutputLength)/size)
	if unknown := slices.IndexFunc(ids, func(run event.Run) bool { return run.First <= 0 }); unknown >= 0 {
		ids = ids[:unknown]
	}
	r.HashedTokens = ids.Len() * size
	if ids.Len() > maxIDsOfOne {
		return fmt.Errorf("%w: request %s has more than %d blocks", input.ErrLimit, input.Quote(r.ID), maxIDsOfOne)
	}
	for i := range ids {
		ids[i].First += rec.scope
	}
	if rec.options.IndexOnly {
		r.HashIDs, r.TokenCounts = longBlocks(ids, size)
		return rec.add(r)
	}
	if size != rec.w.HashBlockSize {
		r.TokenCounts = slices.Repeat([]int32{int32(size)}, ids.Len())
	}
	r.HashIDs = slices.Grow(r.HashIDs, ids.Len())
	for _, id := range ids.All() {
		r.HashIDs = append(r.HashIDs, HashID(id))
	}
	return rec.add(r)
}

// longBlocks makes one hash block of each stretch of rising identities, named after its first.
// Where a stretch ends depends only on the identities so far, so requests with equal prefixes are cut alike.
func longBlocks(ids event.IDs, size int) (hashes []HashID, counts []int32) {
	next := int64(0)
	add := func(first int64, blocks int32) {
		if first != next {
			hashes, counts = append(hashes, HashID(first)), append(counts, 0)
		}
		counts[len(counts)-1] += blocks * int32(size)
		next = first + int64(blocks)
	}
	for _, run := range ids {
		if !run.Down {
			add(run.First, run.Len)
			continue
		}
		for i := range int64(run.Len) {
			add(run.First-i, 1)
		}
	}
	return hashes, counts
}

// traceBlocks gives identities to the requests of a snapshot-form file, which has none: a block that a request
// hit holds what the last request to fill it put there, and any other block is new.
func (rec *recording) traceBlocks(patches []event.RequestPatch) {
	if rec.contents == nil {
		rec.contents = map[int32]int64{}
	}
	for _, p := range patches {
		t := rec.live[p.Req]
		for k := p.Keep; t != nil && k < p.Keep+len(p.Blocks); k++ {
			block := p.Blocks[k-p.Keep]
			if k == t.traced.Len() {
				id := rec.contents[block]
				if id == 0 || (k+1)*rec.header.Settings.BlockSize > p.Cached {
					rec.lastID++
					id = rec.lastID
				}
				t.traced = t.traced.Append(id)
			}
			rec.contents[block] = t.traced.At(k)
		}
	}
}
