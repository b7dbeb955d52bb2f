package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// CauseSmaller stands for several causes that are each too small to list. Only an Answer has it.
const CauseSmaller Cause = "smaller_causes"

// Answer says in one sentence what held a request up most.
type Answer struct {
	Text string `json:"text"`
	// Seconds is the time that the sentence explains: that to the first token, or a later delay if that was longer.
	Seconds float64 `json:"seconds"`
	// Causes add up to Seconds, largest first. Small ones are gathered in the last.
	Causes []Part `json:"causes"`
	// Gathered has the labels of those small ones, largest first.
	Gathered []string `json:"gathered,omitempty"`
}

const (
	// An Answer lists at most mostCauses causes of at least leastShare of its time, and gathers the others.
	mostCauses = 4
	leastShare = 0.03
	// A gap between two tokens is a stall if it is stallFactor times as long as the mean of the request's other gaps.
	stallFactor = 4
	// An Answer names an eviction that cost at least this share of the prompt tokens that had to be computed.
	leastEvicted = 0.25
)

func answerOf(h *history.History, id history.Ref, d *Detail) Answer {
	r := h.Request(id)
	if !math.IsNaN(r.FirstToken) || r.Generated > 0 {
		if later, found := laterDelay(h, id, d); found {
			return later
		}
	}
	shares := firstWait(h, id, d.TTFT)
	answer := explained(h, id, &shares)
	why := wording.MainCause(h, id, &shares)
	if len(answer.Causes) > 0 && answer.Causes[0].Cause == CausePrefill {
		why += evictionBehind(d.Prompt)
	}
	if r.Generated == 0 {
		why += wording.UnendedStep(h, r, answer.Seconds)
	}
	answer.Text = firstTokenAnswer(h, r, d.TTFT, d.Status, answer.Seconds, why)
	return answer
}

// evictionBehind returns a clause on the eviction that made a prompt's prefill long, or "" if none did.
func evictionBehind(prompt []Tokens) string {
	var evicted Tokens
	computed := 0
	for _, t := range prompt {
		if t.Class != ClassHit && t.Class != ClassLoaded {
			computed += t.Tokens
		}
		if t.Class == ClassEvicted && t.Text != "" && t.Tokens > evicted.Tokens { // one on another engine has no text until a Run gives it one
			evicted = t
		}
	}
	if evicted.Tokens == 0 || float64(evicted.Tokens) < leastEvicted*float64(computed) {
		return ""
	}
	return wording.EvictedPrefix(evicted.Tokens, computed, evicted.Text)
}

// firstTokenAnswer is the sentence on a request's wait for its first token, which the recording shows that many seconds of.
func firstTokenAnswer(h *history.History, r *history.Request, ttft Number, status string, seconds float64, why string) string {
	switch {
	case ttft.Known():
		return "It took " + ttft.Format(UnitSeconds) + " to its first token" + why + "."
	case r.Generated > 0 && status != event.FinishRejected:
		return wording.UntimedFirstToken(h, r)
	}
	return wording.Unserved(h, r, seconds, why)
}

// firstWait splits a request's time to its first token or, if it has no TTFT, all that the recording shows of it.
func firstWait(h *history.History, id history.Ref, ttft Number) [history.NumCauses]query.Share {
	r := h.Request(id)
	if ttft.Known() && !math.IsNaN(r.FirstToken) {
		return query.SharesOf(h, id, r.Start(), r.FirstToken)
	}
	shares := query.SharesOf(h, id, r.Start(), h.EndOf(r))
	if beyond := float64(ttft) - (h.EndOf(r) - r.Start()); beyond > 0 { // its first token came after a cut's end
		unknown := &shares[history.Unknown]
		if beyond > unknown.Seconds {
			unknown.Longest = history.Segment{Start: h.EndOf(r)}
		}
		unknown.Seconds += beyond
	}
	return shares
}

// laterDelay answers for a request that lost more time after its first token than before it: in all the time for which it
// was kept from decoding, or else in one gap between two tokens.
func laterDelay(h *history.History, id history.Ref, d *Detail) (answer Answer, found bool) {
	r, from, ttft := h.Request(id), d.Start, 0.0
	if d.TTFT.Known() {
		from, ttft = r.FirstToken, float64(d.TTFT)
	}
	if d.Status == event.FinishRejected || math.IsNaN(from) {
		return answer, false
	}
	shares := query.SharesOf(h, id, from, h.EndOf(r))
	for c := range history.NumCauses {
		keptFromDecoding := c != history.Decode && c != history.Unknown && (d.TTFT.Known() || c == history.Preempted || c == history.Recompute)
		if !keptFromDecoding {
			shares[c] = query.Share{}
		}
	}
	answer = explained(h, id, &shares)
	opening := wording.FirstTokenThen(float64(d.TTFT))
	if silence := silenceOf(h, r, d); silence > max(ttft, 2*answer.Seconds) {
		return silenceAnswer(h, id, opening), true
	}
	if len(d.Gaps) > 0 {
		gap := &d.Gaps[0]
		if gap.Seconds > max(ttft, 2*answer.Seconds) && isStall(h, r, gap.Seconds) {
			return stallAnswer(h, id, gap, opening), true
		}
	}
	answer.Text = opening + " lost " + digits.Seconds(answer.Seconds) + wording.MainCause(h, id, &shares) + "."
	return answer, answer.Seconds > ttft
}

