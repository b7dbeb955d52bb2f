package wording

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Caveats says what the recording cannot show.
func Caveats(h *history.History) []string {
	caveats := []string{}
	add := func(applies bool, text string) {
		if applies {
			caveats = append(caveats, text)
		}
	}
	header := h.Header
	add(header.Note != "", header.Note)
	add(header.Source == event.Simulated && header.Timing != "", "Step times come from a model: "+header.Timing)
	add(header.Clients != nil, fmt.Sprintf("The clients reacted to the engine: %v. Latencies count from when each request was sent.", header.Clients))
	add(h.Observed(), "Only the client and the server's metrics were seen, so the causes of waits and misses are unknown.")
	add(header.Source == event.Imported, "The file holds snapshots and no decisions, so the causes of waits and misses are unknown.")
	add(splitCaveat(h) != "", splitCaveat(h))
	add(h.MidRun && h.HasCauses(), "The recording began after the engine did. Prompts that are new to it may have been cached and evicted earlier.")
	add(h.Edges.IsCutAtStart() || h.Edges.IsCutAtEnd(), "The recording was cut from a longer one. Its requests are those that arrived in it, "+
		"each timed as far as that one went; the causes of waits outside it are unknown.")
	uncounted := query.Uncounted(h, h.Asked(history.Range{}))
	add(uncounted > 0, fmt.Sprintf("The server gave no count of tokens for %s, and a chunk may hold several. "+
		"The client has no TPOT for those, and its count of tokens is a lower bound.", digits.Plural(uncounted, "stream")))
	add(len(h.Gaps) > 0, fmt.Sprintf("The recording has %s. What happened there is not counted.", digits.Plural(len(h.Gaps), "gap")))
	add(h.Blind == history.Forgotten, "The recorder forgot old prefixes. Prompts that are new to it since may have been seen earlier.")
	return append(caveats, Doubts(h)...)
}
