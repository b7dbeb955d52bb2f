package analysis

import (
	"iter"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
)

var noteKinds = [...]string{"arrive", "admit", "resume", "blocked", "evict", "preempt", "finish", "reset", "gap", "pause", "unpause"}

// Entry is one notable event.
type Entry struct {
	Link
	// Kind is arrive, admit, resume, blocked, evict, preempt, finish, reset, gap, pause or unpause.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Log is the notable events around a time, in order.
type Log struct {
	Entries []Entry `json:"entries"`
	Past    int     `json:"past"` // how many of them are at or before the time
}

// Log returns the last `past` notable events at or before t, and the `next` that follow.
func (a *Analysis) Log(t float64, past, next int) Log {
	h := a.history
	a.folder.SettleClients()
	at := int(h.Notes.Search(func(n *history.Note) bool { return n.Time > t }))
	from, to := at-min(max(past, 0), at), at+min(max(next, 0), int(h.Notes.Len)-at)
	log := Log{Entries: make([]Entry, 0, to-from), Past: at - from}
	for i := from; i < to; i++ {
		log.Entries = append(log.Entries, entryOf(h, new(h.Notes.At(int32(i)))))
	}
	return log
}

// Entries yields every notable event of these kinds, in order.
func (a *Analysis) Entries(kinds ...string) iter.Seq[Entry] {
	h := a.history
	return func(yield func(Entry) bool) {
		a.folder.SettleClients()
		for n := range h.Notes.All() {
			if slices.Contains(kinds, noteKinds[n.Kind]) && !yield(entryOf(h, n)) {
				return
			}
		}
	}
}

func entryOf(h *history.History, n *history.Note) Entry {
	return Entry{linkStep(h, n.Time, n.Step, n.Req), noteKinds[n.Kind], wording.Note(h, n)}
}
