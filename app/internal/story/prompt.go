package story

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// explainPrompt says how much of a prompt was hit, and why no more was. A lookup stops at its first miss, so that is the
// one to explain.
func (t *teller) explainPrompt(d *analysis.Detail) (Kind, string) {
	size, hit := t.settings.BlockSize, int(d.CachedTokens)
	if d.PromptTokens <= size {
		return Surprise, fmt.Sprintf("%s is too short ever to hit, with %s. Only whole blocks of %d are reused, and never the last token's, so a prompt needs at least %d.",
			d.Name, tokens(d.PromptTokens), size, size+1)
	}
	miss := d.Prompt[slices.IndexFunc(d.Prompt, func(p analysis.Tokens) bool { return p.Class != analysis.ClassHit })] // the last token never hits
	kind, outcome := Hit, fmt.Sprintf("%s finds %d of its %s in the cache.", d.Name, hit, tokens(d.PromptTokens))
	if hit == 0 {
		kind, outcome = Miss, d.Name+" gets no cache hit."
	}
	switch {
	case miss.Class == analysis.ClassEvicted:
		forWhom := ""
		if miss.Party != nil {
			forWhom = " for " + miss.Party.Name
		}
		return Surprise, fmt.Sprintf("%s What it needed next was evicted to make room%s, so it is computed again.", outcome, forWhom)
	case miss.Class == analysis.ClassRule && miss.Party != nil: // only then does a rule name another request
		return Surprise, fmt.Sprintf("%s %s starts with the same words, but had not computed them yet, so they are computed twice.", outcome, miss.Party.Name)
	case miss.Class == analysis.ClassRule && miss.Tokens < size:
		return kind, fmt.Sprintf("%s The %s left over cannot hit: only full blocks of %d are cached.", outcome, tokens(miss.Tokens), size)
	case miss.Class == analysis.ClassRule:
		return kind, outcome + " Its last block cannot hit: the last token must be computed, to start the reply."
	case miss.Class != analysis.ClassNeverSeen:
		return kind, outcome
	case hit > 0:
		return kind, outcome + " From the next block on, it differs from every earlier prompt, so the rest is computed."
	}
	for _, earlier := range slices.Backward(t.admitted) {
		if longestSharedRun(d.PromptPieces, earlier.PromptPieces) >= size {
			return Surprise, fmt.Sprintf("%s It shares words with %s, but differs in its first block, and a block hits only if all before it is the same too.", outcome, earlier.Name)
		}
	}
	return Miss, fmt.Sprintf("%s's prompt is new, so all its %s are computed, and kept in blocks of %d. Then the reply grows by one token a step.", d.Name, tokens(d.PromptTokens), size)
}

// longestSharedRun returns the most tokens in a row that two prompts have anywhere, whatever spaces come before them.
func longestSharedRun(a, b []string) (longest int) {
	runs := make([]int, len(b)+1) // that end at each token of b, and at the latest of a
	for _, token := range a {
		for j := len(b); j > 0; j-- {
			runs[j] = 0
			if strings.TrimSpace(token) == strings.TrimSpace(b[j-1]) {
				runs[j] = runs[j-1] + 1
			}
			longest = max(longest, runs[j])
		}
	}
	return longest
}
