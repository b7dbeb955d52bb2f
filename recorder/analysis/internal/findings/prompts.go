package findings

import (
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
)

// Kinds of finding about prompts, besides PartEarly.
const (
	SlidingHistory   = "sliding_history"
	PromptsKeptApart = "prompts_kept_apart"
	SparseRetention  = "sparse_retention"
)

const (
	minLostTokens = 1024 // in all
	// minOneOffSalts is how many salts that are each used once show a client that draws one for every request.
	minOneOffSalts = 10
)

// findPrompts looks for content that earlier requests had computed and that no size of pool would have let a prompt reuse.
func findPrompts(h *history.History, within history.Range) (findings []Finding) {
	if !h.Header.Settings.EnablePrefixCaching {
		return nil
	}
	for _, find := range []func(*history.History, history.Range) (Finding, repeats){findEarlyValues, findSliding, findKeptApart, findNotKept} {
		f, lost := find(h, within)
		if !lost.enough() {
			continue
		}
		worst := lost.worst().req
		f.Cost, f.Figure = lost.tokens()*prefillRate(h, within), query.KeyHitRate
		f.Worst, f.Episode = Moment{h.Request(worst).Admitted, worst}, lost.episode(h, within)
		if !f.Episode.Whole() {
			f.Evidence = fmt.Sprintf("From %.1f s to %.1f s: %s", f.Episode.From, f.Episode.To, f.Evidence)
		}
		findings = append(findings, f)
	}
	return findings
}

func findEarlyValues(h *history.History, within history.Range) (Finding, repeats) {
	lost := alikeBy(h, within, sketch.Value)
	if !lost.enough() {
		return Finding{}, nil
	}
	// Samples may miss just after the value, and so overstate it. The narrowest quarter is close to its true extent.
	from, here := lost.commonestParting(h)
	slices.SortStableFunc(here, func(x, y repeat) int { return int(h.Request(x.req).Like.Resumes - h.Request(y.req).Like.Resumes) })
	example := here[len(here)/4].req
	like := h.Request(example).Like
	return Finding{
		Kind: PartEarly, Title: "Prompts part early",
		Evidence: fmt.Sprintf("%s are like an earlier one except for a value near the top, and so computed %s again. %s and %s, for one, are alike but for tokens %s.",
			digits.Plural(len(lost), "prompt"), lost.amount(h, within), wording.Name(h, example), wording.Name(h, history.Ref(like.Other)), wording.TokenRange(from, like.Resumes)),
		Advice: "Look there for a time, an id or another value that changes with each request, and move it after the text that the prompts share.",
	}, lost
}

func findSliding(h *history.History, within history.Range) (Finding, repeats) {
	lost := alikeBy(h, within, sketch.Sliding)
	slidAgain := map[history.Ref]bool{}
	for _, m := range lost {
		slidAgain[history.Ref(h.Request(m.req).Like.Other)] = true
	}
	// A client that drops much at once, between turns that drop nothing, already does as the advice says.
	lost = slices.DeleteFunc(lost, func(m repeat) bool {
		like := h.Request(m.req).Like
		return -4*like.Shift >= like.End-like.From && !continues(h, like) && !slidAgain[m.req]
	})
	// A full history slides turn after turn. Lone pairs are also what overlapping windows on a corpus give.
	chained := 0
	for _, m := range lost {
		if continues(h, h.Request(m.req).Like) {
			chained++
		}
	}
	if !lost.enough() || chained < minAffected-1 {
		return Finding{}, nil
	}
	from, here := lost.commonestParting(h)
	example := here.worst().req
	like := h.Request(example).Like
	return Finding{
		Kind: SlidingHistory, Title: "Sliding history",
		Evidence: fmt.Sprintf("%s drop the oldest message of an earlier one, so the rest moves up, and computed %s again. %s diverges from %s after %s, where a system prompt would end, and drops %s.",
			digits.Plural(len(lost), "prompt"), lost.amount(h, within), wording.Name(h, example), wording.Name(h, history.Ref(like.Other)),
			digits.Plural(from, "token"), digits.Plural(-like.Shift, "token")),
		Advice: "Shorten a history seldom and by much, such as by half when it is full, and only append to it in between.",
	}, lost
}

// continues reports whether the earlier prompt of a likeness was itself like another in the same way.
func continues(h *history.History, like *history.Like) bool {
	before := h.Request(history.Ref(like.Other)).Like
	return before != nil && before.Kind == like.Kind
}

