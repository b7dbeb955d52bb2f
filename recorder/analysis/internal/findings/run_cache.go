package findings

import (
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// runLoss is prompt tokens that the requests of a run computed for one reason.
type runLoss struct {
	requests, tokens int
	seconds          float64 // by each engine's own rate of prefill; NaN if that is unknown
	worst            join.Place
	most             int // the tokens of the worst
}

func (l *runLoss) add(at join.Place, tokens int, rate float64) {
	if tokens == 0 {
		return
	}
	l.requests, l.tokens, l.seconds = l.requests+1, l.tokens+tokens, l.seconds+float64(tokens)*rate
	if tokens > l.most {
		l.worst, l.most = at, tokens
	}
}

// runMisses is what the prompts of a range missed, as the whole run shows it.
type runMisses struct {
	run                         *join.Run
	within                      history.Range
	requests, prompts, computed int // all that were admitted, and their tokens

	elsewhere runLoss
	evicted   runLoss   // from every engine that had them
	evictedAt []float64 // when each of those requests was admitted
	// scattered is elsewhere, and the evicted tokens of prompts that go on from what only another engine had.
	scattered runLoss
	// prefixes holds the last identity of the first few different prefixes that were scattered.
	prefixes []int64
}

func gatherMisses(r *join.Run, within history.Range) *runMisses {
	m := &runMisses{run: r, within: within}
	for file, h := range r.Files {
		if h.Cache == nil {
			continue
		}
		rate := prefillRate(h, within)
		for id, request := range h.Within(within) {
			if request.Counted && request.Role() != history.Decodes {
				m.add(join.Place{File: file, Ref: id}, rate)
			}
		}
	}
	return m
}

func (m *runMisses) add(at join.Place, rate float64) {
	h := m.run.Files[at.File]
	request := h.Request(at.Ref)
	m.requests, m.prompts, m.computed = m.requests+1, m.prompts+int(request.PromptLen), m.computed+int(request.TokensToCompute())
	pieces, _ := m.run.Prompt(at)
	var elsewhere, evicted, end, lostUpTo int
	moved := false
	for _, p := range pieces {
		end += int(p.Tokens)
		switch {
		case p.Fate == history.FateElsewhere:
			elsewhere, lostUpTo = elsewhere+int(p.Tokens), end
		case p.Fate == history.FateEvicted && p.ByRun:
			evicted, lostUpTo, moved = evicted+int(p.Tokens), end, true
		case p.Fate == history.FateEvicted && h.Journal.Action(p.Entry).Kind == history.ActFill:
			evicted += int(p.Tokens)
		}
	}
	m.elsewhere.add(at, elsewhere, rate)
	m.evicted.add(at, evicted, rate)
	if evicted > 0 {
		m.evictedAt = append(m.evictedAt, request.Admitted)
	}
	if !moved {
		evicted = 0
	}
	m.scattered.add(at, elsewhere+evicted, rate)
	if lostUpTo > 0 && len(m.prefixes) < minAffected {
		if last := h.Cache.Prompt(at.Ref).At(lostUpTo/h.Header.Settings.BlockSize - 1); !slices.Contains(m.prefixes, last) {
			m.prefixes = append(m.prefixes, last)
		}
	}
}

// weighty reports whether a loss is enough for a finding. Where most tokens hit, a small share of all can still be much
// of the work, if it goes on and is not just the caches warming up.
func (m *runMisses) weighty(l *runLoss) bool {
	share, tokens := query.Ratio(l.requests, m.requests), float64(l.tokens)
	much := tokens >= minTokens*float64(m.prompts) || (tokens >= computedShare*float64(m.computed) && l.seconds >= episodeWorst && share >= episodeShare)
	return much && l.requests >= minAffected && share >= minShare
}

func (m *runMisses) share(tokens int) string { return digits.Percent(query.Ratio(tokens, m.prompts)) }

// about completes a finding with its example.
func (m *runMisses) about(at join.Place, f Finding) []InRun {
	f.Worst, f.Figure = Moment{m.run.Files[at.File].Request(at.Ref).Admitted, at.Ref}, query.KeyHitRate
	return []InRun{{f, at.File}}
}

func (m *runMisses) name(at join.Place) string {
	return wording.Name(m.run.Files[at.File], at.Ref) + " on " + m.run.Name(at.File)
}

// scattering needs several different prefixes. One or two that all prompts begin with must be copied to every engine,
// whatever the router does.
func (m *runMisses) scattering() []InRun {
	if !m.weighty(&m.scattered) || len(m.prefixes) < minAffected {
		return nil
	}
	evicted, example := m.scattered.tokens-m.elsewhere.tokens, m.elsewhere.worst
	evidence := fmt.Sprintf("%s of prompt tokens, in %s, were computed while another replica had them cached.",
		m.share(m.elsewhere.tokens), digits.Plural(m.elsewhere.requests, "request"))
	if 20*evicted >= m.scattered.tokens {
		evidence += fmt.Sprintf(" Another %s had been evicted everywhere, and are in prompts that go on from one that another replica got.", m.share(evicted))
	}
	if 20*m.elsewhere.tokens >= m.scattered.tokens {
		evidence += fmt.Sprintf(" The worst is %s: %s", m.name(example), wording.Elsewhere(m.run, example))
	} else {
		example = m.scattered.worst
		evidence = fmt.Sprintf("%s went on from a prompt that another replica got, so the replicas store the same conversations. "+
			"What they repeat had been evicted everywhere: %s of prompt tokens. %s lost most: %s.",
			digits.Plural(m.scattered.requests, "request"), m.share(evicted), m.name(example), digits.Plural(m.scattered.most, "token"))
	}
	return m.about(example, Finding{
		Kind: ScatteredRouting, Title: "Routing scatters conversations", Cost: m.scattered.seconds, Evidence: evidence,
		Advice: "What bears on it: the router's policy.",
	})
}

const (
	manyCopies     = 3    // engines that must hold a prefix, if the run has so many
	minCopiedShare = 0.25 // of the cached blocks
	censuses       = 5    // each costs a pass over all the pools
	promptsTried   = 16   // the latest of each file, in the search for an example
)

// duplication looks at the pools only if they lost much that was wanted again, since until then copies cost nothing.
func (m *runMisses) duplication() []InRun {
	if !m.weighty(&m.evicted) || m.run.PrefillingEngines() < 2 {
		return nil
	}
	slices.Sort(m.evictedAt)
	census, many := m.run.NewCensus(), min(manyCopies, m.run.PrefillingEngines())
	var cached, further int
	var example copiedPrefix
	for i := range censuses {
		t := m.evictedAt[(2*i+1)*len(m.evictedAt)/(2*censuses)]
		census.Take(t)
		all, copies := census.Blocks(many)
		cached, further = cached+all, further+copies
		m.findCopied(census, many, t, &example)
	}
	share := query.Ratio(further, cached)
	if !(share >= minCopiedShare) || example.tokens == 0 {
		return nil
	}
	return m.about(example.at, Finding{
		Kind: DuplicatePrefix, Title: "A prefix is stored many times over", Cost: share * m.evicted.seconds,
		Evidence: fmt.Sprintf("%s of the cached blocks were further copies of what %d or more replicas held, while %s of prompt tokens "+
			"had been evicted everywhere before they were wanted again. The first %s of %s were stored on %s.",
			digits.Percent(share), many, m.share(m.evicted.tokens), digits.Plural(example.tokens, "token"), m.name(example.at), digits.Plural(example.engines, "replica")),
		Advice: "What bears on it: the router's policy, the number of replicas, the pool's size.",
	})
}

// copiedPrefix is the start of a prompt that many engines hold.
type copiedPrefix struct {
	at              join.Place
	tokens, engines int
}

// findCopied keeps the prefix whose copies take most room, among the prompts that came shortly before a census.
func (m *runMisses) findCopied(census *join.Census, many int, t float64, best *copiedPrefix) {
	for file, h := range m.run.Files {
		end := history.Ref(h.Requests.Search(func(r *history.Request) bool { return r.Admitted > t }))
		for id := max(1, end-promptsTried); id < end; id++ {
			blocks, engines := census.Prefix(h.Cache.Prompt(id), many)
			if tokens := blocks * h.Header.Settings.BlockSize; tokens*engines > best.tokens*best.engines && m.within.Has(h.Request(id).Start()) {
				*best = copiedPrefix{join.Place{File: file, Ref: id}, tokens, engines}
			}
		}
	}
}
