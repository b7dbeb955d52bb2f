package history

// Drafts counts the checks of a drafter's guesses. A check is one request's share of a step, if that had drafts.
type Drafts struct{ Checks, Proposed, Accepted int }

// Add counts one request's share of a step, unless it had no drafts.
func (d *Drafts) Add(proposed, accepted int) {
	if proposed > 0 {
		d.Checks, d.Proposed, d.Accepted = d.Checks+1, d.Proposed+proposed, d.Accepted+accepted
	}
}

// DraftSample holds the counts from the recording's start up to the completion of a step that had a check.
type DraftSample struct {
	Time float64
	Step int // its number
	Drafts
}

// Check is what became of the drafts in one of a request's outputs. It is zero if there were none.
type Check struct{ Proposed, Accepted uint8 }

// Speculates reports whether the recording can show drafts.
func (h *History) Speculates() bool {
	return h.Header.Settings.NumSpeculativeTokens > 0 && h.HasCauses()
}

// DraftsBefore returns the sum of the samples before an index.
func (h *History) DraftsBefore(index int32) Drafts {
	if index <= 0 {
		return Drafts{}
	}
	return h.Drafts.At(index - 1).Drafts
}

// DraftsBetween returns the sum of the samples from one index up to another.
func (h *History) DraftsBetween(from, to int32) Drafts {
	early, late := h.DraftsBefore(from), h.DraftsBefore(max(from, to))
	return Drafts{late.Checks - early.Checks, late.Proposed - early.Proposed, late.Accepted - early.Accepted}
}

// DraftsWithin returns the drafts that were checked by the steps that completed in a range.
func (h *History) DraftsWithin(within Range) Drafts {
	if within.Whole() {
		return h.DraftsBefore(h.Drafts.Len)
	}
	return h.DraftsBetween(
		h.Drafts.Search(func(s *DraftSample) bool { return s.Time >= within.From }),
		h.Drafts.Search(func(s *DraftSample) bool { return s.Time > within.To }))
}
