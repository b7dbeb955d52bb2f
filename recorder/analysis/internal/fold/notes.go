package fold

import "github.com/kvreel/kvreel/recorder/analysis/internal/history"

func (f *Folder) note(n history.Note) {
	n.Time, n.Step = f.Now, f.Steps.Len-1
	f.Notes.Add(n)
}

// smallPool is the most blocks that a pool may have for the eviction of one to be notable.
const smallPool = 1024

// noteEviction joins the evictions of one step. In a large, full pool every decoding request evicts a block now and
// then, which would flood the log, so those are left to the block's own life.
func (f *Folder) noteEviction(id history.Ref, blocks int32) {
	if blocks == 1 && f.Header.Settings.NumBlocks > smallPool {
		return
	}
	last := f.Notes.Last()
	if last == nil || last.Kind != history.NoteEvict || last.Step != f.Steps.Len-1 || last.Time != f.Now || (last.Req != id && blocks > 1) {
		f.note(history.Note{Kind: history.NoteEvict, Req: id, Count: blocks})
		return
	}
	last.Count += blocks
	if last.Req != id {
		last.Req = 0
	}
}

// noteAt is note for something that was noticed late. It takes the time of the latest entry if that is later, so that
// the log stays in order.
func (f *Folder) noteAt(t float64, n history.Note) {
	if last := f.Notes.Last(); last != nil {
		t = max(t, last.Time)
	}
	n.Time, n.Step = t, f.Steps.Len-1
	f.Notes.Add(n)
}
