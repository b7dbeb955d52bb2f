package figure

import "math"

// Endings counts requests by their Ending.
type Endings [EndUnknown + 1]int

// Tally sums up requests. The zero Tally is ready to use.
type Tally struct {
	Requests        int
	Endings         Endings
	TTFT, TPOT, E2E Sample
	GeneratedTokens int
	// The hit rate's parts cover the requests whose CachedTokens are known, and NoHitCount is the number of the others.
	PromptTokens, CachedTokens, LoadedTokens, NoHitCount int
	// Busy runs from the first arrival to the last end.
	Busy Span
}

// Add counts a request.
func (t *Tally) Add(r Request) {
	t.Requests++
	t.Endings[r.Ending]++
	t.TTFT.Add(r.TTFT())
	t.TPOT.Add(r.TPOT())
	t.E2E.Add(r.E2E())
	t.GeneratedTokens += r.GeneratedTokens
	if r.CachedTokens < 0 {
		t.NoHitCount++
	} else {
		t.PromptTokens += r.PromptTokens
		t.CachedTokens += r.CachedTokens
		t.LoadedTokens += r.Loaded
	}
	t.Busy.Include(r.Arrival)
	t.Busy.Include(r.End)
}

// HitRate is the share of prompt tokens that were found in the prefix cache, each request counted once.
func (t *Tally) HitRate() float64 { return Ratio(float64(t.CachedTokens), float64(t.PromptTokens)) }

// LoadedRate is the share of those prompt tokens that a KV connector supplied. They are not hits.
func (t *Tally) LoadedRate() float64 { return Ratio(float64(t.LoadedTokens), float64(t.PromptTokens)) }

// ReuseRate is the share that did not have to be computed: the hit and the loaded.
func (t *Tally) ReuseRate() float64 {
	return Ratio(float64(t.CachedTokens+t.LoadedTokens), float64(t.PromptTokens))
}

// RequestRate is the requests completed in a second of the busy time.
func (t *Tally) RequestRate() float64 { return t.Busy.Rate(t.Endings[Completed]) }

// TokenRate is the tokens generated in a second of the busy time, for any request.
func (t *Tally) TokenRate() float64 { return t.Busy.Rate(t.GeneratedTokens) }

// Span is a stretch of time that grows to hold the moments it is given. The zero Span holds none.
type Span struct {
	From, To float64
	Known    bool
}

// Include widens the span to hold t, unless t is unknown.
func (s *Span) Include(t float64) {
	switch {
	case math.IsNaN(t):
	case s.Known:
		s.From, s.To = min(s.From, t), max(s.To, t)
	default:
		*s = Span{t, t, true}
	}
}

// Within returns the part of the span that lies between two times.
func (s Span) Within(from, to float64) Span {
	from, to = max(s.From, from), min(s.To, to)
	if !s.Known || from > to {
		return Span{}
	}
	return Span{from, to, true}
}

// Rate returns count for each second of the span. It is unknown for a span of no length.
func (s Span) Rate(count int) float64 { return Ratio(float64(count), s.To-s.From) }

// Ratio is unknown when the whole is zero.
func Ratio(part, whole float64) float64 {
	if whole == 0 {
		return math.NaN()
	}
	return part / whole
}
