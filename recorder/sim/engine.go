// Package sim fabricates recordings: it feeds requests to vLLM's scheduling rules (sched) on a clock that a step-time
// model drives (timing). The same input gives the same events on every machine.
package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Emit receives each event after the header. The event and all that it points to are valid only during the call.
type Emit func(*event.Event) error

// Request is a request on its way to the engine.
type Request struct {
	ID        string
	Place     int          // the sender's own number for it, which its Outcome repeats; a Fleet needs them to differ
	Cause     *event.Cause // nil unless its client reacts
	Arrival   float64      // seconds, or a step if Config.Stepped
	Abort     *workload.Abort
	PromptLen int
	OutputLen int
	MaxTokens int // if it is above OutputLen, the model stops by itself
	Priority  int
	IDs       event.IDs // of all the full blocks of the prompt and the output
	Sketch    *event.Sketch

	// Session and Route are for a Fleet's router: its conversation, if known, and the replica that a recording sent it to.
	Session string
	Route   int
	// tokens, if set, has an identity for each token of the prompt, by which the router matches more finely than by IDs.
	tokens event.IDs

	// Prompt and Reply hold the text of each token, where there is text.
	Prompt, Reply []string
}

// Outcome is how a request fared. Times are on the recording's clock.
type Outcome struct {
	Req                      int // its handle: 1 for the first to arrive at its engine
	Replica                  int // the rank of that engine
	Place                    int // as in its Request
	Arrival, FirstToken, End float64
	Generated                int
	Reason                   string
	Admitted                 bool
	Cached                   int     // prompt tokens hit at its first admission
	Loaded                   int     // and those loaded from the CPU tier
	WorstGap                 float64 // the longest time between two of its tokens; 0 if it had fewer
}

// Summary counts what a run has done.
type Summary struct {
	Requests, Steps, Preemptions int
	SeqSteps                     int     // the sum of the steps' batch sizes
	Seconds                      float64 // simulated
	// Rejected counts the requests that could never fit, and FirstRejected says why the first could not.
	Rejected      int
	FirstRejected string
}

// job is a request inside the engine.
type job struct {
	sched.Request
	id         string
	reply      []string
	told       int // tokens of reply that have been emitted
	arrival    float64
	firstToken float64
	abortAt    float64
}

// Engine is vLLM's engine loop: take in arrivals and aborts, schedule a step, wait for the oldest step's output.
type Engine struct {
	Summary Summary
	// OnFinish, if set, is told of each request as it ends.
	OnFinish func(Outcome)
	// OnPreempt, if set, is told the time of each preemption.
	OnPreempt func(seconds float64)

	config   *Config
	sched    *sched.Scheduler
	emit     Emit
	phase    phase
	now      float64
	step     int // the next to be scheduled
	inFlight []flight
	arrivals []Request // in order
	jobs     map[int]*job
	aborts   []*job // soonest first
	hasText  bool
	link     link
	cpuUsed  int // chunks
	lastStop event.Stop
	// paces is indexed by handle less 1. Every token updates it, so it is kept out of the map of jobs.
	paces []pace

	event    event.Event // the memory of what is emitted
	complete event.Complete
}

// pace times a request's tokens. Until the first, lastToken is +Inf, so that no gap is counted.
type pace struct {
	lastToken, worstGap float64
	place               int
	luck                uint32 // seeds the acceptance of its drafts
}

type phase int

const (
	takingIn phase = iota
	scheduling
	completing
)

type flight struct {
	step       int
	start, end float64
	// poll marks a step that only asks after transfers. As in a tap's recording, it is left out.
	poll bool
}

// NewEngine returns an idle engine at time 0. emit may be nil.
func NewEngine(c *Config, emit Emit) (*Engine, error) { return newEngine(c, emit, false) }

