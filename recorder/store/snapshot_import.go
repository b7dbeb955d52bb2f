package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// maxEarlyBytes bounds the lines that are held back while the first snapshot, which gives the header, is looked for.
const maxEarlyBytes = 64 << 20

// maxEnded bounds the search among requests that have just ended.
const maxEnded = 1024

// importer turns snapshot-form lines into requests and patches.
type importer struct {
	line    snapshotLine
	early   []earlyLine
	queue   []event.Event // the events of the latest line
	next    int           // in queue
	refs    []int32
	hashed  []bool
	byID    map[string]*tracked
	bySeq   map[int]*tracked
	handles int
	lines   int
	listed  [2][]*tracked // running and waiting, as of the latest snapshot
	before  []*tracked    // both, as of the one before it
	patch   event.Patch
	ended   []*tracked // since the step before the latest line, which may still name them
}

type earlyLine struct {
	text   []byte
	number int
}

// tracked is what the patches so far say of a live request.
type tracked struct {
	event.RequestPatch // Blocks is the whole table
	id                 string
	seq                int
	listedOn           int // the latest line whose snapshot has it
	hasSeq, gone       bool
}

// importHeader reads up to the first snapshot, and makes the header that the form lacks.
func (r *Reader) importHeader(text []byte) (err error) {
	im := &importer{byID: map[string]*tracked{}, bySeq: map[int]*tracked{}}
	l := &im.line
	for size := 0; !l.hasPool && size < maxEarlyBytes && err == nil; size += len(text) {
		if err := l.parse(text); err != nil {
			return r.fail(err)
		}
		if im.early = append(im.early, earlyLine{bytes.Clone(text), r.line}); len(im.early) == 1 {
			r.Start = l.time
		}
		if err := r.checkImportable(l, text); err != nil {
			return r.fail(err)
		}
		if !l.hasPool {
			text, err = r.record()
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	h := &event.Header{Version: event.Version, Source: event.Imported, Model: l.model, Counters: event.Counters{Unit: "blocks"}}
	if l.hasPool {
		h.Settings = l.settings
		h.Settings.NumBlocks = max(l.settings.NumBlocks, len(l.refs), len(l.hashed))
		h.Groups = []event.Group{{Kind: event.FullAttention, BlockSize: h.Settings.BlockSize}}
	}
	if err := h.Validate(); err != nil {
		return r.fail(err)
	}
	im.refs, im.hashed = make([]int32, h.Settings.NumBlocks), make([]bool, h.Settings.NumBlocks)
	l.step, l.time = 0, r.Start
	r.Header, r.importer = h, im
	return nil
}

// checkImportable tells a recording that has lost its header from the snapshot form, which never had one.
func (r *Reader) checkImportable(l *snapshotLine, text []byte) error {
	lost := errors.New("the header, which must be the first line, is missing; to cut a recording, use `kvreel convert --from --to`")
	if string(l.kind) == "request" && l.request.id == nil && !l.request.hasSeq {
		return lost
	}
	if l.isOwnKind() {
		return nil
	}
	e, err := r.decoder.Decode(text)
	if err == nil && !e.IsAnnotation() {
		return lost
	}
	return err
}

func (r *Reader) nextImported() (*event.Event, error) {
	im := r.importer
	for im.next == len(im.queue) {
		var text []byte
		parse := func(line []byte) error {
			text = line
			return errors.Join(im.line.parse(text), r.checkImportable(&im.line, text))
		}
		var err error
		if len(im.early) > 0 {
			r.line = im.early[0].number
			err, im.early = r.fail(parse(im.early[0].text)), im.early[1:]
		} else {
			err = r.parseRecord(parse)
		}
		if err != nil {
			return nil, err
		}
		im.queue, im.next = im.queue[:0], 0
		if !im.line.isOwnKind() {
			return r.decoder.Decode(text)
		}
		if err := im.convert(); err != nil {
			return nil, r.fail(err)
		}
	}
	im.next++
	return &im.queue[im.next-1], nil
}

func (im *importer) emit(p event.Payload) {
	im.queue = append(im.queue, event.Event{Step: im.line.step, Time: im.line.time, Payload: p})
}

func (im *importer) convert() error {
	l := &im.line
	im.lines++
	if string(l.kind) == "request" {
		if im.find(l.request.mention) == nil { // a snapshot may have shown it first
			im.add(l.request.mention, event.Request{PromptLen: l.request.promptLen, MaxTokens: l.limit, Prompt: l.prompt})
		}
		return nil
	}
	p := &im.patch
	*p = event.Patch{Blocks: p.Blocks[:0], Requests: p.Requests[:0], Running: p.Running[:0], Waiting: p.Waiting[:0]}
	im.before = append(append(im.before[:0], im.listed[0]...), im.listed[1]...)
	if l.hasPool {
		if err := im.diffPool(); err != nil {
			return err
		}
		im.listed = [2][]*tracked{im.diffSequences(im.listed[0][:0], l.running), im.diffSequences(im.listed[1][:0], l.waiting)}
	}
	var ended []*tracked
	if string(l.kind) == "step" {
		ended, im.ended = im.report(), im.ended[:0]
	}
	if im.removeUnlisted(ended); l.hasPool {
		im.removeUnlisted(im.before)
	}
	for i, handles := range []*[]int{&p.Running, &p.Waiting} {
		im.listed[i] = slices.DeleteFunc(im.listed[i], func(t *tracked) bool { return t.gone })
		for _, t := range im.listed[i] {
			*handles = append(*handles, t.Req)
		}
	}
	im.emit(p)
	return nil
}

func (im *importer) diffPool() error {
	l, size := &im.line, len(im.refs)
	if n := max(len(l.refs), len(l.hashed)); n > size {
		return fmt.Errorf("the pool has %d blocks here and had %d at first: split the file where the engine restarted", n, size)
	}
	refs := append(l.refs, make([]int32, size-len(l.refs))...)      //nolint:gocritic // the two buffers swap below
	hashed := append(l.hashed, make([]bool, size-len(l.hashed))...) //nolint:gocritic
	oldRefs, oldHashed := im.refs[:len(refs)], im.hashed[:len(refs)]
	nextRefs, nextHashed := firstDifference(refs, oldRefs, 0), firstDifference(hashed, oldHashed, 0)
	for b := min(nextRefs, nextHashed); b < size; b = min(nextRefs, nextHashed) {
		change := event.BlockState{Block: int32(b), Refs: refs[b]}
		if hashed[b] {
			change.ID = event.UnknownID
		}
		im.patch.Blocks = append(im.patch.Blocks, change)
		if b == nextRefs {
			nextRefs = firstDifference(refs, oldRefs, b+1)
		}
		if b == nextHashed {
			nextHashed = firstDifference(hashed, oldHashed, b+1)
		}
	}
	im.refs, im.hashed, l.refs, l.hashed = refs, hashed, oldRefs, oldHashed
	im.patch.Pool = new(l.pool)
	return nil
}

// firstDifference returns the first index from i at which a and b differ or one ends. Little changes in a step, so it
// takes eight at a time.
func firstDifference[T int32 | bool](a, b []T, i int) int {
	n := min(len(a), len(b))
	for ; i+8 <= n; i += 8 {
		x, y := (*[8]T)(a[i:]), (*[8]T)(b[i:])
		if x[0] != y[0] || x[1] != y[1] || x[2] != y[2] || x[3] != y[3] || x[4] != y[4] || x[5] != y[5] || x[6] != y[6] || x[7] != y[7] {
			break
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

// diffSequences patches the requests of one list, and appends them to listed. One that a snapshot lists twice keeps its
// first place.
func (im *importer) diffSequences(listed []*tracked, list []sequence) []*tracked {
	for i := range list {
		q := &list[i]
		t := im.find(q.mention)
		if t == nil {
			t = im.add(q.mention, event.Request{PromptLen: q.promptLen, Unseen: true})
		}
		if t.listedOn == im.lines {
			continue
		}
		listed, t.listedOn = append(listed, t), im.lines
		keep := firstDifference(t.Blocks, q.table, 0)
		if t.Status == string(q.status) && t.PromptLen == q.promptLen && t.Generated == q.generated &&
			t.Computed == q.computed && t.Cached == q.cached && keep == len(t.Blocks) && keep == len(q.table) {
			continue
		}
		if t.Status != string(q.status) {
			t.Status = string(q.status)
		}
		t.PromptLen, t.Generated, t.Computed, t.Cached = q.promptLen, q.generated, q.computed, q.cached
		t.Blocks = append(t.Blocks[:keep], q.table[keep:]...)
		change := t.RequestPatch
		change.Keep, change.Blocks = keep, t.Blocks[keep:]
		im.patch.Requests = append(im.patch.Requests, change)
	}
	return listed
}

// report fills in what the step says of itself, and returns the requests that have ended by its account.
func (im *importer) report() (finished []*tracked) {
	l := &im.line
	report := new(l.report)
	known := func(m mention) *tracked {
		if t := im.find(m); t != nil {
			return t
		}
		// Under async scheduling, a step may preempt a request that the step before it then finishes.
		if i := slices.IndexFunc(im.ended, m.names); i >= 0 {
			return im.ended[i]
		}
		t := im.add(m, event.Request{Unseen: true})
		if l.hasPool { // which does not list it
			finished = append(finished, t)
		}
		return t
	}
	report.Deltas = make([]event.Delta, 0, len(l.deltas))
	for _, d := range l.deltas {
		t := known(d.mention)
		report.Deltas = append(report.Deltas, event.Delta{Req: t.Req, Text: string(d.text), Finished: d.finished, Reason: string(d.reason)})
		if d.finished {
			finished = append(finished, t)
		}
	}
	for _, m := range l.finished {
		t := known(m)
		report.Finished, finished = append(report.Finished, t.Req), append(finished, t)
	}
	for _, m := range l.admitted {
		report.Admitted = append(report.Admitted, known(m).Req)
	}
	for _, m := range l.preempted {
		report.Preempted = append(report.Preempted, known(m).Req)
	}
	im.patch.Report = report
	return finished
}

func (m mention) names(t *tracked) bool {
	if m.id != nil {
		return t.id == string(m.id)
	}
	return t.hasSeq && t.seq == m.seq
}

func (im *importer) find(m mention) *tracked {
	if m.id != nil {
		return im.byID[string(m.id)]
	}
	return im.bySeq[m.seq]
}

func (im *importer) add(m mention, request event.Request) *tracked {
	im.handles++
	t := &tracked{RequestPatch: event.RequestPatch{Req: im.handles, PromptLen: request.PromptLen}, id: string(m.id), seq: m.seq}
	request.Req, request.ID = t.Req, t.id
	if m.id != nil {
		im.byID[t.id] = t
	}
	if t.hasSeq = m.hasSeq || m.id == nil; t.hasSeq {
		if im.bySeq[m.seq] = t; m.seq != t.Req {
			request.SeqID = new(m.seq)
		}
	}
	im.emit(&request)
	return t
}

func (im *importer) removeUnlisted(requests []*tracked) {
	for _, t := range requests {
		if !t.gone && t.listedOn != im.lines {
			im.remove(t)
		}
	}
}

func (im *importer) remove(t *tracked) {
	if t.gone = true; len(im.ended) < maxEnded {
		im.ended = append(im.ended, t)
	}
	im.patch.Gone = append(im.patch.Gone, t.Req)
	delete(im.byID, t.id)
	if im.bySeq[t.seq] == t {
		delete(im.bySeq, t.seq)
	}
}