// alikeBy returns the requests that lost much to one kind of likeness, where that is a client's habit. Prompts that draw
// on one stock of documents or examples are sometimes alike by chance, but are then outnumbered by mixed ones.
func alikeBy(h *history.History, within history.Range, kind sketch.Kind) repeats {
	var all repeats
	members, mixed, allMixed := map[int32]int{}, map[int32]int{}, 0
	for id, r := range h.Within(within) {
		switch like := r.Like; {
		case like == nil || !r.Counted:
		case like.Kind == sketch.Mixed:
			mixed[like.Family]++
			allMixed++
		case like.Kind == kind && float64(like.Tokens) >= minTokens*float64(r.PromptLen):
			all = append(all, repeat{id, like.Tokens})
			if kind != sketch.Sliding || continues(h, like) {
				members[like.Family]++
			}
		}
	}
	if len(all) >= 2*allMixed {
		return all
	}
	return slices.DeleteFunc(all, func(m repeat) bool {
		family := h.Request(m.req).Like.Family
		return members[family] < 2*minAffected || members[family] < 2*mixed[family]
	})
}

// findKeptApart passes over the little that it costs to keep a few tenants apart, which is what salts are for.
func findKeptApart(h *history.History, within history.Range) (Finding, repeats) {
	var lost repeats
	uses := map[int]int{} // of each salt, by requests whose prompts it kept from a hit
	var byAdapter int
	for id, r := range h.Within(within) {
		if tokens := tokensOf(r, history.FateKeptApart); tokens > 0 {
			lost = append(lost, repeat{id, tokens})
			if r.Like.Kind == sketch.OtherLoRA {
				byAdapter++
			}
		}
		if r.Salt != 0 {
			uses[r.Salt]++
		}
	}
	oneOff := slices.DeleteFunc(slices.Clone(lost), func(m repeat) bool {
		r := h.Request(m.req)
		return uses[r.Salt] != 1 || r.Like.Kind != sketch.OtherSalt || 2*m.tokens < r.PromptLen
	})
	// Every tenant misses once at the start of a recording, so a stretch of time says little unless salts keep changing.
	if lost.share(h, within) < minTokens {
		if len(oneOff) < minOneOffSalts || 2*len(oneOff) < len(uses) {
			return Finding{}, nil
		}
		lost, byAdapter = oneOff, 0
	}
	if !lost.enough() {
		return Finding{}, nil
	}
	f := Finding{Kind: PromptsKeptApart, Title: "Equal prompts, different salts"}
	what := "cache_salt"
	f.Advice = "A salt keeps prompts apart on purpose. Give one salt to all requests that may share a cache, such as a tenant's, and do not draw one for each request."
	if 2*byAdapter > len(lost) {
		f.Title, what = "Equal prompts, different adapters", "LoRA adapter"
		f.Advice = "Each adapter has its own keys and values, so they cannot share a prefix. Send the requests that share a long one to the same adapter where you can."
	}
	worst := lost.worst().req
	f.Evidence = fmt.Sprintf("%s start like an earlier one that differs in its %s, and so computed %s again. %s lost most, against %s.",
		digits.Plural(len(lost), "prompt"), what, lost.amount(h, within), wording.Name(h, worst), wording.Name(h, history.Ref(h.Request(worst).Like.Other)))
	return f, lost
}

func findNotKept(h *history.History, within history.Range) (Finding, repeats) {
	var lost repeats
	for id, r := range h.Within(within) {
		if tokens := tokensOf(r, history.FateNotKept); tokens > 0 {
			lost = append(lost, repeat{id, tokens})
		}
	}
	if !lost.enough() {
		return Finding{}, nil
	}
	// A prefix misses twice before it is kept, which is no trouble if it is then hit many times.
	if episode := lost.episode(h, within); lost.share(h, within) < minTokens &&
		(episode.Whole() || len(lost) < 2*minAffected || lost.share(h, episode) < 2*minTokens) {
		return Finding{}, nil
	}
	return Finding{
		Kind: SparseRetention, Title: "Shared prefixes are not kept",
		Evidence: fmt.Sprintf("%s start like an earlier one, but the %s had kept nothing at the place where they part, so they computed %s again. These are not evictions: no size of pool would have kept them.",
			digits.Plural(len(lost), "prompt"), wording.BoundaryGroups(h), lost.amount(h, within)),
		Advice: retentionAdvice(h),
	}, lost
}

// retentionAdvice names no value, which only a trial can give.
func retentionAdvice(h *history.History) string {
	const setting = "prefix_cache_retention_interval"
	version, _ := release.Nearest(h.Header.EngineVersion)
	interval, sparse := h.Header.Settings.Other[setting]
	switch {
	case !version.Has(setting):
		return "This release has no flag that keeps more places. Where you can, send the shared text once as a prompt of its own."
	case !sparse:
		return "--prefix-cache-retention-interval already keeps all that it can. Where you can, send the shared text once as a prompt of its own."
	case interval == 0.0:
		return "Set --prefix-cache-retention-interval, to keep a place every so many tokens as well as at the ends of prompts. They take room in the pool."
	}
	return "Shorten --prefix-cache-retention-interval, to keep more places. They take room in the pool."
}

func tokensOf(r *history.Request, fate history.Fate) (tokens int32) {
	for _, p := range r.Pieces {
		if p.Fate == fate {
			tokens += p.Tokens
		}
	}
	return tokens
}
