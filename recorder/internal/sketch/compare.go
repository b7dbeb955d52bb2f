package sketch

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

const (
	minMatches = 3   // samples that show two stretches to be alike
	minAlike   = 128 // tokens; less is a stock phrase
	// A value of up to maxShortValue tokens, with the samples' slack, needs only twice as many alike tokens after it.
	// So does one of a single block or sample.
	// A longer one could be a document, so it needs four times as many, and half of all that follows it.
	maxShortValue = 128
	// maxValueSpread is by how many tokens two values of any length may differ. Times, ids and names differ by less.
	maxValueSpread = 32
	minDropped     = 24 // tokens; a prompt that moves up by less only has a shorter value
	// maxStrays is how many samples may miss at the edge of an alike stretch, where windows hold other text too.
	maxStrays = 3
)

// run is a stretch of a prompt whose samples an earlier prompt has at a constant distance.
type run struct {
	start, end int // tokens
	shift      int
	matches    int
	repeated   int // matches of content that the earlier prompt has in several places, so that they do not fix shift
}

func (r run) tokens() int { return r.end - r.start }

// suffices reports whether so many of e's samples are more than a stock phrase. One of a trace's long hash blocks is.
func (e *entry) suffices(samples int) bool {
	return samples >= minMatches || samples*e.width >= minAlike
}

// compare returns how e is like an earlier prompt, or the zero Likeness.
func (x *Index) compare(e, other *entry) (best Likeness) {
	if e.width != other.width {
		return best
	}
	equal := commonBlocks(e.ids, other.ids) * x.BlockSize
	if e.scope != other.scope && equal == 0 {
		return keptApart(e, other)
	}
	mine, theirs := e.from(equal), other.from(equal)
	for _, shift := range likelyShifts(mine, theirs) {
		for _, r := range runsAt(mine, theirs, shift, e.width) {
			if shift == 0 && r.start < equal+x.BlockSize { // the identities say that this block differs somewhere
				r.start = equal + x.BlockSize
			}
			like := Likeness{From: int32(equal), Resumes: int32(r.start), End: int32(r.end), Shift: int32(shift)}
			switch {
			case r.tokens() < minAlike || !e.suffices(r.matches) || like.Lost(0) <= best.Lost(0):
			case !other.hasValueAt(equal) && x.slides(e, other, equal, r):
				best, best.Kind = like, Sliding
			case x.followsValue(e, other, equal, r):
				best, best.Kind = like, Value
			}
		}
	}
	return best
}

// keptApart compares prompts that have different salts or adapters, and so no identity in common.
func keptApart(e, other *entry) Likeness {
	runs := runsAt(e.samples, other.samples, 0, e.width)
	if len(runs) == 0 || runs[0].start > 0 {
		return Likeness{}
	}
	if e.lora != other.lora { // named first, because a common salt would not join them
		return Likeness{Kind: OtherLoRA, End: int32(runs[0].end)}
	}
	return Likeness{Kind: OtherSalt, End: int32(runs[0].end)}
}

// slides reports whether e is the other prompt with a stretch dropped just after the equal tokens, and new text added.
func (x *Index) slides(e, other *entry, equal int, r run) bool {
	oldEnd := other.length + r.shift
	if r.shift > -minDropped || r.matches < 2 || 2*r.repeated > r.matches || oldEnd >= e.length || 4*r.tokens() < e.length-equal {
		return false
	}
	// A shorter value moves the rest up as well, but then the other prompt has samples of its own before the run.
	before, after := other.between(equal+x.BlockSize-r.shift, r.start-r.shift), other.from(r.end-r.shift)
	if len(before) > maxStrays || len(after) > 2*maxStrays {
		return false
	}
	// What follows in a history is new. In a window on a corpus it is the next chunk, which other prompts have had.
	_, borrowed := x.origins(e, other, e.from(r.end))
	return 3*borrowed <= len(e.from(r.end)) && !replacesEnd(e.from(r.end), after, r.shift)
}

// replacesEnd reports whether I have other content at the very place of one of the last samples of theirs.
// A history keeps the earlier prompt's end, whereas a window on a corpus has a chunk in place of its question.
func replacesEnd(mine, theirs []sample, shift int) bool {
	return slices.ContainsFunc(mine, func(s sample) bool {
		return slices.ContainsFunc(theirs, func(t sample) bool { return t.at+shift == s.at && t.serial != s.serial })
	})
}

