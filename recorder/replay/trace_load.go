package replay

import (
	"errors"
	"fmt"

	"github.com/kvreel/kvreel/recorder/event"
)

// loadCheck compares the requests that ran to their end with what the workload asked of them.
type loadCheck struct {
	completed   int
	wrongLength int // their prompt was cut, or their output is not the forced length
	uncounted   int // the server did not say how many tokens they generated

	cutPrompts, wrongOutputs int
	generated, intended      int // output tokens of the counted requests
}

func (r *TraceRun) checkLoad() (c loadCheck) {
	for i := range r.results {
		x, request := &r.results[i], &r.trace.Workload.Requests[r.order[i]]
		if !x.succeeded() || x.reason == event.FinishAbort {
			continue
		}
		c.completed++
		intended := r.trace.outputLength(request)
		// A longer prompt is no fault: some servers put a BOS token in front.
		cutPrompt, wrongOutput := x.promptLen < request.InputLength, x.generated != intended
		if x.uncounted {
			c.uncounted++
			wrongOutput = x.reason != event.FinishLength
		} else {
			c.generated, c.intended = c.generated+x.generated, c.intended+intended
		}
		if cutPrompt {
			c.cutPrompts++
		}
		if wrongOutput {
			c.wrongOutputs++
		}
		if cutPrompt || wrongOutput {
			c.wrongLength++
		}
	}
	return c
}

// Err returns nil if every request was sent, succeeded and had the lengths that the workload gives it.
func (r *TraceRun) Err() error {
	const lead = "the intended load was not produced"
	c, err := r.checkLoad(), r.Run.Err()
	if c.cutPrompts > 0 {
		err = errors.Join(err, fmt.Errorf("%s: the server cut %d of %d prompts short; raise its context length", lead, c.cutPrompts, c.completed))
	}
	if c.wrongOutputs > 0 {
		tokens := ""
		if c.uncounted == 0 {
			tokens = fmt.Sprintf(", and %d tokens came where %d were asked for", c.generated, c.intended)
		}
		err = errors.Join(err, fmt.Errorf("%s: %d of %d outputs do not have the workload's length%s; "+
			"the server, and any proxy before it, must honour max_tokens and ignore_eos", lead, c.wrongOutputs, c.completed, tokens))
	}
	return err
}

// warnings says which figures are unknown, and why.
func (c loadCheck) warnings() []string {
	if c.uncounted == 0 {
		return []string{}
	}
	return []string{fmt.Sprintf("the generated tokens and TPOT of %d of %d requests are unknown: the server sent no usage, "+
		"and a chunk may hold several tokens; it must honour stream_options.include_usage", c.uncounted, c.completed)}
}
