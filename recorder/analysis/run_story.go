package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
)

// Story is a request that was prefilled on one engine and decoded on another. It is the same from either half.
type Story struct {
	// Text says in one sentence what held it up most, or that a half is missing. It then has no figures and no parts.
	Text    string      `json:"text"`
	Prefill *RunRequest `json:"prefill"` // nil if the run lacks it
	Decode  *RunRequest `json:"decode"`
	// TTFT and E2E count from its arrival at the prefill engine to what the decode engine generated.
	TTFT Number `json:"ttft_s"`
	E2E  Number `json:"e2e_s"`
	// ToFirstToken adds up to TTFT or, if it has had no token, to all the time that the files show.
	// AfterFirstToken adds up to the rest.
	ToFirstToken    []StoryPart `json:"to_first_token"`
	AfterFirstToken []StoryPart `json:"after_first_token"`
}

// StoryPart is the time that went to one cause on one engine, or between the two.
type StoryPart struct {
	Part
	File   int    `json:"file"`   // the one that its Link and Parties are in
	Engine string `json:"engine"` // empty between the engines
}

func (r *Run) halfAt(at join.Place) query.Half {
	return query.Half{History: r.files[at.File].history, Ref: at.Ref}
}

func (r *Run) requestAt(at join.Place) *RunRequest {
	return &RunRequest{Place: r.placeOf(at), Req: r.files[at.File].history.Request(at.Ref).Handle}
}

// storyOf returns nil for a request that one engine served.
func (r *Run) storyOf(at join.Place) *Story {
	h := r.files[at.File].history
	request := h.Request(at.Ref)
	if request.Half == nil {
		return nil
	}
	other, found := r.join.OtherHalf(at)
	switch {
	case found && request.Half.Decode:
		return r.tell(other, at)
	case found:
		return r.tell(at, other)
	}
	s := &Story{Text: wording.LoneHalf(h, request), TTFT: Unknown(), E2E: Unknown(), ToFirstToken: []StoryPart{}, AfterFirstToken: []StoryPart{}}
	if request.Half.Decode {
		s.Decode = r.requestAt(at)
	} else {
		s.Prefill = r.requestAt(at)
	}
	return s
}

func (r *Run) tell(prefillAt, decodeAt join.Place) *Story {
	prefill, decode := r.halfAt(prefillAt), r.halfAt(decodeAt)
	o, relay, last := query.Joined(prefill, decode), query.RelayOf(prefill, decode), decode.Request(decode.Ref)
	s := &Story{Prefill: r.requestAt(prefillAt), Decode: r.requestAt(decodeAt), TTFT: Number(o.TTFT()), E2E: Number(o.E2E())}
	start, end := prefill.Request(prefill.Ref).Start(), max(relay.Reached, decode.EndOf(last))
	token := last.FirstToken
	if math.IsNaN(token) {
		token = end
	}

	var between []StoryPart
	if seconds := relay.Reached - relay.Left; seconds > 0 {
		link := linkAt(prefill.History, relay.Left, prefill.Ref)
		between = []StoryPart{{Part: Part{Cause: causes[relay.Between].public, Seconds: seconds, Text: wording.BetweenPart(relay), Link: link}, File: prefillAt.File}}
	}
	s.ToFirstToken = append(r.partsOn(prefillAt, start, relay.Left), slices.Concat(between, r.partsOn(decodeAt, relay.Reached, token))...)
	s.AfterFirstToken = r.partsOn(decodeAt, token, end)
	// A cut may know when the request had its first token and ended, and not show what it did until then.
	s.ToFirstToken = r.withUnseen(s.ToFirstToken, decodeAt, end, o.FirstToken)
	unseenFrom := end
	if o.FirstToken > end {
		unseenFrom = o.FirstToken
	}
	s.AfterFirstToken = r.withUnseen(s.AfterFirstToken, decodeAt, unseenFrom, o.End)

	if later, found := laterDelay(decode.History, decode.Ref, &Detail{
		Row:  Row{Start: relay.Reached, TTFT: s.TTFT, Status: o.Status},
		Gaps: longestGaps(decode.History, decode.Ref),
	}); found && last.Generated > 0 {
		s.Text = later.Text
		return s
	}
	why := wording.Mostly(slices.Concat(
		r.phrasesOn(prefillAt, start, relay.Left), []wording.Spent{wording.Between(relay)}, r.phrasesOn(decodeAt, relay.Reached, token)))
	if s.TTFT.Known() && math.IsNaN(last.FirstToken) { // it came after a cut's end, and so may have its causes
		why = ""
	}
	s.Text = firstTokenAnswer(decode.History, last, s.TTFT, o.Status, token-start, why)
	return s
}

// partsOn orders the parts by their longest stretches, since a wait for a seat may come before a transfer or after it.
func (r *Run) partsOn(at join.Place, from, to float64) []StoryPart {
	parts := []StoryPart{}
	for _, part := range splitOf(r.files[at.File].history, at.Ref, from, to).Parts {
		parts = append(parts, StoryPart{part, at.File, r.join.Name(at.File)})
	}
	slices.SortStableFunc(parts, func(x, y StoryPart) int { return cmp.Compare(x.Link.Time, y.Link.Time) })
	return parts
}

// withUnseen adds a part for a stretch after the end of a file. It adds none if to is earlier, or unknown.
func (r *Run) withUnseen(parts []StoryPart, at join.Place, from, to float64) []StoryPart {
	if !(to > from) {
		return parts
	}
	h := r.files[at.File].history
	part := Part{Cause: CauseUnknown, Seconds: to - from, Text: wording.AfterTheCut, Link: linkAt(h, h.Now, at.Ref)}
	return append(parts, StoryPart{part, at.File, r.join.Name(at.File)})
}

func (r *Run) phrasesOn(at join.Place, from, to float64) []wording.Spent {
	shares := query.SharesOf(r.files[at.File].history, at.Ref, from, to)
	return wording.PhrasesOn(r.join.Name(at.File), r.halfAt(at), &shares)
}

// oncePerPair drops each decode half whose prefill half is among the requests too.
func (r *Run) oncePerPair(found []join.Place) []join.Place {
	among := map[join.Place]bool{}
	for _, at := range found {
		among[at] = true
	}
	return slices.DeleteFunc(found, func(at join.Place) bool {
		other, paired := r.join.OtherHalf(at)
		return paired && among[other] && r.files[at.File].history.Request(at.Ref).Role() == history.Decodes
	})
}
