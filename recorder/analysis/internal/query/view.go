package query

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/follow"
)

// View is a recording as figures see it. With only its History set, it stands by itself. A run sets the rest.
type View struct {
	*history.History
	// RunPrompt returns a prompt's pieces, and what an unlimited cache could have given, as the whole run shows them.
	RunPrompt func(history.Ref) (pieces []history.Piece, ideal int32)
	// OwnClients leaves out the clients' requests that no engine saw, which a run keeps in its first file.
	OwnClients bool
	// Decoded has the requests that another engine went on with, and Prefilled those that this one went on with. Such a
	// pair is one request, which counts in the file of its prefill.
	Decoded   map[history.Ref]Half
	Prefilled map[history.Ref]bool
	// Joined says that figures are of whole requests. A half that is in neither map then has no latency.
	Joined bool
	// SerialScope names the file if its numbers for salts and adapters mean something else in the other files.
	SerialScope string
}

// Prompt returns the pieces of an admitted request's prompt, and what an unlimited cache could have given, or -1.
func (v View) Prompt(id history.Ref) (pieces []history.Piece, ideal int32) {
	if v.RunPrompt != nil {
		return v.RunPrompt(id)
	}
	return v.Request(id).Pieces, v.Request(id).Ideal
}

// lastHalf returns where a request's output was generated.
func (v View) lastHalf(id history.Ref) (*history.History, *history.Request) {
	if half, split := v.Decoded[id]; split {
		return half.History, half.Request(half.Ref)
	}
	return v.History, v.Request(id)
}

// Arrivals is like the function of that name, and counts a request that two engines served once.
func (v View) Arrivals(within history.Range) iter.Seq2[history.Ref, follow.Request] {
	return func(yield func(history.Ref, follow.Request) bool) {
		for id, o := range Arrivals(v.History, within) {
			if !v.Prefilled[id] && !yield(id, v.whole(id, o)) {
				return
			}
		}
	}
}

// whole turns the outcome of a half into that of its request.
func (v View) whole(id history.Ref, o follow.Request) follow.Request {
	if decode, split := v.Decoded[id]; split {
		return Joined(Half{v.History, id}, decode)
	}
	if v.Joined {
		return withoutOtherHalf(v.Request(id).Role(), o)
	}
	return o
}

// Completed counts the requests that completed in a range, whenever they arrived.
func (v View) Completed(within history.Range) (n int) {
	for id, o := range v.Arrivals(history.Range{}) {
		if id != 0 && within.Has(o.End) && o.Ending == figure.Completed {
			n++
		}
	}
	return n
}

// Generated counts the tokens that came in a range, without those that a prefill engine made and nobody received.
func (v View) Generated(within history.Range) int {
	tokens := GeneratedWithin(v.History, within)
	if !v.Joined || v.Roles[history.Prefills] == 0 {
		return tokens
	}
	for _, r := range v.Within(history.Range{}) {
		if r.Role() == history.Prefills && r.Generated > 0 && within.Has(r.FirstToken) {
			tokens -= int(r.Generated)
		}
	}
	return tokens
}

// ttftByCause is TTFTByCause for a request that may have a decode half.
func (v View) ttftByCause(t Timed) [history.NumCauses]float64 {
	if decode, split := v.Decoded[t.Ref]; split {
		return joinedTTFT(Half{v.History, t.Ref}, decode, t.TTFT)
	}
	return TTFTByCause(v.History, t)
}

// Views are the recordings that figures are pooled over: one, an engine's or a run's. Their methods take a range as the
// user gave it.
type Views []View

// Alone returns the view of a recording by itself.
func Alone(h *history.History) Views { return Views{{History: h}} }

// HaveCauses reports whether every recording says why its scheduler did what it did.
func (all Views) HaveCauses() bool {
	return !slices.ContainsFunc(all, func(v View) bool { return !v.HasCauses() })
}

// spanOf returns the part of a range that lies between the earliest and the latest of each recording's own.
func (all Views) spanOf(within history.Range, own func(*history.History, history.Range) history.Range) history.Range {
	var span figure.Span
	for _, v := range all {
		if r := own(v.History, history.Range{}); len(all) == 1 || v.First <= v.Now {
			span.Include(r.From)
			span.Include(r.To)
		}
	}
	return within.ClippedTo(span.From, span.To)
}

// Clip returns the part of a range in which some recording shows anything.
func (all Views) Clip(within history.Range) history.Range {
	return all.spanOf(within, (*history.History).Clip)
}

// Watched returns the part of a range in which some recording shows everything.
func (all Views) Watched(within history.Range) history.Range {
	return all.spanOf(within, (*history.History).Watched)
}

// Busy returns the part of a range that lies between the first arrival and the last end.
func (all Views) Busy(within history.Range) figure.Span {
	var busy figure.Span
	for _, v := range all {
		if v.Edges.Busy.Known {
			busy.Include(v.Edges.Busy.From)
			busy.Include(v.Edges.Busy.To)
		}
		for _, r := range v.Within(history.Range{}) {
			busy.Include(r.Start())
			busy.Include(v.EndOf(r))
		}
		for _, o := range v.Edges.Beyond {
			busy.Include(o.Start)
		}
	}
	watched := all.Watched(within)
	return busy.Within(watched.From, watched.To)
}

// Requests counts those that arrived in a range.
func (all Views) Requests(within history.Range) (n int) {
	for _, v := range all {
		for range v.Arrivals(v.Asked(within)) {
			n++
		}
	}
	return n
}

// Timings pools the durations of a range.
func (all Views) Timings(within history.Range) *Timings {
	t := new(Timings)
	for _, v := range all {
		t.Include(v, v.Asked(within))
	}
	return t
}

// timedIn is a request of one of several recordings.
type timedIn struct {
	Timed
	view *View
}

// timed returns the requests that arrived in a range and have a TTFT.
func (all Views) timed(within history.Range) (timed []timedIn) {
	for i, v := range all {
		for id, o := range v.Arrivals(v.Asked(within)) {
			if Known(o.TTFT()) {
				timed = append(timed, timedIn{Timed{id, o.TTFT()}, &all[i]})
			}
		}
	}
	return timed
}

func meanTTFT(timed []timedIn) (mean [history.NumCauses]float64) {
	for _, t := range timed {
		for c, s := range t.view.ttftByCause(t.Timed) {
			mean[c] += s / float64(len(timed))
		}
	}
	return mean
}

// MeanTTFT returns the mean time to first token of the requests that arrived in a range, by cause.
func (all Views) MeanTTFT(within history.Range) [history.NumCauses]float64 {
	return meanTTFT(all.timed(within))
}

// Slowest returns the mean TTFT of the slowest 5% of requests, by cause and in all.
func (all Views) Slowest(within history.Range) (byCause [history.NumCauses]float64, total float64) {
	timed := all.timed(within)
	slices.SortStableFunc(timed, func(x, y timedIn) int { return cmp.Compare(y.TTFT, x.TTFT) })
	for c, s := range meanTTFT(timed[:(len(timed)+19)/20]) {
		byCause[c], total = s, total+s
		if len(timed) == 0 || (s == 0 && !all.HaveCauses()) {
			byCause[c] = math.NaN()
		}
	}
	if len(timed) == 0 {
		total = math.NaN()
	}
	return byCause, total
}
