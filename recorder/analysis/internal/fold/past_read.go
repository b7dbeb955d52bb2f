package fold

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
)

// toldPast is an event.Past that waits for its keyframe.
type toldPast struct {
	*event.Past
	time float64
}

// awaitKeyframe keeps a past until the first change of state, unless it cannot be this recording's.
func (f *Folder) awaitKeyframe(t float64, p *event.Past) {
	groups := int64(len(f.Header.Groups))
	if f.started || !f.HasCauses() || p.Validate() != nil || len(p.Seen.Groups) != f.groupColumns() || len(p.BlockGroups) != len(f.hashedFor) ||
		slices.ContainsFunc(p.BlockGroups, func(g int64) bool { return g < -groups || g > groups }) {
		return
	}
	f.told = toldPast{p, t}
}

// beginPast takes in what must be known before the first keyframe's pool is.
func (f *Folder) beginPast(p *event.Past) {
	f.History.Past = history.Past{Told: true, Gaps: p.Gaps, Dropped: p.Dropped, Roles: p.Roles, For: slices.Clone(p.For)}
	f.Blind = max(f.Blind, history.Blindness(slices.Index(blindWords, p.Blind)))
	f.MidRun, f.since = f.Blind == history.BegunLater, max(f.since, min(p.Since, f.Now))
	for _, group := range p.BlockGroups {
		f.filledEarlierFor = append(f.filledEarlierFor, int8(max(group, 0)-1))
	}
	f.logUnseenPast()
}

// recall takes in the rest of the past, once the first keyframe's pool and requests are known.
func (f *Folder) recall(p *event.Past) {
	refs := f.recallRequests(p)
	entries := f.recallEvictions(p, refs)
	seen := &p.Seen
	for i, first := range seen.First {
		m := history.Memory{Claimant: refs[seen.Request[i]], Evicted: seen.Eviction[i] > 0, Entry: entries[seen.Eviction[i]], Kept: seen.Kept[i] == 1}
		f.Identities.Recall(first, int32(seen.Len[i]), m)
	}
	for i, column := range seen.Groups {
		f.recallGroup(p, i-1, column)
	}
	f.sketches.BlockSize = f.Header.Settings.BlockSize
	for _, prompt := range p.Prompts {
		id := refs[prompt.Request]
		length := int(f.Outline(id).PromptLen)
		f.sketches.Add(sketch.Prompt{ID: int32(id), Len: length, Shared: length, IDs: slices.Clone(prompt.IDs), Sketch: &prompt.Sketch})
	}
	if f.Cache != nil {
		f.logPast(p)
	}
}

// recallRequests returns the Ref for each row's number. Those that are still live have their own.
func (f *Folder) recallRequests(p *event.Past) []history.Ref {
	q, past := &p.Requests, &f.History.Past
	refs := make([]history.Ref, 1+len(q.Req))
	for i, handle := range q.Req {
		refs[i+1] = f.Handles.Get(int(handle))
		if refs[i+1] == 0 {
			past.Requests = append(past.Requests, history.EarlierRequest{
				Handle: int(handle), ID: q.ID[i], Until: float64(q.Until[i]) / 1e6, PromptLen: int32(q.PromptLen[i]), Generated: int32(q.Generated[i]),
			})
			refs[i+1] = history.Ref(-len(past.Requests))
		}
	}
	return refs
}

// recallEvictions returns the journal's entry for each row's number.
func (f *Folder) recallEvictions(p *event.Past, refs []history.Ref) []int32 {
	e := &p.Evictions
	entries := make([]int32, 1+len(e.Time))
	var churn []churnSample
	for i, t := range e.Time {
		entries[i+1] = f.Journal.AddEarlier(min(float64(t)/1e6, f.Now), refs[e.Request[i]], evictionCauses[e.Cause[i]])
		if i == 0 || e.Later[i] != e.Later[i-1] {
			churn = append(churn, churnSample{entries[i+1], f.State.Totals.Evictions - int(e.Later[i])})
		}
	}
	f.churn = append(churn, f.churn...)
	return entries
}

func (f *Folder) recallGroup(p *event.Past, group int, values event.Column) {
	for i, value := range values {
		held := history.Holding(value&^onceHeldBit) << holdingShift
		for n := int64(0); n < p.Seen.Len[i] && value != 0; n++ {
			*f.Holdings.At(group, p.Seen.First[i]+n) |= held
			if value&onceHeldBit != 0 {
				*f.onceHeld.At(group, p.Seen.First[i]+n) = 1
			}
		}
	}
}

// logPast tells the run what this engine had seen and cached.
func (f *Folder) logPast(p *event.Past) {
	seen := &p.Seen
	logRows := func(kind history.CacheEvent, group int, applies func(row int) bool) {
		for i, first := range seen.First {
			for n := int64(0); n < seen.Len[i] && applies(i); n++ {
				f.Cache.Add(f.Now, kind, group, first+n)
			}
		}
	}
	logRows(history.CacheNamed, 0, func(int) bool { return true })
	if f.hashedFor == nil {
		logRows(history.CacheHad, 0, func(row int) bool { return seen.Eviction[row] > 0 })
	} else {
		for i, column := range seen.Groups {
			logRows(history.CacheHad, i-1, func(row int) bool { return column[row]&onceHeldBit != 0 })
		}
	}
	for b, group := range p.BlockGroups {
		if group < 0 {
			f.logGroupOf([]int32{int32(b)}, int(-group-1))
		}
	}
	if f.Blind == history.Sighted {
		f.logSight(history.SightRecalled)
	}
	// All this was so before the keyframe's time, at which an engine of a lower rank may admit a request.
	for i := range f.Cache.Entries.Len {
		e := f.Cache.Entries.At(i)
		e.Time = min(e.Time, math.Nextafter(f.Now, math.Inf(-1)))
	}
}

// hadGaps reports whether events were lost, in the recording or before it.
func (f *Folder) hadGaps() bool { return len(f.Gaps) > 0 || f.History.Past.Gaps }
