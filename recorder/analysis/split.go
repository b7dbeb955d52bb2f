package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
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

var causes = [numCauses]struct {
	public Cause
	label  string
}{
	unknown: {CauseUnknown, "unknown"}, before: {CauseBefore, "before the scheduler saw it"},
	tokenBudget: {CauseTokenBudget, "token budget"}, noSeat: {CauseNoSeat, "no seat"},
	noBlocks: {CauseNoBlocks, "no blocks"}, behind: {CauseBehind, "behind another request"},
	blocked: {CauseBlocked, "blocked"}, prefill: {CausePrefill, "prefill"}, decode: {CauseDecode, "decode"},
	preempted: {CausePreempted, "preempted"}, recompute: {CauseRecompute, "recompute"},
}

// causeOrder is the order in which causes are shown: roughly that of a request's life.
var causeOrder = [numCauses]cause{before, tokenBudget, noSeat, noBlocks, behind, blocked, prefill, decode, preempted, recompute, unknown}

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

// segmentsOf yields r's segments, each with its end.
func (a *Analysis) segmentsOf(r *request) iter.Seq2[segment, float64] {
	return a.segmentsWithin(r, r.start(), a.endOf(r))
}

// segmentsWithin yields r's segments, cut to a stretch of its life.
func (a *Analysis) segmentsWithin(r *request, from, to float64) iter.Seq2[segment, float64] {
	return func(yield func(segment, float64) bool) {
		first := max(0, firstWhere(len(r.segments), func(i int) bool { return r.segments[i].start > from })-1)
		for i := first; i < len(r.segments) && (i == first || r.segments[i].start < to); i++ {
			s, end := r.segments[i], to
			if s.start = max(s.start, from); i+1 < len(r.segments) {
				end = min(end, r.segments[i+1].start)
			}
			if !yield(s, end) {
				return
			}
		}
	}
}

// stretches is like segmentsWithin, with time in the queue replaced by the stalls of that time.
func (a *Analysis) stretches(r *request, from, to float64) iter.Seq2[segment, float64] {
	return func(yield func(segment, float64) bool) {
		for s, end := range a.segmentsWithin(r, from, to) {
			if s.cause != queued {
				if !yield(s, end) {
					return
				}
				continue
			}
			for i, at := a.stallAt(s.start), s.start; at < end; i++ {
				piece, until := segment{start: at, cause: queued}, end
				if i >= 0 && (a.stalls.at(i).cause != unknown || a.stalls.at(i).word != 0) {
					st := a.stalls.at(i)
					piece = segment{at, st.other, st.word, st.cause}
				}
				if i+1 < a.stalls.len {
					until = min(end, a.stalls.at(i+1).start)
				}
				if at = until; !yield(piece, until) {
					return
				}
			}
		}
	}
}

func (a *Analysis) stallAt(t float64) int32 {
	return a.stalls.search(func(s *stall) bool { return s.start > t }) - 1
}

func (a *Analysis) clockAt(t float64) waitClock {
	if i := a.stallAt(t); i >= 0 {
		return a.stalls.at(i).clockAt(t)
	}
	return waitClock{}
}

// spent is seconds by cause.
type spent struct {
	byCause [numCauses]float64
	long    float64 // the part of tokenBudget that went to one long prompt
}

// spentBy is the fast twin of split: the same seconds, without walking every stall of a long wait.
func (a *Analysis) spentBy(r *request, from, to float64) spent {
	var sum spent
	for s, end := range a.segmentsWithin(r, from, to) {
		if s.cause != queued {
			sum.byCause[s.cause] += end - s.start
			if s.cause == tokenBudget && s.other != 0 && a.request(s.other).promptLen > int32(a.header.Settings.MaxNumBatchedTokens) {
				sum.long += end - s.start
			}
			continue
		}
		early, late, rest := a.clockAt(s.start), a.clockAt(end), end-s.start
		for c := tokenBudget; c <= behind; c++ {
			sum.byCause[c] += late.byCause[c] - early.byCause[c]
			rest -= late.byCause[c] - early.byCause[c]
		}
		if sum.long += late.long - early.long; rest > 1e-9 { // less is rounding
			sum.byCause[unknown] += rest
		}
	}
	return sum
}

// tally gathers the stretches of one cause.
type tally struct {
	seconds, longest float64
	example          segment // the longest stretch
	others           map[ref]float64
}

// maxParties is how many responsible requests a part names.
const maxParties = 3

