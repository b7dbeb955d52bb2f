package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

const (
	episodeTokens = 0.25    // minTokens for an episode
	computedShare = 1.0 / 3 // of the prompt tokens that were computed, which is enough too if they took a second
)

// findRecomputedPrefixes looks for prompt tokens that an earlier request had, and that the engine's settings made it
// compute again.
func findRecomputedPrefixes(h *history.History, within history.Range) []Finding {
	m := misses{h: h, within: within, rate: prefillRate(h, within)}
	return slices.Concat(m.thrash(), m.cachingOff(), m.duplicatePrefill())
}

type misses struct {
	h      *history.History
	within history.Range
	rate   float64 // seconds a token; NaN if unknown
}

// missed is the prompt tokens that were lost in one way.
type missed struct {
	trouble
	pieces       []history.Piece // of trouble's losses
	tokens, most int             // in all, and of the worst case
	share        float64         // of the prompt tokens in trouble's range
}

func (m *misses) promptTokens(in history.Range) (all, computed float64) {
	for _, r := range m.h.Within(in) {
		if r.Counted {
			all += float64(r.PromptLen)
			computed += float64(r.TokensToCompute())
		}
	}
	return all, computed
}

// find weighs the pieces of prompts that are of one kind.
func (m *misses) find(is func(history.Piece) bool) (result missed, found bool) {
	tokensOf := func(id history.Ref) (tokens int) {
		for _, p := range m.h.Request(id).Pieces {
			if is(p) {
				tokens += int(p.Tokens)
			}
		}
		return tokens
	}
	rate := m.rate
	if !(rate > 0) {
		rate = 1e-12 // still ranks the requests, and is too little to make an episode
	}
	var all losses
	for id, r := range m.h.Within(m.within) {
		if tokens := tokensOf(id); r.Counted && tokens > 0 {
			l := loss{req: id, seconds: rate * float64(tokens), at: r.Admitted, from: r.Start(), to: r.Admitted}
			if r.FirstToken > l.to {
				l.to = r.FirstToken
			}
			all = append(all, l)
		}
	}
	result.trouble, found = weigh(m.h, m.within, all, func(l losses, in history.Range, share float64) bool {
		least := minTokens
		if share == episodeShare {
			least = episodeTokens
		}
		tokens := l.seconds() / rate
		all, computed := m.promptTokens(in)
		// Where most tokens hit, a small share of all can still be much of the work.
		much := tokens >= least*all || tokens >= computedShare*computed && l.seconds() >= episodeWorst
		return much && amongArrivals(m.h)(l, in, share)
	})
	if !found {
		return result, false
	}
	for _, l := range result.losses {
		result.tokens += tokensOf(l.req)
		result.pieces = append(result.pieces, slices.DeleteFunc(slices.Clone(m.h.Request(l.req).Pieces), func(p history.Piece) bool { return !is(p) })...)
	}
	result.most = tokensOf(result.worst().req)
	prompts, _ := m.promptTokens(result.span(m.within))
	result.share = float64(result.tokens) / prompts
	result.cost *= m.rate / rate
	return result, true
}

func (x *missed) tell() string {
	return fmt.Sprintf("%s of prompt tokens, in %s,", digits.Percent(x.share), digits.Plural(len(x.losses), "request"))
}

func (m *misses) thrash() []Finding {
	x, found := m.find(func(p history.Piece) bool {
		return p.Fate == history.FateEvicted && m.h.Journal.Action(p.Entry).Kind == history.ActFill // a larger pool does not undo a reset
	})
	if !found {
		return nil
	}
	slices.SortFunc(x.pieces, func(p, q history.Piece) int { return cmp.Compare(p.Lacking, q.Lacking) })
	blocks := m.h.Header.Settings.NumBlocks
	needed, kept := blocks, 0
	for _, p := range x.pieces {
		kept += int(p.Tokens)
		if 4*kept >= 3*x.tokens {
			needed += int(p.Lacking)
			break
		}
	}
	key, evicted := query.KeyHitRate, "were evicted before they were wanted again"
	if m.h.Header.Settings.KVConnector != "" {
		evicted += ", and the KV connector did not supply them"
	}
	for _, r := range m.h.Within(m.within) {
		if r.Loaded > 0 {
			key = figure.ReuseRate.Key
		}
	}
	return []Finding{x.finding(Finding{
		Kind: CacheThrash, Title: "Cache thrash", Figure: key, NeededBlocks: roundUp(needed),
		Evidence: fmt.Sprintf("%s had been cached and %s. %s lost most: %s. "+
			"Keeping most of them takes about %.1f times this pool.",
			x.tell(), evicted, wording.Name(m.h, x.worst().req), digits.Plural(x.most, "token"), float64(roundUp(needed))/float64(blocks)),
		Advice: bearing(m.h, poolSize, "kv_offloading_size"),
	})}
}

// roundUp keeps two significant digits.
func roundUp(n int) int {
	unit := 1
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit - 1) / unit * unit
}

func (m *misses) cachingOff() []Finding {
	x, found := m.find(func(p history.Piece) bool { return p.Fate == history.FateCachingOff })
	if !found {
		return nil
	}
	return []Finding{x.finding(Finding{
		Kind: CachingOff, Title: "Prefix caching is off", Figure: query.KeyHitRate,
		Evidence: x.tell() + " repeat an earlier request's and were computed again.",
		Advice:   bearing(m.h, "enable_prefix_caching"),
	})}
}

// duplicatePrefill needs a threshold. Without one, a prompt takes the whole budget until it is done, and those behind
// it then hit its blocks.
func (m *misses) duplicatePrefill() []Finding {
	threshold := m.h.Header.Settings.LongPrefillTokenThreshold
	if threshold == 0 {
		return nil
	}
	x, found := m.find(func(p history.Piece) bool { return p.Fate == history.FatePending })
	if !found {
		return nil
	}
	return []Finding{x.finding(Finding{
		Kind: DuplicatePrefill, Title: "One prefix is computed several times at once", Figure: query.KeyMeanTTFT,
		Evidence: fmt.Sprintf("%s were computed while an earlier request was still computing the same. The threshold of %s a step lets "+
			"a request in before the one ahead has finished the prefix that they share.", x.tell(), digits.Plural(threshold, "token")),
		Advice: bearing(m.h, "long_prefill_token_threshold"),
	})}
}

// prefillRate returns the seconds that a token took in the steps that were mostly prefill.
func prefillRate(h *history.History, within history.Range) float64 {
	var busy, tokens float64
	for s, seconds := range h.BusySteps(h.StepsWithin(within)) {
		if mostlyPrefill(s) && seconds >= 0 {
			busy, tokens = busy+seconds, tokens+float64(s.Tokens)
		}
	}
	return query.Ratio(busy, tokens)
}
