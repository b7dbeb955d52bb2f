package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Cause is what some of a request's time went to.
type Cause string

// The causes.
const (
	CauseBefore      Cause = "before_scheduler" // from arrival to the first step that could have admitted it
	CauseTokenBudget Cause = "token_budget"
	CauseNoSeat      Cause = "no_seat"
	CauseNoBlocks    Cause = "no_blocks"
	CauseBehind      Cause = "behind"  // a request ahead of it had no blocks
	CauseBlocked     Cause = "blocked" // by a grammar, a LoRA slot or remote KV
	CausePrefill     Cause = "prefill"
	CauseDecode      Cause = "decode"
	CausePreempted   Cause = "preempted"
	CauseRecompute   Cause = "recompute"
	CauseUnknown     Cause = "unknown"
)

var causes = [history.NumCauses]struct {
	public Cause
	label  string
}{
	history.Unknown: {CauseUnknown, "unknown"}, history.Before: {CauseBefore, "before the scheduler saw it"},
	history.TokenBudget: {CauseTokenBudget, "token budget"}, history.NoSeat: {CauseNoSeat, "no seat"},
	history.NoBlocks: {CauseNoBlocks, "no blocks"}, history.Behind: {CauseBehind, "behind another request"},
	history.Blocked: {CauseBlocked, "blocked"}, history.Prefill: {CausePrefill, "prefill"}, history.Decode: {CauseDecode, "decode"},
	history.Preempted: {CausePreempted, "preempted"}, history.Recompute: {CauseRecompute, "recompute"},
}

// causeOrder is the order in which causes are shown: roughly that of a request's life.
var causeOrder = [history.NumCauses]history.Cause{history.Before, history.TokenBudget, history.NoSeat, history.NoBlocks, history.Behind, history.Blocked, history.Prefill, history.Decode, history.Preempted, history.Recompute, history.Unknown}

// Part is the time that went to one cause.
type Part struct {
	Cause   Cause   `json:"cause"`
	Seconds float64 `json:"seconds"`
	Text    string  `json:"text"`               // to follow the duration, as in "2.6 s  behind r-7, which had no blocks"
	Link    Link    `json:"link"`               // the start of its longest stretch
	Parties []Party `json:"requests,omitempty"` // those responsible, most first
}

// Split is a stretch of a request's life. Its parts add up to Seconds.
type Split struct {
	From    float64 `json:"from"`
	Seconds float64 `json:"seconds"`
	Parts   []Part  `json:"parts"`
}

// tally gathers the stretches of one cause.
type tally struct {
	seconds, longest float64
	example          history.Segment // the longest stretch
	others           map[history.Ref]float64
}

func splitOf(h *history.History, id history.Ref, from, to float64) Split {
	var tallies [history.NumCauses]tally
	for s, end := range query.Stretches(h, h.Request(id), from, to) {
		t := &tallies[history.Unknown]
		if s.Cause != history.Queued {
			t = &tallies[s.Cause]
		}
		length := end - s.Start
		if t.seconds += length; length > t.longest {
			t.longest, t.example = length, s
		}
		if s.Other != 0 && length > 0 {
			if t.others == nil {
				t.others = map[history.Ref]float64{}
			}
			t.others[s.Other] += length
		}
	}
	split := Split{From: from, Seconds: to - from, Parts: []Part{}}
	for _, c := range causeOrder {
		if t := &tallies[c]; t.seconds > 0 {
			split.Parts = append(split.Parts, partOf(h, id, c, t))
		}
	}
	// Time before an attach, or before a client's first token, reads better first.
	if n := len(split.Parts); tallies[history.Unknown].seconds > 0 && tallies[history.Unknown].example.Start == from {
		split.Parts = slices.Concat(split.Parts[n-1:], split.Parts[:n-1])
	}
	return split
}

func partOf(h *history.History, id history.Ref, c history.Cause, t *tally) Part {
	r, at := h.Request(id), t.example.Start
	p := Part{Cause: causes[c].public, Seconds: t.seconds, Text: causes[c].label, Link: linkAt(h, at, id)}
	if c == history.NoSeat || c == history.NoBlocks {
		t.others = query.Holders(h, at, at+t.longest, c == history.NoBlocks)
	}
	others := slices.SortedFunc(maps.Keys(t.others), func(x, y history.Ref) int { return cmp.Or(cmp.Compare(t.others[y], t.others[x]), cmp.Compare(x, y)) })
	for _, other := range others[:min(len(others), wording.MaxParties)] {
		p.Parties = append(p.Parties, *partyOf(h, other))
	}
	names := wording.Names(h, others, c == history.NoSeat && h.Header.Settings.Policy == "priority")
	switch {
	case c == history.TokenBudget && names != "":
		p.Text += ", spent on " + names
	case c == history.TokenBudget:
		p.Text += ", spent on requests that were decoding"
	case (c == history.NoSeat || c == history.NoBlocks) && names != "":
		p.Text += ": held by " + names
	case c == history.Behind:
		p.Text = "behind " + names + ", which had no blocks"
	case c == history.Blocked:
		p.Text = wording.Blocked(h.Words[t.example.Word])
	case c == history.Preempted && len(others) == 1 && others[0] == id:
		p.Text += ", having no block to grow into"
	case c == history.Preempted && names != "":
		p.Text += " to make room for " + names
	case c == history.Prefill && r.Chunks > 1:
		p.Text += ", " + digits.Plural(r.Chunks, "chunk")
	case c == history.Unknown:
		p.Text = wording.Unknown(h, t.example)
	}
	return p
}
