package route

// These policies do not look at the prompt.

type roundRobin struct{ sent int }

func (p *roundRobin) Choose(_ Request, inFlight []int) int {
	p.sent++
	return (p.sent - 1) % len(inFlight)
}

type random struct{ dice }

func (p random) Choose(_ Request, inFlight []int) int { return p.below(len(inFlight)) }

// powerOfTwo draws two different replicas, and takes the one with fewer requests in flight. vllm-router would rather
// use the loads that it polls from /get_load, but vLLM's server has no such route.
type powerOfTwo struct{ dice }

func (p powerOfTwo) Choose(_ Request, inFlight []int) int {
	n := len(inFlight)
	if n == 1 {
		return 0
	}
	first := p.below(n)
	second := (first + 1 + p.below(n-1)) % n
	if inFlight[second] < inFlight[first] {
		return second
	}
	return first
}

type recorded struct{}

func (recorded) Choose(r Request, _ []int) int { return r.Recorded }
