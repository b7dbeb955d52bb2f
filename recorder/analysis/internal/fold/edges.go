package fold

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/follow"
)

// attach notes that the recording begins with this keyframe, which has been applied.
func (f *Folder) attach(k *event.Keyframe) {
	f.Edges.Attached = f.Now
	for _, from := range slices.Concat(k.Running, k.Waiting) {
		if from.Preemptions > 0 {
			f.ByHandle(from.Req).UnseenHighWater = history.Narrow(from.PromptLen + from.Generated - 1)
		}
	}
	if t := &f.State.Totals; t.Queries > 0 { // an imported file's counters run on from before the cut
		f.Counters = append(f.Counters, history.CounterSample{Time: math.Inf(-1), Queries: t.Queries, Hits: t.Hits})
	}
}

func (f *Folder) addEdge(t float64, edge *event.Edge) {
	if edge.End {
		f.Edges.Cut.To = min(f.Edges.Cut.To, t)
	} else {
		f.Edges.Cut.From = max(f.Edges.Cut.From, t)
	}
	if edge.Busy {
		f.Edges.Busy.Include(t)
	}
}

// addLife takes what a cut says of a request that crosses one of its edges. What it says of the time after the cut is
// kept apart, since the request's segments, tokens and blocks do not reach there.
func (f *Folder) addLife(life *event.Life) {
	told, id := follow.FromLife(life, f.Header), f.Handles.Get(life.Req)
	switch r := f.Request(id); {
	case life.Later && id == 0:
		f.Edges.Beyond = append(f.Edges.Beyond, told)
	case life.Later:
		r.Later = told
		f.takeBack(r, max(0, r.Generated-history.Narrow(told.GeneratedTokens))) // they came after a stop string
	case id != 0 && r.Live() && r.LostTokens && int(r.Generated) == told.GeneratedTokens && told.LastToken <= f.Now:
		r.LastToken = told.LastToken // so that a stall across the cut's start is measured
		f.tokenBeforeCut[r.Handle] = told.LastToken
	}
}
