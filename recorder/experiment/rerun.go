// Package experiment puts the simulator to work: it reruns recordings, fits step times to real runs, and tries other
// settings on a workload.
package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/follow"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Rerun runs the simulator's scheduler beside a recording. It takes from the recording only what the scheduler cannot
// decide: arrivals, aborts, cache resets, stop tokens, accepted drafts, what generated blocks held, and when each step was
// scheduled and completed and each transfer ended. All else is decided afresh, and compared.
type Rerun struct {
	Agreement

	config              sched.Config
	recorded, simulated *state.State
	sched               *sched.Scheduler // nil while the recorded state is not fully known
	requests            map[int]*rerunRequest
	touched             changes
	hybrid              bool            // it has more than one group of full attention
	plain               bool            // it is not hybrid, and has neither drafts nor a CPU tier
	loose               map[int32]int64 // blocks that the current event has hashed for no request
	shortOfIDs          bool            // a prompt had fewer identities than the header implies
	cpu                 cpuTier
	unknown             unknowns
	twins               map[groupedID]bool // identities that two blocks had when the scheduler was restored
	hitTwin             bool
	metDefect           bool // the current event has a victim that was ahead of the request being served
	lapse               lapse
	interruptions       follow.Interruptions
	suspected           *Difference // that of a step at which an unmarked pause may have begun
	suspectedSteps      int         // from that one on

	recordedFree, simulatedFree []int32 // scratch, for comparing the free queues
}

// NewRerun starts on a recording with that header. rules may be "", for those of the recorded engine.
func NewRerun(h *event.Header, rules string) (*Rerun, error) {
	if h.Source != event.Recorded && h.Source != event.Simulated {
		return nil, fmt.Errorf("the recording is %s, so it lacks the scheduler's decisions: only a recorded or simulated one can be rerun", h.Source)
	}
	if h.Engine != "vllm" || h.NullBlock == nil || *h.NullBlock != 0 {
		return nil, fmt.Errorf("an engine other than vLLM (%.40q) %w", h.Engine, sim.ErrUnsupported)
	}
	carried, err := json.Marshal(struct {
		event.Settings
		Groups  []event.Group `json:"groups"`
		Version string        `json:"engine_version"`
	}{follow.Settings(h), h.Groups, h.EngineVersion})
	if err != nil {
		return nil, err
	}
	options := sim.Options{}
	if rules != "" {
		options.Values = map[string]string{"rules": rules}
	}
	config, err := sim.Configure(&workload.Workload{Name: "the header", Config: carried}, options)
	if err != nil {
		return nil, err
	}
	r := &Rerun{Agreement: Agreement{Rules: config.Rules.Version}, config: config.Config, loose: map[int32]int64{}}
	if version := cmp.Or(rules, h.EngineVersion); version == "" {
		r.Doubt = "the recording names no vLLM version"
	} else {
		_, r.Doubt = release.Nearest(version)
	}
	r.config.NumBlocks = h.Settings.NumBlocks
	if len(h.Groups) == 0 {
		return nil, fmt.Errorf("a recording with no cache groups %w", sim.ErrUnsupported)
	}
	r.hybrid = len(h.Groups) > 1 || h.Groups[0].Kind != event.FullAttention
	r.plain = !r.hybrid && r.config.Speculation.Drafts+r.config.OffloadChunks == 0
	if r.plain && h.Settings.BlockSize != h.Groups[0].BlockSize {
		return nil, fmt.Errorf("a prefix match unit other than the block size %w", sim.ErrUnsupported)
	}
	if r.recorded, err = state.New(h); err != nil {
		return nil, err
	}
	r.recorded.OnOp = r.learn
	r.unknown.attach(r.recorded)
	return r, r.restore()
}

// restore starts the simulator from the recorded state.
func (r *Rerun) restore() (err error) {
	if r.simulated, err = state.New(r.recorded.Header); err != nil {
		return err
	}
	k := r.recorded.Keyframe()
	if err := r.simulated.Apply(&event.Event{Payload: k}); err != nil {
		return err
	}
	r.simulated.OnOp = r.touched.noteSimulated
	r.requests, r.twins = map[int]*rerunRequest{}, map[groupedID]bool{}
	for b, id := range r.recorded.Pool.IDs {
		if key := (groupedID{id, r.unknown.groupOf(int32(b))}); id != 0 {
			_, r.twins[key] = r.twins[key]
		}
	}
	maps.DeleteFunc(r.twins, func(_ groupedID, twice bool) bool { return !twice })
	r.guess(k)
	r.cpu.jobs = map[int]int{}
	r.cpu.known = r.config.OffloadChunks > 0 && r.cpu.used == 0 && len(k.Running)+len(k.Waiting) == 0
	hidden := sched.Hidden{Group: r.unknown.groupOf, CPUTier: !r.cpu.known}
	if r.sched, err = sched.RestoreWith(r.config, r.recorded, r.describe, hidden); err != nil {
		return err
	}
	for _, req := range r.requests {
		if !r.plain {
			r.unknown.doubt(req)
		}
	}
	r.sched.Accept = r.accepted
	return nil
}