// newEngine takes indexed, which says that the requests' identities come from a workload.Index.
func newEngine(c *Config, emit Emit, indexed bool) (*Engine, error) {
	var s *sched.Scheduler
	var err error
	if indexed {
		s, err = sched.NewIndexed(c.Config, emit != nil)
	} else {
		s, err = sched.New(c.Config)
	}
	if err != nil {
		return nil, err
	}
	e := &Engine{config: c, sched: s, emit: emit, jobs: map[int]*job{}}
	if !c.Stepped {
		e.step = 1
	}
	if drafts := c.Speculation.Drafts; drafts > 0 {
		chance := draftChance(c.acceptance, drafts)
		s.Accept = func(r *sched.Request, drafts int) int {
			return acceptedDrafts(chance, e.paces[r.Handle-1].luck, r.Generated(), drafts)
		}
	}
	return e, nil
}

// Submit sends a request. Requests are taken in by their Arrival, and ties in the order in which they were sent.
func (e *Engine) Submit(r Request) {
	i := len(e.arrivals)
	for i > 0 && e.arrivals[i-1].Arrival > r.Arrival {
		i--
	}
	e.arrivals = slices.Insert(e.arrivals, i, r)
}

// aboutToSchedule reports whether the engine goes straight on to another step. No client can answer its last output
// before it has: the reply and the next request both have to pass through the API server.
func (e *Engine) aboutToSchedule() bool { return e.phase == takingIn && e.busy() }

// busy reports whether the engine has a reason to take another step.
func (e *Engine) busy() bool { return e.sched.Live() > 0 || e.sched.Transferring() }

// Next returns the time of the engine's next move, which is +Inf when it has nothing left to do.
func (e *Engine) Next() float64 {
	idle := e.phase == takingIn && !e.busy()
	switch {
	case e.phase == completing || idle && len(e.inFlight) > 0:
		return max(e.now, e.inFlight[0].end)
	case !idle:
		return e.now
	case len(e.arrivals) == 0:
		return math.Inf(1)
	case e.config.Stepped:
		quiet := e.config.Cost.Host + e.config.Cost.Seconds(sched.Work{Seqs: 1, Tokens: 1})
		return e.now + float64(quiet*max(0, e.arrivals[0].Arrival-float64(e.step)))
	}
	return max(e.now, e.arrivals[0].Arrival)
}

// RunUntil makes every move up to and including that time. With +Inf it runs until nothing is left.
func (e *Engine) RunUntil(seconds float64) error {
	for next := e.Next(); next <= seconds && !math.IsInf(next, 1); next = e.Next() {
		if err := e.move(next); err != nil {
			return err
		}
	}
	return nil
}

// move makes the next move, at the time that Next gave.
func (e *Engine) move(at float64) (err error) {
	if e.now = at; at > event.MaxTimeSeconds {
		return fmt.Errorf("the run passes %g simulated seconds: check the step-time model", event.MaxTimeSeconds)
	}
	switch {
	case e.phase == scheduling:
		return e.schedule()
	case e.phase == completing || !e.busy() && len(e.inFlight) > 0:
		err, e.phase = e.completeOldest(), takingIn
	default:
		err, e.phase = e.takeIn(), scheduling
	}
	e.now += e.config.Cost.Host / 2
	return err
}

func (e *Engine) takeIn() error {
	clock := e.now
	if e.config.Stepped {
		if !e.busy() {
			e.step = max(e.step, int(e.arrivals[0].Arrival))
		}
		clock = float64(e.step)
	}
	queue := e.arrivals
	for len(e.arrivals) > 0 && e.arrivals[0].Arrival <= clock {
		if err := e.arrive(&e.arrivals[0]); err != nil {
			return err
		}
		e.arrivals = e.arrivals[1:]
	}
	if len(e.arrivals) == 0 {
		e.arrivals = queue[:0] // its memory serves the next
	}
	for ; len(e.aborts) > 0 && e.aborts[0].abortAt <= clock; e.aborts = e.aborts[1:] {
		if j := e.aborts[0]; !j.Finished() {
			if err := e.end(j, event.FinishAbort); err != nil {
				return err
			}
		}
	}
	if r := e.sched.Stuck(); r != nil {
		return e.end(e.jobs[r.Handle], event.FinishRejected)
	}
	return nil
}

