package wording

import (
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// mostOwnCaveats bounds the caveats that only some engines have, as a run may have hundreds.
const mostOwnCaveats = 8

// RunCaveats says what some files of a run cannot show. A caveat that only some of them have names their engines.
func RunCaveats(r *join.Run, files []int) []string {
	var texts []string
	names, counts := map[string][]string{}, map[string]int{}
	for _, file := range files {
		for _, text := range Caveats(r.Files[file]) {
			if counts[text]++; counts[text] == 1 {
				texts = append(texts, text)
			}
			if !slices.Contains(names[text], r.Name(file)) {
				names[text] = append(names[text], r.Name(file))
			}
		}
	}
	all, own := []string{}, 0
	for _, text := range texts {
		if counts[text] == len(files) {
			all = append(all, text)
			continue
		}
		if own++; own <= mostOwnCaveats {
			all = append(all, "On "+List(names[text])+": "+text)
		}
	}
	if own > mostOwnCaveats {
		all = append(all, fmt.Sprintf("Single engines have %s, which their own figures give.", digits.Plural(own-mostOwnCaveats, "more caveat")))
	}
	return all
}

// JoinCaveats says what cannot be learnt from setting a run's files against each other.
func JoinCaveats(r *join.Run) (all []string) {
	for _, apart := range r.Apart {
		all = append(all, apart.Why+" So what was cached on another replica, or never seen, is unknown. "+apart.Mend)
	}
	if r.Missing > 0 {
		all = append(all, fmt.Sprintf("These are %d of the run's %d engines, and what the others cached is unknown. Give all of its files, or its folder.",
			len(r.Engines), len(r.Engines)+r.Missing))
	}
	if lone := loneCaveat(r); lone != "" {
		all = append(all, lone)
	}
	for _, engine := range r.Engines {
		if n := len(engine.Files) - 1; n > 0 && len(all) < mostOwnCaveats {
			all = append(all, fmt.Sprintf("The run has %d files of %s, which restarted with other settings.", n+1, engine.Name))
		}
		if r.LacksFile(engine) && len(all) < mostOwnCaveats {
			all = append(all, fmt.Sprintf("A file of %s from before its restart is not among these, so what it cached then is unknown.", engine.Name))
		}
		if since, gone := goneSince(r, engine.Files[len(engine.Files)-1]); gone && len(all) < mostOwnCaveats {
			all = append(all, fmt.Sprintf("The run shows nothing of %s after %.3f s, while other engines went on.", engine.Name, since))
		}
	}
	return all
}

// goneSince returns when a file last showed its engine, if another has a step after that.
func goneSince(r *join.Run, file int) (since float64, gone bool) {
	blackouts := query.Blackouts(r.Files[file])
	if len(blackouts) == 0 {
		return 0, false
	}
	last := blackouts[len(blackouts)-1]
	return last.From, math.IsInf(last.To, 1) && slices.ContainsFunc(r.Files, func(h *history.History) bool {
		return h.Steps.Len > 0 && h.Steps.Last().Start > last.From
	})
}

// Doubted says for how many requests another engine's cache could not be read.
func Doubted(requests int, engines []string) string {
	return fmt.Sprintf("For %s, the cache of %s was out of sight or could not be read. More may have been cached on another replica than is counted.",
		digits.Plural(requests, "request"), List(engines))
}

// List joins the first few of some names, and counts the rest.
func List(names []string) string {
	if len(names) > MaxParties+1 {
		names = append(slices.Clone(names[:MaxParties]), digits.Plural(len(names)-MaxParties, "other"))
	}
	return joinWithAnd(names)
}