// accepted returns how many of a request's drafts the model accepted, in the step that has just completed.
func (r *Rerun) accepted(req *sched.Request, _ int) int {
	if i := slices.IndexFunc(r.recorded.Done.Outputs, func(out event.Count) bool { return out.Req == req.Handle }); i >= 0 {
		return r.recorded.Done.Outputs[i].Tokens - 1
	}
	return 0
}

func (r *Rerun) describe(was *state.Request) *sched.Request {
	req := &rerunRequest{Request: sched.Request{
		Handle: was.Req, PromptLen: was.PromptLen, MaxTokens: cmp.Or(was.MaxTokens, r.config.MaxModelLen),
		Priority: was.Priority, Arrival: was.Queued, NoLookup: was.NoLookup, Patient: true,
	}}
	if was.Arrival != nil {
		req.Arrival = *was.Arrival
	}
	if r.recorded.Header.Source == event.Recorded { // in a simulation, equal times stand for arrivals one after another
		req.ID = was.ID
	}
	req.extend(0, was.IDs)
	r.unknown.doubtIfGuessed(req)
	r.requests[was.Req] = req
	return &req.Request
}

// learn sees each recorded op, before the simulator makes its own decisions for that event.
func (r *Rerun) learn(op *event.Op, was *state.Request, blocks []int32) {
	r.touched.noteRecorded(op, was, blocks)
	r.lapse.note(op)
	r.unknown.note(op, blocks)
	if op.Kind == event.OpHash && len(op.Blocks) > 0 {
		for i, id := range op.IDs.All() {
			r.loose[blocks[i]] = id
		}
	}
	req := r.requests[op.Req]
	if req == nil {
		return
	}
	switch op.Kind {
	case event.OpHash:
		if len(op.Blocks) == 0 {
			r.learnPlaces(req, op.Group, op.At, op.IDs)
		}
	case event.OpIdentify:
		req.extend(was.IDs.Len(), op.IDs)
		r.unknown.doubtIfGuessed(req)
	case event.OpHit:
		r.learnHit(req, was, op.Group, blocks)
	case event.OpRelease, event.OpHold:
		r.learnLoose(was)
	case event.OpPreempt:
		running := r.recorded.Running
		r.metDefect = r.metDefect || slices.Index(running, was) < slices.Index(running, r.recorded.Request(op.For))
	case event.OpFinish:
		if op.Reason != event.FinishLength {
			req.StopAfter(was.Generated)
		}
	}
}

// Apply takes the recording's next event. After a difference it does nothing.
// Where the engine does something that is not simulated, steps are skipped until that is over.
func (r *Rerun) Apply(e *event.Event, line int) error {
	if p, ok := e.Payload.(*event.Request); ok && p.IDs.Len() < (p.PromptLen-r.config.Speculation.HashLookahead)/r.config.BlockSize {
		r.shortOfIDs = true
	}
	if o, ok := e.Payload.(*event.Offload); ok && r.Difference == nil && r.config.OffloadChunks > 0 {
		return r.applyOffload(e, o)
	}
	if r.Difference != nil || e.IsAnnotation() {
		return nil
	}
	if err := r.decideHeldStep(&event.Offload{}); err != nil || r.Difference != nil {
		return err
	}
	r.touched.reset()
	clear(r.loose)
	r.hitTwin, r.metDefect = false, false
	if k, ok := e.Payload.(*event.Keyframe); ok && !k.Sync && r.sched != nil {
		return r.judge(e, line, r.compareFreeQueues(), r.excuse(e))
	}
	if err := r.recorded.Apply(e); err != nil {
		return err
	}
	resets, pauses := r.interruptions.Resets, len(r.interruptions.Pauses)
	r.interruptions.Apply(r.recorded, e)
	if k, ok := e.Payload.(*event.Keyframe); ok && k.Sync {
		r.unknown.attach(r.recorded)
		r.cpu.used = 0 // unless an annotation follows
	}
	cause := r.lapse.see(e, r.recorded, r.cpu.known && r.sched != nil)
	if r.suspected != nil && !r.weighPause(e, r.interruptions.Resets > resets) {
		return nil
	}
	if cause != "" {
		r.suspend(cause)
	}
	if r.lapse.cause == causeReset && len(r.interruptions.Pauses) > pauses { // the reset began an unmarked pause
		r.lapse.cause = causePause
	}
	if r.sched == nil {
		return r.catchUp(e)
	}
	if len(r.loose) > 0 {
		for _, was := range r.recorded.Running {
			r.learnLoose(was)
		}
	}
	if p, scheduled := e.Payload.(*event.Schedule); scheduled && r.cpu.known {
		r.cpu.holdBack(e, p, line)
		return nil
	}
	return r.follow(e, line, nil)
}