func (a *Analysis) split(id ref, from, to float64) Split {
	var tallies [numCauses]tally
	for s, end := range a.stretches(a.request(id), from, to) {
		t := &tallies[unknown]
		if s.cause != queued {
			t = &tallies[s.cause]
		}
		length := end - s.start
		if t.seconds += length; length > t.longest {
			t.longest, t.example = length, s
		}
		if s.other != 0 && length > 0 {
			if t.others == nil {
				t.others = map[ref]float64{}
			}
			t.others[s.other] += length
		}
	}
	split := Split{From: from, Seconds: to - from, Parts: []Part{}}
	for _, c := range causeOrder {
		if t := &tallies[c]; t.seconds > 0 {
			split.Parts = append(split.Parts, a.part(id, c, t))
		}
	}
	// Time before an attach, or before a client's first token, reads better first.
	if n := len(split.Parts); tallies[unknown].seconds > 0 && tallies[unknown].example.start == from {
		split.Parts = slices.Concat(split.Parts[n-1:], split.Parts[:n-1])
	}
	return split
}

func (a *Analysis) part(id ref, c cause, t *tally) Part {
	r, at := a.request(id), t.example.start
	p := Part{Cause: causes[c].public, Seconds: t.seconds, Text: causes[c].label, Link: a.link(at, id)}
	if c == noSeat || c == noBlocks {
		t.others = a.holders(at, at+t.longest, c == noBlocks)
	}
	others := slices.SortedFunc(maps.Keys(t.others), func(x, y ref) int { return cmp.Or(cmp.Compare(t.others[y], t.others[x]), cmp.Compare(x, y)) })
	for _, other := range others[:min(len(others), maxParties)] {
		p.Parties = append(p.Parties, *a.party(other))
	}
	names := a.names(others, c == noSeat && a.header.Settings.Policy == "priority")
	switch {
	case c == tokenBudget && names != "":
		p.Text += ", spent on " + names
	case c == tokenBudget:
		p.Text += ", spent on requests that were decoding"
	case (c == noSeat || c == noBlocks) && names != "":
		p.Text += ": held by " + names
	case c == behind:
		p.Text = "behind " + names + ", which had no blocks"
	case c == blocked:
		p.Text = describeBlocked(a.words[t.example.word])
	case c == preempted && len(others) == 1 && others[0] == id:
		p.Text += ", having no block to grow into"
	case c == preempted && names != "":
		p.Text += " to make room for " + names
	case c == prefill && r.chunks > 1:
		p.Text += ", " + plural(r.chunks, "chunk")
	case c == unknown:
		p.Text = a.describeUnknown(t.example)
	}
	return p
}

// holders weighs the requests that were running at `from`: by their length, or else by how long they stayed.
func (a *Analysis) holders(from, to float64, byLength bool) map[ref]float64 {
	weights := map[ref]float64{}
	for _, row := range a.rows.rows {
		for _, id := range a.overlapping(row, from, from) {
			r := a.request(id)
			for s := range a.segmentsWithin(r, from, from) {
				if running := s.cause == prefill || s.cause == decode || s.cause == recompute || s.cause == tokenBudget; !running || r.end <= from {
					continue
				}
				if weights[id] = min(to, a.endOf(r)) - from; byLength {
					weights[id] = float64(r.promptLen) + float64(r.generated)
				}
			}
		}
	}
	return weights
}

// names lists the first few of some requests.
func (a *Analysis) names(ids []ref, priorities bool) string {
	var names []string
	for _, id := range ids[:min(len(ids), maxParties)] {
		if names = append(names, a.name(id)); priorities {
			names[len(names)-1] += fmt.Sprintf(" (priority %d)", a.request(id).priority)
		}
	}
	if len(ids) > maxParties {
		names = append(names, plural(len(ids)-maxParties, "other"))
	}
	if n := len(names); n > 1 {
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
	return strings.Join(names, "")
}

func describeBlocked(reason string) string {
	switch reason {
	case event.BlockedGrammar:
		return "blocked while its grammar compiles"
	case event.BlockedRemoteKV:
		return "blocked while its KV is fetched"
	case event.BlockedLoRA:
		return "blocked with no LoRA slot free"
	}
	return "blocked (" + reason + ")"
}

func (a *Analysis) describeUnknown(s segment) string {
	switch {
	case s.word != 0:
		return "waiting, for the engine's reason " + a.words[s.word]
	case s.cause == queued:
		return "waiting; the recording does not say why"
	case a.observed():
		return "unknown: a client cannot tell waiting from prefill"
	}
	return "unknown: the recording did not see it"
}