// maxPatience is the most steps for which a scenario's request may block the engine until its abort.
const maxPatience = 100_000

func (e *Engine) arrive(r *Request) error {
	if r.PromptLen > event.MaxTokens {
		return fmt.Errorf("request %s has %d prompt tokens: a recording holds at most %d", r.ID, r.PromptLen, event.MaxTokens)
	}
	e.Summary.Requests++
	e.paces = append(e.paces, pace{lastToken: math.Inf(1), place: r.Place, luck: r.luck()})
	j := &job{id: r.ID, reply: r.Reply, arrival: event.Round(r.Arrival), Request: sched.Request{
		Handle: e.Summary.Requests, PromptLen: r.PromptLen, MaxTokens: max(r.MaxTokens, r.OutputLen), Priority: r.Priority, IDs: r.IDs,
	}}
	switch {
	case r.Abort == nil:
	case !e.config.Stepped:
		e.planAbort(j, r.Abort.At)
	case r.Abort.Step >= e.step:
		j.Patient = r.Abort.Step-e.step <= maxPatience
		e.planAbort(j, float64(r.Abort.Step))
	}
	if e.config.Stepped {
		j.arrival = event.Round(e.now)
	}
	e.jobs[j.Handle], e.hasText = j, e.hasText || r.Reply != nil
	passes := e.sched.Add(&j.Request)
	if j.MaxTokens > r.OutputLen {
		j.StopAfter(r.OutputLen)
	}
	if e.emit != nil {
		if err := e.send(e.latest(), r.event(j, passes, e.config)); err != nil {
			return err
		}
	}
	if !e.sched.Fits(&j.Request) {
		return e.end(j, event.FinishRejected)
	}
	return nil
}

func (r *Request) event(j *job, passes int, c *Config) *event.Request {
	blocks := max(r.PromptLen-c.Speculation.HashLookahead, 0) / c.BlockSize
	p := &event.Request{
		Req: j.Handle, ID: r.ID, Arrival: &j.arrival, PromptLen: r.PromptLen, MaxTokens: j.MaxTokens, Priority: r.Priority,
		IDs: event.IDs(nil).AppendRange(r.IDs, 0, blocks), Sketch: r.Sketch, Passes: passes, Pieces: r.Prompt, Cause: r.Cause,
	}
	p.Prompt = strings.Join(r.Prompt, "")
	return p
}

func (e *Engine) planAbort(j *job, at float64) {
	j.abortAt = at
	i, _ := slices.BinarySearchFunc(e.aborts, j, func(a, b *job) int {
		return cmp.Or(cmp.Compare(a.abortAt, b.abortAt), cmp.Compare(a.Handle, b.Handle))
	})
	e.aborts = slices.Insert(e.aborts, i, j)
}

func (e *Engine) end(j *job, reason string) error {
	ops := e.sched.Finish(&j.Request, reason)
	e.finished(j)
	return e.send(e.latest(), &event.Change{Ops: ops})
}

// launch times the next step. The GPU starts on it once it has been scheduled, and the step before is done.
func (e *Engine) launch(start float64, work sched.Work) flight {
	if n := len(e.inFlight); n > 0 {
		start = max(start, e.inFlight[n-1].end)
	}
	return flight{step: e.step, start: start, end: start + e.config.Cost.Seconds(work)}
}

// schedule hands a step to the GPU.
func (e *Engine) schedule() error {
	decided, work := e.sched.Schedule()
	step, offloaded := e.launch(e.now, work), e.sched.Offloaded()
	if work.Tokens == 0 && e.sched.Transferring() && !e.config.Stepped {
		step.end = max(step.end, e.now+pollSeconds)
		step.poll = len(decided.Ops) == 0 && offloaded == nil && (decided.Stop == e.lastStop || decided.Stop == event.Stop{})
	}
	e.inFlight = append(e.inFlight, step)
	if e.phase = completing; e.config.AsyncScheduling && len(e.inFlight) == 1 {
		e.phase = takingIn
	}
	if step.poll {
		return nil
	}
	e.step, e.lastStop = e.step+1, decided.Stop
	e.Summary.Steps++
	e.Summary.SeqSteps += work.Seqs
	if decided.Stop.Reason == event.StopPreempted {
		for i := range decided.Ops {
			if decided.Ops[i].Kind == event.OpPreempt {
				e.Summary.Preemptions++
				if e.OnPreempt != nil {
					e.OnPreempt(e.now)
				}
			}
		}
	}
	if err := e.send(e.latest(), decided); err != nil || offloaded == nil {
		return err
	}
	e.link.start(e.config, offloaded, step)
	e.cpuUsed = offloaded.Used
	return e.send(e.latest(), offloaded)
}

