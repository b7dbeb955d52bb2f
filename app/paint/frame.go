package paint

import (
	"slices"

	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

// Seconds of the viewer's time, whatever the speed.
const (
	FadeSeconds = 0.7 // for which a mark shows
	GrowSeconds = 0.4 // for a line to reach its block, or a step's tokens to fill their slots
)

// Frame is all that a picture depends on.
type Frame struct {
	*player.Player
	View    *view.View
	Palette *Palette
	Moving  bool // time is running, so that marks fade
	// What happened up to StoppedAt has had Rested more seconds to grow, because the player stood still there.
	StoppedAt, Rested float64
	Calm              bool // the user prefers reduced motion
	// Prefix, if set, is selected in place of a request of this recording: that request went to another replica.
	Prefix *Prefix
	// Details, if set, is asked about a few requests. It is no function, so that frames can be compared.
	Details Details
}

// Details has the analyses of requests.
type Details interface {
	// Request returns nil while the analysis is under way.
	Request(req int) *analysis.Detail
}

// DetailsFunc makes Details of a function.
type DetailsFunc func(req int) *analysis.Detail

// Request implements Details.
func (f DetailsFunc) Request(req int) *analysis.Detail { return f(req) }

// MarkWindow returns for how many seconds of the recording a mark shows.
func MarkWindow(speed float64) float64 { return min(FadeSeconds*speed, 2) }

// strength returns how brightly a mark shows, from 0 to 1. A still picture shows those of its step in full.
func (f *Frame) strength(m *player.Mark) float64 {
	age, window := f.Time-m.Time, MarkWindow(f.View.Speed)
	if f.Moving {
		if f.Calm {
			return 0
		}
		return clamp(1-age/window, 0, 1)
	}
	if last := f.State.Last; last != nil && m.Time >= last.Start && (!last.Done || age <= window) {
		return 1
	}
	return 0
}

// grown returns how far the animation of something that happened at t has come, from 0 to 1.
func (f *Frame) grown(t float64) float64 {
	seconds := (f.Time - t) / f.View.Speed
	if t <= f.StoppedAt {
		seconds += f.Rested
	}
	if f.Calm {
		return 1
	}
	share := clamp(seconds/GrowSeconds, 0, 1)
	return share * (2 - share)
}

// markColour returns the colour of a flash. It is lighter than the block's own in either theme, and keeps its hue.
func (f *Frame) markColour(kind player.Kind) Colour {
	p := f.Palette
	switch kind {
	case player.Hit:
		return p.Shared.towards(rgb(255, 215, 245), 0.7)
	case player.Released:
		return p.Cached.towards(rgb(110, 255, 220), 0.7)
	case player.Evicted:
		return p.Evicted
	case player.Preempted:
		return p.Preempted
	}
	return p.Used.towards(rgb(190, 235, 255), 0.7)
}

// selectedBlocks returns the selected request's table, or the blocks that hold Prefix.
func (f *Frame) selectedBlocks() []int32 {
	if r := f.State.Request(f.View.Req); r != nil {
		return slices.Concat(r.Tables...)
	}
	if f.Prefix != nil {
		return f.Prefix.Blocks(&f.State.Pool, nil)
	}
	return nil
}

func (f *Frame) blockColour(b int32) Colour {
	switch pool := &f.State.Pool; {
	case pool.Refs[b] > 1:
		return f.Palette.Shared
	case pool.Refs[b] == 1:
		return f.Palette.Used
	case pool.IDs[b] != 0:
		return f.Palette.Cached
	}
	return f.Palette.Empty
}

// Name returns what the viewer calls a request, as the analysis's sentences do.
func Name(r *state.Request) string { return analysis.Name(r.Req, r.ID) }

// nameOf names a request that may have ended.
func (f *Frame) nameOf(req int) string {
	if f.Details != nil {
		if detail := f.Details.Request(req); detail != nil {
			return detail.Name
		}
	}
	return "a request" // its handle alone could give it a second name
}

// Owners returns the live requests whose block tables name b.
func Owners(s *state.State, b int32) []*state.Request {
	var owners []*state.Request
	if int(b) >= len(s.Pool.Refs) || b < 0 || b == s.Pool.Null {
		return nil
	}
	for _, list := range [][]*state.Request{s.Running, s.Waiting} {
		for _, r := range list {
			if Position(r, b) >= 0 {
				owners = append(owners, r)
			}
		}
	}
	return owners
}

// Position returns the place of b in one of r's block tables, or -1.
func Position(r *state.Request, b int32) int {
	for _, table := range r.Tables {
		for i, block := range table {
			if block == b {
				return i
			}
		}
	}
	return -1
}

// Phase returns what a request is doing: prefill, recompute, decode, preempted or waiting. A state does not say how far a
// request had come that was preempted before its first token, so all of that one's prefill is called prefill here.
// Frame.Phase tells the two parts apart.
func Phase(s *state.State, r *state.Request) string {
	if !r.Running && r.Status != "prefilling" {
		if r.Preemptions > 0 {
			return "preempted"
		}
		return "waiting"
	}
	prefill := r.Computed < max(r.PromptLen, r.NumTokens()-1)
	if last := s.Last; last != nil && !last.Done {
		for _, g := range last.Grants {
			if g.Req == r.Req {
				prefill = !g.Decode
				break
			}
		}
	}
	switch {
	case !prefill:
		return "decode"
	case r.Preemptions > 0 && r.Generated > 0:
		return "recompute"
	}
	return "prefill"
}

// Phase returns what a request is doing, by the lanes' rule: it recomputes until it is back where it was when preempted.
func (f *Frame) Phase(r *state.Request) string {
	phase := Phase(f.State, r)
	if phase != "prefill" || r.Preemptions == 0 || f.Details == nil {
		return phase
	}
	detail := f.Details.Request(r.Req)
	if detail == nil {
		return phase
	}
	done := r.Computed - stepFills(f.State, r.Req)[r.Req].writing
	for _, p := range detail.Preempted {
		if p.Link.Time <= f.State.Time && float64(done) < float64(p.Discarded) {
			return "recompute"
		}
	}
	return phase
}

func (p *Palette) phase(name string) Colour {
	switch name {
	case "prefill":
		return p.Prefill
	case "decode":
		return p.Used
	case "preempted":
		return p.Preempted
	case "recompute":
		return p.Prefill.towards(p.Preempted, 0.5)
	case "unknown":
		return p.Line
	}
	return p.Waiting
}
