package fold

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// newRequest adds a request whose life is known from start, with that cause.
func (f *Folder) newRequest(p *event.Request, start float64, c history.Cause) (history.Ref, *history.Request) {
	nan := math.NaN()
	id := history.Ref(f.Requests.Add(history.Request{
		Handle: p.Req, ID: p.ID, TraceID: p.TraceID, PromptLen: history.Narrow(p.PromptLen), Priority: history.Narrow(p.Priority), Hit: -1, Ideal: -1,
		MaxTokens: history.Narrow(p.MaxTokens), NoLookup: p.NoLookup, Half: p.Half,
		Segments: append(make([]history.Segment, 0, 4), history.Segment{Start: start, Cause: c}), Phase: history.Queued,
		Arrival: nan, FirstToken: nan, LastToken: nan, End: nan, Admitted: start,
	}))
	r := f.Request(id)
	f.Roles[r.Role()]++
	if k := p.Sketch; k != nil {
		r.Sketched, r.Salt, r.LoRA, r.LoRAName = true, k.Salt, k.LoRA, k.LoRAName
	}
	if p.Prompt != "" || len(p.Pieces) > 0 {
		r.Text = &history.Text{Prompt: p.Prompt, Pieces: slices.Clone(p.Pieces)}
	}
	f.First = min(f.First, start)
	f.Handles.Set(p.Req, id)
	r.Row = f.Rows.Place(id, start)
	return id, r
}

func (f *Folder) arrive(p *event.Request) {
	start, first := f.Now, history.Before
	if p.Arrival != nil {
		start = min(start, *p.Arrival)
	}
	if p.Unseen {
		first = history.Unknown
	}
	id, r := f.newRequest(p, start, first)
	r.Partial = p.Unseen
	if p.Arrival != nil || !p.Unseen {
		r.Arrival = start
	}
	if f.HasCauses() {
		f.arrivals = append(f.arrivals, id)
	} else if !p.Unseen {
		r.SetPhase(f.Now, history.Queued)
	}
	f.note(history.Note{Kind: history.NoteArrive, Req: id})
}
