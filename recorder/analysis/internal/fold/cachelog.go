package fold

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// This file writes the history.CacheLog. Each function does nothing in a recording that has none.

// groupIdentity is an identity in one cache group of a hybrid model.
type groupIdentity struct {
	identity int64
	group    int
}

// logCopies logs an identity's first copy, or the loss of its last. The block has just been counted, by 1 or -1.
func (f *Folder) logCopies(block int32, identity int64, by int) {
	if f.Cache == nil || identity <= 0 {
		return
	}
	if f.hashedFor == nil {
		f.logCount(identity, 0, int(f.Identities.Flags(identity)&history.MaxCopies), by)
		return
	}
	if by > 0 {
		f.loggedFor[block] = f.hashedFor[block]
	}
	f.logGroupCopies(block, identity, by)
}

// logGroupCopies keeps its own counts, since those in Holdings stop at a limit.
func (f *Folder) logGroupCopies(block int32, identity int64, by int) {
	key := groupIdentity{identity, int(f.loggedFor[block])}
	copies := f.groupCopies[key] + by
	f.groupCopies[key] = copies
	if copies == 0 {
		delete(f.groupCopies, key)
	} else {
		*f.onceHeld.At(key.group, identity) = 1
	}
	f.logCount(identity, key.group, copies, by)
}

// logGroupOf notes the group of cached blocks that were filled out of sight, now that they are in one of its tables.
// Without this, a system prompt from before the recording would leave every hit in doubt.
func (f *Folder) logGroupOf(blocks []int32, group int) {
	if f.Cache == nil || f.hashedFor == nil {
		return
	}
	for _, b := range blocks {
		if identity := f.State.Pool.IDs[b]; identity > 0 && f.loggedFor[b] == history.AnyGroup {
			f.logGroupCopies(b, identity, -1)
			f.loggedFor[b] = int8(group)
			f.logGroupCopies(b, identity, 1)
		}
	}
}

func (f *Folder) logCount(identity int64, group, copies, by int) {
	switch {
	case copies == 0:
		f.Cache.Add(f.Now, history.CacheLost, group, identity)
	case copies == 1 && by > 0:
		f.Cache.Add(f.Now, history.CacheGained, group, identity)
	}
}

func (f *Folder) logNamed(ids event.IDs) {
	if f.Cache == nil {
		return
	}
	for _, identity := range ids.All() {
		if identity > 0 {
			f.Cache.Add(f.Now, history.CacheNamed, 0, identity)
		}
	}
}

func (f *Folder) keepPrompt(id history.Ref, ids event.IDs) {
	if f.Cache == nil {
		return
	}
	for f.Cache.Prompts.Len <= int32(id) {
		f.Cache.Prompts.Add(nil)
	}
	*f.Cache.Prompts.At(int32(id)) = event.IDs(nil).AppendRange(ids, 0, int(f.Request(id).PromptLen)/f.Header.Settings.BlockSize)
}

func (f *Folder) logAdmission(id history.Ref, ids event.IDs) {
	if f.Cache != nil {
		f.keepPrompt(id, ids)
		f.Cache.Entries.Add(history.CacheEntry{Time: f.Now, Kind: history.CacheAsked, First: int64(id)})
	}
}

func (f *Folder) logSight(kind history.CacheEvent) { f.logSightAt(f.Now, kind) }

func (f *Folder) logSightAt(t float64, kind history.CacheEvent) {
	if f.Cache != nil {
		f.Cache.Entries.Add(history.CacheEntry{Time: t, Kind: kind})
	}
}

// logUnseenPast says that the engine was at work before the recording began.
func (f *Folder) logUnseenPast() { f.logSightAt(math.Inf(-1), history.SightLost) }

func (f *Folder) logQueue() {
	if f.Cache == nil {
		return
	}
	now := history.Queue{Time: f.Now, Running: int32(len(f.State.Running)), Waiting: int32(len(f.State.Waiting))}
	switch last := f.Cache.Queues.Last(); {
	case last != nil && last.Running == now.Running && last.Waiting == now.Waiting:
	case last != nil && last.Time == now.Time:
		*last = now
	default:
		f.Cache.Queues.Add(now)
	}
}

// end takes in the recording's last line. A simulated engine has only run out of work, and keeps its cache.
func (f *Folder) end(t float64) {
	if f.Header.Source != event.Simulated && math.IsInf(f.Stopped, 1) {
		f.Stopped = max(t, f.Now)
		if f.Edges.IsCutAtEnd() {
			f.Stopped = max(f.Stopped, f.Edges.Cut.To)
		}
		f.logSightAt(math.Nextafter(f.Stopped, math.Inf(1)), history.SightLost)
	}
}
