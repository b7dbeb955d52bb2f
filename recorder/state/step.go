package state

import (
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

func (s *State) schedule(e *event.Event, p *event.Schedule) error {
	if len(s.InFlight) >= event.MaxInFlight {
		return fmt.Errorf("more than %d steps are in flight: their complete lines are missing", event.MaxInFlight)
	}
	if err := s.applyOps(p.Ops); err != nil {
		return err
	}
	if err := s.markExceptions(p.Grants); err != nil {
		return err
	}
	step := s.newStep(e.Step, e.Time)
	step.Seen, step.Stop = true, p.Stop
	step.grant(s.Running, 1)
	for _, c := range p.Grants { // those left are not running
		if r := s.live[c.Req]; r.grant != 0 {
			step.grant([]*Request{r}, 0)
		}
	}
	s.InFlight = append(s.InFlight, step)
	s.replace(&s.Last, step)
	s.Totals.Steps++
	s.Totals.ScheduledTokens += step.Tokens
	s.Totals.Lookups += p.Lookups
	s.Totals.Queries += p.Queries
	s.Totals.Hits += p.Hits
	for _, c := range p.Grants {
		if err := checkTokens(c.Req, s.live[c.Req].Computed); err != nil {
			return err
		}
	}
	return nil
}

// grant gives each request the usual tokens, or its exception.
func (step *Step) grant(to []*Request, usual int) {
	n, sum := len(step.Grants), 0
	grants, requests := lengthen(step.Grants, len(to)), lengthen(step.requests, len(to))
	for _, r := range to {
		tokens := r.takeException(usual)
		if tokens == 0 {
			continue
		}
		decode := r.Computed >= r.PromptLen && r.Computed >= r.NumTokens()-1
		r.Computed += tokens
		grants[n] = event.Grant{Req: r.Req, Tokens: tokens, End: r.Computed, Decode: decode}
		if requests[n] != r { // it is mostly there from an earlier step, and writing a pointer is work for the collector
			requests[n] = r
		}
		n, sum = n+1, sum+tokens
	}
	step.Grants, step.requests, step.Tokens = grants[:n], requests[:n], step.Tokens+sum
}

// lengthen adds n elements to a list, with whatever its memory held.
func lengthen[T any](list []T, n int) []T { return slices.Grow(list, n)[:len(list)+n] }

func (s *State) complete(e *event.Event, p *event.Complete) error {
	if err := s.markExceptions(p.Tokens); err != nil {
		return err
	}
	var step *Step
	if i := slices.IndexFunc(s.InFlight, func(f *Step) bool { return f.Step == e.Step }); i >= 0 {
		step = s.InFlight[i]
		s.InFlight = slices.Delete(s.InFlight, i, i+1)
	} else {
		step = s.newStep(e.Step, e.Time)
	}
	step.Done, step.End = true, e.Time
	for i, r := range step.requests {
		if r != nil && !r.gone {
			s.output(step, r, r.takeException(r.UsualOutput(step.Grants[i])))
		}
	}
	for _, c := range p.Tokens { // those left had no grant that was seen
		r := s.live[c.Req]
		s.output(step, r, r.takeException(0))
		if err := checkTokens(c.Req, r.Generated); err != nil {
			return err
		}
	}
	s.replace(&s.Done, step)
	return s.applyOps(p.Ops)
}

func (s *State) output(step *Step, r *Request, tokens int) {
	if tokens > 0 {
		r.Generated += tokens
		s.Totals.GeneratedTokens += tokens
		step.Outputs = append(step.Outputs, event.Count{Req: r.Req, Tokens: tokens})
	}
}

// markExceptions leaves each count on its request, so that the loop over all requests needs no lookup.
func (s *State) markExceptions(counts []event.Count) error {
	for _, c := range counts {
		r, err := s.find(c.Req)
		if err != nil {
			return err
		}
		if err := checkTokens(c.Req, c.Tokens); err != nil {
			return err
		}
		r.grant = 1 + c.Tokens
	}
	return nil
}

func (r *Request) takeException(usual int) int {
	if r.grant == 0 {
		return usual
	}
	tokens := r.grant - 1
	r.grant = 0
	return tokens
}

func (s *State) newStep(number int, start float64) *Step {
	n := len(s.spare)
	if n == 0 {
		return &Step{StepState: event.StepState{Step: number, Start: start}}
	}
	step := s.spare[n-1]
	s.spare = s.spare[:n-1]
	grants, outputs, requests := step.Grants[:0], step.Outputs[:0], step.requests[:0]
	*step = Step{}
	step.Step, step.Start, step.Grants, step.Outputs, step.requests = number, start, grants, outputs, requests
	return step
}

// replace sets Last or Done, and keeps the old step's memory if nothing else refers to it.
func (s *State) replace(slot **Step, step *Step) {
	old := *slot
	*slot = step
	if old != nil && old.Done && old != s.Last && old != s.Done {
		s.spare = append(s.spare, old)
	}
}
