package paint

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/internal/slide"
)

var (
	projector = Rect{W: 1220, H: 470}
	// The canvas on screens of 375×553, 360×640, 430×740 and 390×844.
	phoneCanvases = []Rect{{W: 360, H: 290}, {W: 345, H: 290}, {W: 345, H: 360}, {W: 415, H: 420}, {W: 375, H: 490}}

	teachingPictures = []string{slide.Blocks, slide.Attention, slide.Slabs}
	teachingParts    = []string{
		slide.Queue, slide.Memory, slide.Budget, slide.Clock, slide.Counts, slide.Shared, slide.Held, slide.Cached, slide.Empty,
		slide.Evicted, slide.Hashes, slide.Null, slide.Free, slide.Hits, slide.Preempted, slide.Recomputed, slide.Running,
		slide.Request(1), slide.Tokens(1), slide.Newest(1), slide.Table(1), slide.BlocksOf(1), slide.Numbers(1), slide.Times(1), slide.Block(2),
		slide.KeysAndValues, slide.LookBack, slide.WithCache, slide.WithoutCache,
		slide.SlabSide, slide.SlabWaste, slide.SlabQueue, slide.PagedSide, slide.PagedWaste, slide.PagedQueue,
	}
)

// misprint returns the first text that is too small, leaves the canvas or runs into another.
func (p *proof) misprint(area Rect, least float64) string {
	for i, a := range p.texts {
		if a.size < least-0.01 {
			return fmt.Sprintf("%q is %.1f px", a.text, a.size)
		} else if a.inset(0.5).within(area).W < a.W-1.01 || a.inset(0.5).within(area).H < a.H-1.01 {
			return fmt.Sprintf("%q leaves the canvas", a.text)
		}
		for _, b := range p.texts[:i] {
			if a.inset(0.5).overlaps(b.inset(0.5)) {
				return fmt.Sprintf("%q runs into %q", a.text, b.text)
			}
		}
	}
	return ""
}

var (
	number = regexp.MustCompile(`\d+([,.]\d+)*`)
	// Blocks' numbers and the entries of a block table are names, and not counts. A phone folds more of them.
	tableEntry = regexp.MustCompile(`→|table:|^block \d`)
)

func (p *proof) isIn(kind string, text placedText) bool {
	for part, rects := range p.parts {
		if slide.Lists(kind, part) && slices.ContainsFunc(rects, func(r Rect) bool { return r.Has(text.centre()) }) {
			return true
		}
	}
	return false
}

func (p *proof) numbers() map[string]bool {
	found := map[string]bool{}
	for _, text := range p.texts {
		if !number.MatchString(text.text) {
			continue
		}
		isBlock := p.isIn("block", text)
		isToken := !text.bold && p.isIn("tokens", text) // a reply may have digits
		if !isBlock && !isToken && !tableEntry.MatchString(text.text) {
			for _, n := range number.FindAllString(text.text, -1) {
				found[n] = true
			}
		}
	}
	return found
}

func TestTheTeachingPicturesAreLegibleAndPhonesHaveEveryNumber(t *testing.T) {
	all := lessons(t)
	simulated(t, chat)
	all["a large pool"] = recordings[chat]
	for name, r := range all {
		for _, picture := range teachingPictures {
			s, faults := r.still(t, "picture="+picture), map[Rect]string{}
			s.moments(t, 7, func() {
				wide := s.proof(projector).numbers()
				for _, area := range append([]Rect{projector, {W: 1220, H: 380}, {W: 1830, H: 700}}, phoneCanvases...) {
					p, least := s.proof(area), 11.0
					if area == projector {
						least = 12
					}
					fault, drawn := p.misprint(area, least), p.numbers()
					for n := range wide {
						if !drawn[n] && area.W < projector.W {
							fault = "the number " + n + " is missing"
						}
					}
					if fault != "" {
						faults[area] = fmt.Sprintf("at %.2f s %s", s.Time, fault)
					}
				}
			})
			if len(faults) > 0 {
				t.Errorf("%s of %s: %v", picture, name, faults)
			}
		}
	}
}

func TestAPhonesSlotsAreNoHairlines(t *testing.T) {
	for name, r := range lessons(t) {
		s := r.still(t, "")
		for _, area := range phoneCanvases {
			block := s.proof(area).parts[slide.Block(1)][0]
			m := &memory{staging: &staging{cards: newCards(s.Frame)}}
			m.chooseScale(area)
			_, _, slots := m.partBlock(block)
			if _, side := slotGrid(slots, m.blockSize()); side < thinnestSlot && (m.blockSize() <= 4 || slots.W < 12 || slots.H < 8) {
				t.Errorf("%s in %v: slots are %.1f px, in %v", name, area, side, slots)
			}
		}
	}
}

func TestEveryPartCanBeSpotlitAndHiddenWithoutMovingAnother(t *testing.T) {
	drawn := map[string]bool{}
	r := twentySends(t, "num_blocks=13 max_model_len=24")
	for _, picture := range teachingPictures {
		s := r.still(t, "picture="+picture)
		s.moments(t, 40, func() {
			for _, area := range []Rect{projector, phoneCanvases[4]} {
				s.View.Hide = ""
				whole := s.proof(area)
				for _, part := range teachingParts {
					if whole.parts[part] == nil || drawn[part+fmt.Sprint(area)] {
						continue
					}
					drawn[part], drawn[part+fmt.Sprint(area)], s.View.Hide = true, true, part
					without := s.proof(area)
					if without.parts[part] != nil {
						t.Errorf("%s in %v draws the hidden %s", picture, area, part)
					}
					for other, places := range without.parts {
						moved := func(r Rect) bool { return !slices.Contains(whole.parts[other], r) }
						// Hidden kinds of block pass as plainer ones, and brackets take the place of the lines that look back.
						standsIn := slices.Contains([]string{legendSample, slide.Held, slide.Empty, slide.Hashes}, other) || part == slide.LookBack
						if !standsIn && slices.ContainsFunc(places, moved) {
							t.Errorf("%s in %v: hiding %s moves %s", picture, area, part, other)
						}
					}
				}
			}
		})
	}
	for _, part := range teachingParts {
		if !drawn[part] {
			t.Errorf("no picture had the part %s", part)
		}
	}
}

func TestTheLayoutStaysWhileRequestsComeAndGo(t *testing.T) {
	for name, r := range lessons(t) {
		for _, area := range []Rect{projector, phoneCanvases[0]} {
			s, places, entries := r.still(t, ""), map[string]Rect{}, 0
			s.moments(t, 30, func() {
				p := s.proof(area)
				for part, rects := range p.parts {
					kind, _, _ := strings.Cut(part, ":")
					if !slices.Contains([]string{slide.Memory, slide.Queue, slide.Clock, slide.Budget, "block", "numbers"}, kind) {
						continue
					}
					if before, seen := places[part]; seen && before != rects[0] {
						t.Errorf("%s in %v: at %.2f s, %s has moved", name, area, s.Time, part)
					}
					places[part] = rects[0]
				}
				if now := len(p.parts[legendSample]); now < entries {
					t.Errorf("%s: at %.2f s the legend has lost an entry", name, s.Time)
				} else {
					entries = now
				}
				for _, running := range s.State.Running {
					if p.parts[slide.Numbers(running.Req)] == nil && len(s.State.Running) <= mostCards {
						t.Errorf("%s: at %.2f s, the running %s has no card among %v", name, s.Time, Name(running), slices.Collect(maps.Keys(p.parts)))
					}
				}
			})
		}
	}
}
