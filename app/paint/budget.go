package paint

import (
	"strconv"

	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

// CurrentStep returns the step to describe, or nil when the engine is idle.
func CurrentStep(s *state.State) *state.Step {
	if last := s.Last; last != nil && (!last.Done || last.Report != nil || len(s.Running) > 0) {
		return last
	}
	return nil
}

// StepTokens returns the tokens of a step, which may be nil.
func StepTokens(step *state.Step) int {
	switch {
	case step == nil:
		return 0
	case step.Report != nil:
		return step.Report.Tokens
	}
	return step.Tokens
}

// Budget draws the step's token budget by request: decodes first, and then prefills.
func Budget(s Surface, area Rect, f *Frame) Targets {
	p, step := f.Palette, CurrentStep(f.State)
	s.Fill(area, p.Empty)
	if StepTokens(step) <= 0 {
		return nil
	}
	perToken := area.W / float64(max(f.State.Header.Settings.MaxNumBatchedTokens, StepTokens(step)))
	if report := step.Report; report != nil { // an imported step does not say who got what
		decode := perToken * float64(min(max(report.DecodeSeqs, 0), report.Tokens))
		s.Fill(Rect{area.X, area.Y, perToken * float64(report.Tokens), area.H}, p.Prefill)
		s.Fill(Rect{area.X, area.Y, decode, area.H}, p.Used)
		return nil
	}
	var targets Targets
	x := area.X
	for _, decode := range []bool{true, false} {
		colour, start := p.Prefill, x
		if decode {
			colour = p.Used
		}
		for _, g := range step.Grants {
			if g.Decode != decode {
				continue
			}
			r := Rect{x, area.Y, perToken * float64(g.Tokens), area.H}
			if x = r.right(); r.W < 3 && g.Req != f.View.Req {
				continue // too thin to tell from its neighbours, so they are filled together
			}
			s.Fill(Rect{start, area.Y, r.X - start, area.H}, colour)
			start = x
			name, phase := f.describeGrant(g.Req, decode)
			label := name + "\n" + phase + ", " + words.Plural(g.Tokens, "token")
			if drafts := analysis.DraftsIn(f.State.Header, g); drafts > 0 {
				label += ", with " + words.Plural(drafts, "draft")
			}
			targets = append(targets, Target{r, g.Req, view.None, label})
			s.Fill(Rect{r.X, r.Y, max(r.W-1, 1), r.H}, colour)
			font := Font{Size: area.H * 0.55, Colour: colour.readable(), Bold: true, Align: Centre}
			const shortest = 8 // letters of a shortened name; fewer would fit every request
			if room := int((r.W - 2) / (font.Size * 0.66)); room >= min(len(name), shortest) {
				s.Text(r.centre().X-0.5, r.centre().Y, words.Short(name, room), font)
			}
			if g.Req == f.View.Req && !f.View.OnStage() {
				s.Box(Rect{r.X, r.Y, max(r.W-1, 2), r.H}, 0, 0, p.Ink, 2)
			}
		}
		s.Fill(Rect{start, area.Y, x - start, area.H}, colour)
	}
	return targets
}

// describeGrant names the request that got some of a step's tokens, which may have ended, and says what for.
func (f *Frame) describeGrant(req int, decode bool) (name, phase string) {
	r := f.State.Request(req)
	phase = "prefill"
	if decode {
		phase = "decode"
	} else if r != nil && f.Phase(r) == "recompute" {
		phase = "recompute"
	}
	if r == nil {
		return f.nameOf(req), phase
	}
	return Name(r), phase
}

// Table draws a request's block tables, a cell an entry. Hits have their colour, and shared blocks a dot or a count.
func Table(s Surface, area Rect, f *Frame, r *state.Request) Targets {
	entries := 0
	for _, table := range r.Tables {
		entries += len(table)
	}
	cell, cols := 32.0, 1
	for ; cell > 1; cell *= 0.92 {
		if cols = max(int(area.W/cell), 1); float64(ceilDiv(entries, cols)+len(r.Tables)-1)*cell <= area.H {
			break
		}
	}
	var targets Targets
	p, c, place := f.Palette, &cards{Frame: f, fills: map[int32]fill{}}, 0
	c.noteTail(r, stepFills(f.State, r.Req)[r.Req])
	gap := min(cell/5, 2)
	for group, table := range r.Tables {
		hits := r.Cached / f.State.Header.Groups[group].BlockSize
		for i, b := range table {
			entry := Rect{area.X + float64(place%cols)*cell, area.Y + float64(place/cols)*cell, cell, cell}
			if place++; entry.Y > area.bottom() {
				break
			}
			targets = append(targets, Target{Rect: entry, Block: int(b)})
			entry.W, entry.H = cell-gap, cell-gap
			colour := c.colour(b)
			if i < hits && b != f.State.Pool.Null {
				colour = p.Shared
			}
			s.Fill(entry, colour)
			font := Font{Size: 10, Colour: colour.readable(), Align: Centre}
			if refs := f.State.Pool.Refs[b]; cell > 24 && len(f.State.Pool.Refs) <= 10000 {
				if s.Text(entry.centre().X, entry.Y+entry.H*0.33, strconv.Itoa(int(b)), font); refs > 1 {
					s.Text(entry.centre().X, entry.Y+entry.H*0.73, "×"+strconv.Itoa(int(refs)), font)
				}
			} else if refs > 1 && cell > 6 {
				s.Fill(entry.inset(entry.W*0.35), font.Colour)
			}
			if int(b) == f.View.Block {
				s.Box(entry.inset(-1), 1, 0, p.Ink, 2)
			}
		}
		place = ceilDiv(place, cols) * cols
	}
	return targets
}