// followsValue reports whether what lies between the equal tokens and the run is short in both prompts, and new in e.
func (x *Index) followsValue(e, other *entry, equal int, r run) bool {
	tokens := r.start - equal + max(0, -r.shift) // of the longer of the two values
	// Where one prompt has far more than the other, it may have a passage that the other lacks, and neither a value:
	// samples taken at other places make old text look new. Only a value already seen there says otherwise.
	if abs(r.shift) > max(maxValueSpread, tokens/2) && !other.hasValueAt(equal) {
		return false
	}
	value := e.between(equal, r.start)
	fresh, borrowed := x.origins(e, other, value)
	if tokens > max(maxShortValue, x.BlockSize, e.width) {
		return fresh > 0 && 3*borrowed <= len(value) && r.tokens() >= 4*tokens && 2*r.tokens() >= e.length-r.start
	}
	// The samples may all miss a value in a large block, or one of a few tokens. The identities alone then show it.
	unsampled := x.BlockSize > 2*e.width || (len(value) == 0 && abs(r.shift) < minDropped)
	return (fresh > 0 || unsampled) && r.tokens() >= 2*tokens
}

// hasValueAt reports whether e was found to have a value in the block that begins at a token.
func (e *entry) hasValueAt(token int) bool { return e.kind == Value && e.valueAt == token }

// origins counts the samples that no earlier prompt had, and those that only prompts besides the other had.
func (x *Index) origins(e, other *entry, samples []sample) (fresh, borrowed int) {
	for _, s := range samples {
		if x.holder(e, s) == nil {
			fresh++
		} else if _, copies := nearest(other.samples, s.serial, s.at); copies == 0 {
			borrowed++
		}
	}
	return fresh, borrowed
}

// likelyShifts returns the distances by which most samples have moved.
func likelyShifts(mine, theirs []sample) []int {
	var shifts poll[int]
	for _, s := range mine {
		if j, copies := nearest(theirs, s.serial, s.at); copies > 0 {
			shifts.vote(s.at - theirs[j].at)
		}
	}
	return shifts.leaders(3)
}

// nearest returns the index of the sample with this serial that is closest to a token, and how many have the serial.
func nearest(samples []sample, serial int64, token int) (index, copies int) {
	for i, s := range samples {
		if s.serial != serial {
			continue
		}
		if copies == 0 || abs(s.at-token) < abs(samples[index].at-token) {
			index = i
		}
		copies++
	}
	return index, copies
}

// runsAt returns the stretches in which my samples are theirs, shift tokens later.
func runsAt(mine, theirs []sample, shift, width int) (runs []run) {
	lastMine, lastTheirs := -1, -1
	for i, s := range mine {
		j, copies := nearest(theirs, s.serial, s.at-shift)
		if copies == 0 {
			continue
		}
		// In text that repeats itself, each window keeps its first copy of a sample, so places differ by up to a window.
		if off := abs(theirs[j].at + shift - s.at); off > 0 && (copies == 1 || off > max(2*width, s.at/2)) {
			continue
		}
		if len(runs) == 0 || differs(mine[lastMine+1:i], theirs[min(lastTheirs+1, j):j], shift, s.at-runs[len(runs)-1].end, copies > 1) {
			runs = append(runs, run{start: s.at, shift: shift})
		}
		r := &runs[len(runs)-1]
		r.end, r.matches = s.at+width, r.matches+1
		if copies > 1 {
			r.repeated++
		}
		lastMine, lastTheirs = i, j
	}
	return runs
}

// differs reports whether the unmatched samples between two matches, which are some tokens apart, show different
// content. Equal content has them too: where one prompt's windows are narrower, and where a shift moves a window's edge.
func differs(mine, theirs []sample, shift, tokens int, shiftUnsure bool) bool {
	if !shiftUnsure || shift == 0 {
		for _, s := range mine {
			if slices.ContainsFunc(theirs, func(t sample) bool { return t.at+shift == s.at }) {
				return true
			}
		}
	}
	misses := min(len(mine), len(theirs))
	if shift == 0 {
		return misses >= 2
	}
	return tokens > denseTokens && (misses >= 2*maxStrays || (misses >= 2 && tokens > 2*denseTokens+16*abs(shift)))
}

// commonBlocks returns how many leading identities two prompts share.
func commonBlocks(a, b event.IDs) (blocks int) {
	// Lists are cut into runs by their numbers alone, so equal beginnings have equal runs but for the last.
	for i := 0; i < len(a) && i < len(b) && a[i].First == b[i].First && a[i].First > 0; i++ {
		if a[i].Down != b[i].Down {
			return blocks + 1
		}
		blocks += int(min(a[i].Len, b[i].Len))
		if a[i].Len != b[i].Len {
			break
		}
	}
	return blocks
}

func abs(n int) int { return max(n, -n) }
