package fold

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
	"github.com/kvreel/kvreel/recorder/state"
)

// findLike sets which earlier prompt a request's is like, beyond the shared blocks that their identities show.
func (f *Folder) findLike(id history.Ref, live *state.Request, shared int32) {
	if live.Sketch == nil {
		return
	}
	r, size := f.Request(id), f.Header.Settings.BlockSize
	f.sketches.BlockSize = size
	like := f.sketches.Add(sketch.Prompt{
		ID: int32(id), Len: live.PromptLen, Shared: int(shared) * size, Sketch: live.Sketch,
		IDs: event.IDs(nil).AppendRange(live.IDs, 0, live.PromptLen/size),
	})
	if like.Kind != sketch.Unlike {
		r.Like = &history.Like{Likeness: like, Tokens: like.Lost(max(shared*int32(size), r.Hit+r.Loaded))}
	}
}

// keptApart reports whether r's tokens up to end are an earlier prompt's under another salt or adapter.
func keptApart(r *history.Request, end int32) bool {
	return r.Like != nil && end <= r.Like.End && (r.Like.Kind == sketch.OtherSalt || r.Like.Kind == sketch.OtherLoRA)
}
