package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/clients"
	"github.com/kvreel/kvreel/recorder/vllm/client"
	"github.com/kvreel/kvreel/recorder/workload"
	"github.com/kvreel/kvreel/recorder/workload/prompt"
)

// Trace is a workload to send as its clients would, as token ids, with its output lengths forced.
type Trace struct {
	Workload *workload.Workload
	// Vocabulary is nil if it is to come from the tap.
	Vocabulary      *prompt.Vocabulary
	Seed            int64
	MaxOutputTokens int     // 0 for no cap
	StepSeconds     float64 // the time of a step, for a workload whose requests arrive at steps
	BlockSize       int     // the engine's, unless it says otherwise
	SkipTooLong     bool

	skipped int
}

// ErrNoVocabulary means that nothing says which token ids the model has.
var ErrNoVocabulary = errors.New("prompts are made of token ids, and the model's vocabulary is unknown; " +
	"give --tokenizer (a folder, or a model in the Hugging Face cache) or --vocab-size")

func (t *Trace) outputLength(r *workload.Request) int {
	return min(r.OutputLength, cmp.Or(t.MaxOutputTokens, r.OutputLength))
}

func (t *Trace) seconds(at float64, step int) float64 {
	if t.Workload.Stepped {
		return min(float64(step)*t.StepSeconds, workload.MaxSeconds)
	}
	return min(at, workload.MaxSeconds)
}

// Fit refuses a workload with requests that are longer than maxModelLen, or drops them if SkipTooLong is set.
// A limit of 0 is unknown.
func (t *Trace) Fit(maxModelLen int) error {
	w := t.Workload
	length := func(r workload.Request) int { return r.InputLength + t.outputLength(&r) }
	tooLong := func(r workload.Request) bool { return maxModelLen > 0 && length(r) > maxModelLen }
	count := 0
	for _, r := range w.Requests {
		if tooLong(r) {
			count++
		}
	}
	if count == 0 {
		return nil
	}
	if t.SkipTooLong && count < len(w.Requests) {
		w.Drop(tooLong)
		t.skipped += count
		return nil
	}
	longest := slices.MaxFunc(w.Requests, func(a, b workload.Request) int { return length(a) - length(b) })
	advice := fmt.Sprintf("start the engine with --max-model-len %d", length(longest))
	if count < len(w.Requests) {
		advice += ", or leave them out with --skip-too-long"
	}
	return fmt.Errorf("%d of %d requests are too long for the engine's max_model_len of %d; "+
		"the longest, request %.40s, has %d prompt and %d output tokens: %s",
		count, len(w.Requests), maxModelLen, longest.ID, longest.InputLength, t.outputLength(&longest), advice)
}

var plainID = regexp.MustCompile(`^[\w.]{1,64}$`)

// requestID is safe in a header whatever the workload calls the request, and is never another request's.
func requestID(r *workload.Request, index int) string {
	if plainID.MatchString(r.ID) {
		return "replay-" + r.ID
	}
	return "replay-row-" + strconv.Itoa(index)
}

// Replay sends a trace. It fails only if nothing was sent; the run's Err tells how the rest went.
func (s *Session) Replay(ctx context.Context, t *Trace) (*TraceRun, error) {
	if err := t.Fit(s.model.MaxModelLen); err != nil {
		return nil, err
	}
	if t.skipped > 0 {
		s.notef("requests left out as too long for the engine: %d", t.skipped)
	}
	vocabulary, err := s.vocabulary(t.Vocabulary)
	if err != nil {
		return nil, err
	}
	w := t.Workload
	priority, err := s.priorityMapping(ctx, w)
	if err != nil {
		return nil, err
	}
	run := &TraceRun{trace: t, vocabulary: vocabulary, model: s.model.ID, known: s.settings, estimates: prompt.EstimateReuse(w)}
	run.order = make([]int, len(w.Requests))
	for i := range run.order {
		run.order[i] = i
	}
	slices.SortStableFunc(run.order, func(a, b int) int { return cmp.Compare(w.Requests[a].Arrival, w.Requests[b].Arrival) })

	blockSize := s.blockSize(t.BlockSize)
	var identities *workload.Index
	if s.tap == nil {
		identities = w.Index(blockSize)
	}
	sessions := s.sessionIDs(w)
	maker, tokens := prompt.NewMaker(vocabulary, t.Seed), []int32(nil)
	run.Run, err = s.run(ctx, load{count: len(run.order), queue: run.queue(), job: func(i int) (*job, error) {
		index := run.order[i]
		r := &w.Requests[index]
		j := t.job(index, s.model.ID)
		j.Priority, j.Session = priority(r.Priority), sessions[index]
		tokens = maker.Append(tokens[:0], w, r)
		j.prompt, j.CacheSalt = client.TokenPrompt(tokens), prompt.Salt(r)
		if identities != nil {
			j.ids = promptIDs(identities.Requests[index], r.InputLength/blockSize)
		}
		return j, nil
	}}, blockSize)
	if err != nil {
		return nil, err
	}
	return run, nil
}

// queue returns the requests as their clients would send them, or nil if those do not react.
func (r *TraceRun) queue() *clients.Queue {
	w := r.trace.Workload
	if !w.Clients.React() {
		return nil
	}
	inOrder := make([]workload.Request, len(r.order))
	for i, place := range r.order {
		inOrder[i] = w.Requests[place]
	}
	return clients.New(inOrder, w.Clients, 1)
}

func (t *Trace) job(index int, model string) *job {
	r := &t.Workload.Requests[index]
	number, err := strconv.ParseInt(r.ID, 10, 64)
	if err != nil {
		number = int64(index)
	}
	j := &job{
		Request: client.Request{
			ID: requestID(r, index), Model: model, MaxTokens: t.outputLength(r),
			Forced: true, CountTokens: true, Seed: new(t.Seed + number),
		},
		due: duration(t.seconds(r.Arrival, r.ArrivalStep)), promptLen: r.InputLength,
	}
	if r.Abort != nil {
		j.giveUp = new(duration(t.seconds(r.Abort.At, r.Abort.Step)))
	}
	return j
}

func promptIDs(all workload.Identities, blocks int) (ids event.IDs) {
	for _, run := range all {
		ids = ids.AppendRun(event.Run{First: run.First, Len: int32(min(run.Count, blocks-run.Block))})
	}
	return ids
}

// CheckFixture refuses a fixture that has a faulty row among its first limit rows (0 for all). Unlike a raw trace,
// a fixture was made for replaying, so such a row means that it is broken.
func CheckFixture(w *workload.Workload, limit int) error {
	if len(w.Skipped) == 0 || len(w.Requests) == limit && w.Requests[limit-1].Row == limit-1 {
		return nil
	}
	return fmt.Errorf("the fixture is broken: %w", w.Skipped[0].First)
}