func (e *Engine) completeOldest() error {
	step := e.inFlight[0]
	e.inFlight = append(e.inFlight[:0], e.inFlight[1:]...)
	if jobs := e.link.ended(e.config, step); len(jobs) > 0 {
		e.sched.Transferred(jobs)
		if err := e.send(e.latest(), &event.Offload{Done: jobs, Used: e.cpuUsed}); err != nil {
			return err
		}
	}
	ops, sampled := e.sched.Complete()
	if step.poll && len(ops) == 0 {
		return nil
	} else if step.poll {
		return e.send(e.latest(), &event.Change{Ops: ops})
	}
	e.complete, e.Summary.Seconds = event.Complete{Ops: ops, Tokens: e.sched.Outputs()}, e.now
	if err := e.send(step.step, &e.complete); err != nil {
		return err
	}
	for _, r := range sampled {
		p := &e.paces[r.Handle-1]
		if gap := e.now - p.lastToken; gap > p.worstGap {
			p.worstGap = gap
		}
		p.lastToken = e.now
		if r.Generated() > 1 && !r.Finished() && !e.hasText {
			continue
		}
		j := e.jobs[r.Handle]
		if r.Generated() == 1 {
			j.firstToken = e.now
		}
		if r.Finished() {
			e.finished(j)
		}
		for ; j.told < min(r.Generated(), len(j.reply)); j.told++ {
			if err := e.send(e.latest(), &event.Text{Req: r.Handle, Text: j.reply[j.told]}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Engine) finished(j *job) {
	delete(e.jobs, j.Handle)
	if j.Reason() == event.FinishRejected {
		if e.Summary.Rejected++; e.Summary.Rejected == 1 {
			e.Summary.FirstRejected = e.whyRejected(j)
		}
	}
	if e.OnFinish != nil {
		cached, admitted := j.Cached()
		e.OnFinish(Outcome{
			Req: j.Handle, Place: e.paces[j.Handle-1].place, Arrival: j.arrival, FirstToken: j.firstToken, End: e.now, Generated: j.Generated(),
			Reason: j.Reason(), Admitted: admitted, Cached: cached, Loaded: j.Loaded(), WorstGap: e.paces[j.Handle-1].worstGap,
		})
	}
}

func (e *Engine) whyRejected(j *job) string {
	if c := e.config; j.PromptLen >= c.MaxModelLen {
		return fmt.Sprintf("request %s has a prompt of %d tokens, and max_model_len is %d", j.id, j.PromptLen, c.MaxModelLen)
	}
	if tokens := j.PromptLen + j.Generated(); tokens <= e.config.PoolTokens() {
		return fmt.Sprintf("request %s gets no further at %d tokens, even alone: the pool or a step is too small for its cache groups and drafts", j.id, tokens)
	}
	return fmt.Sprintf("request %s needs room for %d tokens, and the whole pool holds %d",
		j.id, j.PromptLen+j.Generated(), e.config.PoolTokens())
}

// latest returns the step that events other than a completion carry.
func (e *Engine) latest() int { return max(e.step-1, 0) }

func (e *Engine) send(step int, p event.Payload) error {
	if e.emit == nil {
		return nil
	}
	e.event = event.Event{Step: step, Time: event.Round(e.now), Payload: p}
	return e.emit(&e.event)
}

// End emits the event that closes a whole recording.
func (e *Engine) End() error { return e.send(e.latest(), &event.End{Reason: "finished"}) }
