package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/kvreel/kvreel/recorder/vllm/client"
	"github.com/kvreel/kvreel/recorder/workload/longbench"
)

// Bench is a LongBench schedule and how to send it.
type Bench struct {
	Data           *longbench.Data
	Specs          []longbench.Spec
	Paced          bool // the specs have arrival times
	MaxConcurrency int
	OutputLen      int
	Completions    bool // in place of chat
	EOSTokenID     *int // a token to forbid
}

// Bench sends a schedule in order. It fails only if nothing was sent; the run's Err tells how the rest went.
func (s *Session) Bench(ctx context.Context, b *Bench) (*BenchRun, error) {
	if err := s.checkFit(ctx, b); err != nil {
		return nil, err
	}
	run, err := s.run(ctx, load{
		count: len(b.Specs), closedLoop: !b.Paced, maxInFlight: b.MaxConcurrency, needsText: true,
		job: func(i int) (*job, error) {
			spec := &b.Specs[i]
			text, err := b.Data.Prompt(spec)
			j := &job{
				Request: client.Request{
					ID: "bench-" + strconv.Itoa(spec.ID), Model: s.model.ID, MaxTokens: b.OutputLen, CountTokens: s.isVLLM(), Banned: b.EOSTokenID,
				},
				prompt: client.TextPrompt(text, !b.Completions), due: duration(spec.Time), promptLen: spec.Tokens, label: "reuse",
			}
			if spec.Source < 0 {
				j.label = "fresh"
			}
			return j, err
		},
	}, s.blockSize(0))
	if err != nil {
		return nil, err
	}
	benchRun := &BenchRun{run, b}
	benchRun.markSentEarly()
	return benchRun, nil
}

// checkFit refuses a schedule with a prompt that the server would refuse as too long.
// A spec's own count leaves out the question and the chat template, and guesses at the filler, so the server counts.
func (s *Session) checkFit(ctx context.Context, b *Bench) error {
	limit := s.model.MaxModelLen
	if limit == 0 {
		return nil
	}
	// Of each record's requests, only the longest by either measure needs counting.
	longest := make([][2]*longbench.Spec, len(b.Data.Records))
	for i := range b.Specs {
		spec := &b.Specs[i]
		pair := &longest[spec.Record]
		if pair[0] == nil || spec.Chars() > pair[0].Chars() {
			pair[0] = spec
		}
		if pair[1] == nil || cmp.Or(spec.Tokens-pair[1].Tokens, spec.Chars()-pair[1].Chars()) > 0 {
			pair[1] = spec
		}
	}
	var done atomic.Int64
	defer s.progress("checking prompt lengths", func() (int64, int64) { return done.Load(), int64(len(longest)) })()
	overhead, err := s.tokenizer.Overhead(ctx, !b.Completions)
	if err != nil && !b.Completions && !s.isVLLM() {
		// Older SGLang tokenizes no conversation. The server itself refuses a prompt that only its template makes too long.
		overhead, err = s.tokenizer.Overhead(ctx, false)
	}
	count := func(spec *longbench.Spec) (int, error) {
		text, err := b.Data.Prompt(spec)
		if err != nil || overhead+len(text) < limit-b.OutputLen { // a token has at least one byte
			return 0, err
		}
		tokens, err := s.tokenizer.Tokenize(ctx, text)
		return overhead + len(tokens), err
	}
	switch {
	case errors.Is(err, client.ErrNoTokenizer):
		count = func(spec *longbench.Spec) (int, error) { return spec.Tokens, nil }
	case err != nil && !b.Completions && s.isVLLM():
		return fmt.Errorf("%w; if the model has no chat template, give --completions", err)
	case err != nil:
		return err
	}
	worst, most := longest[0][0], 0
	for _, pair := range longest {
		for i, spec := range pair {
			if i > 0 && spec == pair[0] {
				continue
			}
			tokens, err := count(spec)
			if err != nil {
				return err
			} else if tokens > most {
				worst, most = spec, tokens
			}
		}
		// The longest of all gives the best advice, but one that is far too long is enough to go by.
		if done.Add(1); most > 2*limit {
			break
		}
	}
	if most+b.OutputLen <= limit {
		return nil
	}
	return fmt.Errorf("request %d is too long for the server: its prompt has %d tokens (%d by doc_tokens) and its output %d, "+
		"and max_model_len is %d; set --max-context-tokens lower, or the server's --max-model-len higher",
		worst.ID, most, worst.Tokens, b.OutputLen, limit)
}
