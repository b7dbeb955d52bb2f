package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// repeat is prompt tokens that one request computed although an earlier one had.
type repeat struct {
	req    history.Ref
	tokens int32
}

// repeats are all that one cause brought about.
type repeats []repeat

func (m repeats) tokens() (sum float64) {
	for _, x := range m {
		sum += float64(x.tokens)
	}
	return sum
}

func (m repeats) enough() bool { return len(m) >= minAffected && m.tokens() >= minLostTokens }

func (m repeats) worst() repeat {
	return slices.MaxFunc(m, func(x, y repeat) int { return cmp.Compare(x.tokens, y.tokens) })
}

// share returns their part of all the prompt tokens of a range that holds them.
func (m repeats) share(h *history.History, within history.Range) float64 {
	prompt := 0.0
	for _, r := range h.Within(within) {
		if r.Counted {
			prompt += float64(r.PromptLen)
		}
	}
	return m.tokens() / max(prompt, 1)
}

// amount words their tokens, as in "3,408 tokens (12.0% of all prompt tokens)".
func (m repeats) amount(h *history.History, within history.Range) string {
	all := "all prompt tokens"
	if episode := m.episode(h, within); !episode.Whole() {
		within, all = episode, "the prompt tokens of that time"
	}
	return fmt.Sprintf("%s (%s of %s)", digits.Plural(int(m.tokens()), "token"), digits.Percent(m.share(h, within)), all)
}

// episode returns the time in which they all came, if that is at most a quarter of the range, or else the zero Range.
func (m repeats) episode(h *history.History, within history.Range) history.Range {
	from, to := math.Inf(1), math.Inf(-1)
	for _, x := range m {
		from, to = min(from, h.Request(x.req).Start()), max(to, h.Request(x.req).Admitted)
	}
	span := h.Clip(within)
	if 4*(to-from) > span.To-span.From {
		return history.Range{}
	}
	// Rounded outwards, so that the range as printed selects the same requests.
	return history.Range{From: max(math.Floor(from*10)/10, span.From), To: min(math.Ceil(to*10)/10, span.To)}
}

// commonestParting returns the token at which most was lost by parting from a like prompt, and those repeats.
func (m repeats) commonestParting(h *history.History) (at int32, there repeats) {
	lost := map[int32]int{}
	for _, x := range m {
		from := h.Request(x.req).Like.From
		lost[from] += int(x.tokens)
		if lost[from] > lost[at] {
			at = from
		}
	}
	return at, slices.DeleteFunc(slices.Clone(m), func(x repeat) bool { return h.Request(x.req).Like.From != at })
}