// silenceOf returns for how long a live request has had no further token if that is a stall, and its longest. Otherwise it is 0.
func silenceOf(h *history.History, r *history.Request, d *Detail) float64 {
	if !r.Live() || h.State.InGap || !h.HasCauses() {
		return 0
	}
	silence, longest, usual := h.Now-r.LastToken, 0.0, float64(d.TTFT)
	if len(d.Gaps) > 0 {
		longest, usual = d.Gaps[0].Seconds, d.Gaps[0].Seconds
	}
	if seconds, gaps := decodeSpan(h, r); seconds > 0 && gaps > 0 {
		usual = seconds / gaps
	}
	if silence > longest && silence > stallFactor*usual {
		return silence
	}
	return 0
}

func silenceAnswer(h *history.History, id history.Ref, opening string) Answer {
	r := h.Request(id)
	shares := query.SharesOf(h, id, r.LastToken, h.Now)
	answer := explained(h, id, &shares)
	answer.Text = opening + " had no token for the recording's last " + digits.Seconds(answer.Seconds) +
		wording.MainCause(h, id, &shares) + wording.UnendedStep(h, r, answer.Seconds) + "."
	return answer
}

func isStall(h *history.History, r *history.Request, gap float64) bool {
	seconds, gaps := decodeSpan(h, r)
	return gaps > 1 && gap > stallFactor*(seconds-gap)/(gaps-1)
}

// decodeSpan returns the time from a request's first token to its latest, and the number of gaps between. If the first
// came before the recording, it goes by the outputs that are in it.
func decodeSpan(h *history.History, r *history.Request) (seconds, gaps float64) {
	if !math.IsNaN(r.FirstToken) {
		return r.LastToken - r.FirstToken, float64(r.Generated - 1)
	}
	first := math.Inf(1)
	gaps = -1
	for t := range h.OutputTimes(r) {
		first = min(first, t)
		seconds, gaps = t-first, gaps+1
	}
	return seconds, gaps
}

func stallAnswer(h *history.History, id history.Ref, gap *Gap, opening string) Answer {
	within := history.Range{From: gap.From, To: gap.From + gap.Seconds}
	shares := query.SharesOf(h, id, within.From, within.To)
	answer, why := explained(h, id, &shares), wording.MainCause(h, id, &shares)
	if main := &answer.Causes[0]; h.Observed() {
		main.Cause, main.Text, why = CauseUnknown, "unknown: a client cannot see why", "; a client cannot see why"
	} else if main.Cause == CauseDecode {
		blameStep(h, main, id, within)
		if 2*main.Seconds > answer.Seconds {
			why = wording.SlowDecode(main.Text)
		}
	}
	answer.Text = opening + " stalled for " + digits.Seconds(gap.Seconds) + " between two tokens" + why + "."
	return answer
}

// explained returns an Answer that lacks only its sentence.
func explained(h *history.History, id history.Ref, shares *[history.NumCauses]query.Share) Answer {
	answer := Answer{Causes: []Part{}}
	labels := map[Cause]string{}
	for _, c := range lifeOrder {
		if shares[c].Seconds > 0 {
			labels[causes[c].public] = causes[c].label
			answer.Causes = append(answer.Causes, partOf(h, id, c, &shares[c]))
			answer.Seconds += shares[c].Seconds
		}
	}
	slices.SortStableFunc(answer.Causes, func(x, y Part) int { return cmp.Compare(y.Seconds, x.Seconds) })
	listed := 0
	for listed < min(len(answer.Causes), mostCauses) && answer.Causes[listed].Seconds >= leastShare*answer.Seconds {
		listed++
	}
	if small := answer.Causes[listed:]; len(small) > 1 {
		gathered := Part{Cause: CauseSmaller, Text: digits.Plural(len(small), "smaller cause"), Link: small[0].Link}
		for _, part := range small {
			gathered.Seconds += part.Seconds
			answer.Gathered = append(answer.Gathered, labels[part.Cause])
		}
		answer.Causes = append(answer.Causes[:listed], gathered)
	}
	return answer
}
