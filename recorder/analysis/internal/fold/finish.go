package fold

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/follow"
	"github.com/kvreel/kvreel/recorder/state"
)

// stopString is a request that ended on a stop string, and how many tokens it generated after that.
type stopString struct {
	id    history.Ref
	extra int
}

func (f *Folder) finish(id history.Ref, reason string) {
	r := f.Request(id)
	r.End, r.Reason = f.Now, f.Intern(reason)
	f.Rows.Free(r.Row, f.Now)
	f.endLoss(r, f.Now)
	f.note(history.Note{Kind: history.NoteFinish, Req: id})
}

// onFinish takes in a finish op. vLLM's front end looks for stop strings, and ends such a request by aborting it.
func (f *Folder) onFinish(id history.Ref, op *event.Op, live *state.Request) {
	reason := follow.Reason(f.Header, op.Reason, live.Generated)
	f.finish(id, reason)
	if reason == event.FinishStop && (op.Tokens > 0 || f.betweenSteps) {
		f.stopStrings = append(f.stopStrings, stopString{id, op.Tokens})
	}
	f.believeClient(id)
}

// believeClient settles how a request ended, where only its client knows.
func (f *Folder) believeClient(id history.Ref) {
	r := f.Request(id)
	if id == 0 || r.Client == nil || f.Words[r.Reason] != history.FinishStopOrAbort {
		return
	}
	if r.Client.Failure != "" || r.Client.Reason != event.FinishStop {
		r.Reason = f.Intern(event.FinishAbort)
		return
	}
	r.Reason = f.Intern(event.FinishStop)
	stop := stopString{id: id}
	if r.Client.GeneratedTokens > 0 {
		stop.extra = int(r.Generated) - r.Client.GeneratedTokens
	}
	f.stopStrings = append(f.stopStrings, stop)
}

// endAtStopStrings makes the requests that the latest event ended on a stop string end with the last token that their
// clients got. It runs after the event, which may have given them tokens too.
func (f *Folder) endAtStopStrings() {
	for _, stop := range f.stopStrings {
		r := f.Request(stop.id)
		f.takeBack(r, int32(max(0, min(stop.extra, int(r.Generated)-1))))
		if r.LastToken < r.End {
			r.End = r.LastToken
			for n := len(r.Segments); n > 1 && r.Segments[n-1].Start >= r.End; n-- {
				r.Segments = r.Segments[:n-1]
			}
		}
	}
	f.stopStrings = f.stopStrings[:0]
}

// takeBack removes r's last tokens, and the outputs that had no others.
func (f *Folder) takeBack(r *history.Request, tokens int32) {
	if tokens == 0 {
		return
	}
	r.Generated -= tokens
	for tokens > 0 && len(r.Tokens) > 0 && !math.IsNaN(r.LastToken) {
		run := &r.Tokens[len(r.Tokens)-1]
		index := run.Last()
		size := max(int32(uint8(r.OutputSizes)), 1) // further back than OutputSizes goes, outputs count as one token
		f.countOutputs(index, -min(size, tokens))
		if size > tokens {
			break
		}
		tokens, r.OutputSizes = tokens-size, r.OutputSizes>>8
		run.Count--
		if run.Count == 0 {
			r.Tokens = r.Tokens[:len(r.Tokens)-1]
		}
		removed := r.LastToken
		r.LastToken = f.tokenBefore(r)
		f.dropTokenGap(index, float32(removed-r.LastToken))
	}
	if !r.LostTokens {
		r.WorstGap = f.worstGap(r)
	}
}

// tokenBefore returns the time of the output before the one that was just taken back, or NaN if a gap may hide it.
func (f *Folder) tokenBefore(r *history.Request) float64 {
	if r.LostTokens && len(f.Gaps) > 0 {
		return math.NaN()
	}
	if len(r.Tokens) > 0 {
		return f.Steps.At(r.Tokens[len(r.Tokens)-1].Last()).End
	}
	if before, told := f.tokenBeforeCut[r.Handle]; told {
		return before
	}
	return math.NaN()
}

func (f *Folder) dropTokenGap(step int32, seconds float32) {
	for i := f.TokenGaps.Search(func(g *history.TokenGap) bool { return g.Step >= step }); i < f.TokenGaps.Len; i++ {
		g := f.TokenGaps.Edit(i)
		if g.Step != step {
			return
		}
		if g.Seconds == seconds {
			g.Count--
			if g.Count == 0 {
				g.Seconds = float32(math.NaN())
			}
			return
		}
	}
}

func (f *Folder) worstGap(r *history.Request) (worst float32) {
	previous := r.FirstToken
	for t := range f.OutputTimes(r) {
		worst, previous = max(worst, float32(t-previous)), t
	}
	return worst
}
