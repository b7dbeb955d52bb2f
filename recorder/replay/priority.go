package replay

import (
	"context"
	"fmt"

	"github.com/kvreel/kvreel/recorder/workload"
)

// priorityMapping returns what turns a workload's priority into the server's, of which 0 is not sent.
// A workload's priorities are vLLM's: the lowest number goes first.
func (s *Session) priorityMapping(ctx context.Context, w *workload.Workload) (func(int) int, error) {
	none := func(int) int { return 0 }
	if s.model.Owner != "sglang" && s.model.Owner != "llamacpp" {
		return func(p int) int { return p }, nil
	}
	var lowest, highest int
	for i := range w.Requests {
		if p := w.Requests[i].Priority; i == 0 {
			lowest, highest = p, p
		} else {
			lowest, highest = min(lowest, p), max(highest, p)
		}
	}
	if lowest == highest {
		return none, nil
	}
	if s.model.Owner == "llamacpp" {
		s.notef("warning: the workload's priorities have no effect, because llama.cpp has none")
		return none, nil
	}
	// SGLang puts a request with no priority last, so these numbers start at 1. Their differences, which decide whether
	// it preempts, stay the same.
	switch enabled, lowFirst, err := s.client.SGLangPriorities(ctx); {
	case err != nil:
		return nil, fmt.Errorf("the workload has priorities, and SGLang can serve them in either order, but its /server_info "+
			"does not say which (%w); give a --base-url from which that page can be read, or a workload without priorities", err)
	case !enabled:
		s.notef("warning: the workload's priorities have no effect, because SGLang runs without --enable-priority-scheduling")
		return none, nil
	case lowFirst:
		return func(p int) int { return p - lowest + 1 }, nil
	}
	s.notef("SGLang serves the highest priority first, so the workload's priorities are sent in reverse")
	return func(p int) int { return highest - p + 1 }, nil
}