// follow has the simulator make its own of the event that the recorded state has just taken, and compares the two.
// offloaded is what a step did to the recorded CPU tier, where that is known.
func (r *Rerun) follow(e *event.Event, line int, offloaded *event.Offload) error {
	excuse := r.excuse(e)
	if err := r.poll(e); err != nil {
		return err
	}
	own, err := r.decide(e)
	if err != nil || own == nil {
		return err
	}
	if err := r.simulated.Apply(&event.Event{Step: e.Step, Time: e.Time, Payload: own}); err != nil {
		return err
	}
	d := cmp.Or(r.compare(e.Payload, own), r.compareTier(offloaded))
	if d != nil && r.mayBePause(e) {
		r.suspectPause(e, line, d)
		return nil
	}
	if _, isStep := own.(*event.Schedule); isStep && d == nil {
		r.Compared++
	}
	return r.judge(e, line, d, excuse)
}

// judge lets a difference, if there is one, stand unless something that the recording lacks may have caused it.
func (r *Rerun) judge(e *event.Event, line int, d *Difference, excuse string) error {
	switch {
	case d == nil:
		return nil
	case excuse != "":
		r.suspend(excuse)
		return r.catchUp(e)
	}
	r.differ(e, line, d)
	return nil
}

// Finish makes the last comparison, once the recording has ended on that line. A Difference for which an older
// tap's silence may be to blame becomes a Refusal.
func (r *Rerun) Finish(line int) {
	r.Difference = cmp.Or(r.Difference, r.suspected)
	err := r.decideHeldStep(nil)
	if err == nil && r.Difference == nil && r.sched != nil && r.recorded.Last != nil {
		last := &event.Event{Step: r.recorded.Last.Step}
		err = r.judge(last, line, r.compareFreeQueues(), r.excuse(last))
	}
	if what := r.unrecorded(); what != "" && r.Difference != nil {
		err = fmt.Errorf("an older tap made the recording and left out %s, so the rest %w: `kvreel tap` writes one that says", what, sim.ErrUnsupported)
		line, r.Difference = r.Difference.Line, nil
	}
	if err != nil {
		r.Refusal = fmt.Sprintf("line %d: %v", line, err)
	}
}

func (r *Rerun) differ(e *event.Event, line int, d *Difference) {
	r.Difference = d
	if d == nil {
		return
	}
	d.Step, d.Line = e.Step, line
	if v, _ := release.Parse(r.recorded.Header.EngineVersion); r.metDefect && v.HasPriorityDefect() && r.recorded.Header.Source == event.Recorded {
		d.Cause = "the priority defect of vLLM up to 0.11.0, which is not simulated: a victim keeps its tokens, and another request loses its turn"
	}
}

// decide returns the simulator's counterpart of a recorded event, or nil if there is none.
func (r *Rerun) decide(e *event.Event) (event.Payload, error) {
	switch p := e.Payload.(type) {
	case *event.Request:
		own := *p
		own.Passes = r.sched.Add(r.describe(r.recorded.Request(p.Req)))
		r.touched.misplaced = own.Passes != p.Passes
		return &own, nil
	case *event.Schedule:
		r.followGrammars()
		own, _ := r.sched.Schedule()
		return own, nil
	case *event.Complete:
		if !r.recorded.Done.Seen {
			return nil, nil // it was scheduled before the attach, for requests that are gone
		}
		ops, _ := r.sched.Complete()
		r.forget(ops)
		return &event.Complete{Ops: ops, Tokens: r.sched.Outputs()}, nil
	case *event.Change:
		return r.change(p.Ops), nil
	}
	return nil, errors.New("the line sets state with no cause, so the recording cannot be rerun")
}

func (r *Rerun) change(recorded []event.Op) *event.Change {
	own := &event.Change{}
	for _, op := range recorded {
		switch req := r.requests[op.Req]; {
		case op.Kind == event.OpFinish && req != nil && !req.Finished():
			for _, done := range r.sched.Finish(&req.Request, op.Reason) {
				done.IDs = slices.Clone(done.IDs)
				own.Ops = append(own.Ops, done)
			}
		case op.Kind == event.OpReset && r.sched.ResetPrefixCache():
			own.Ops = append(own.Ops, op)
		}
	}
	r.forget(own.Ops)
	return own
}

func (r *Rerun) forget(ops []event.Op) {
	for i := range ops {
		if ops[i].Kind == event.OpFinish {
			r.retire(r.requests[ops[i].Req])
		}
	}
}
