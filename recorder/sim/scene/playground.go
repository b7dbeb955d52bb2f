package scene

import (
	"errors"
	"maps"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
)

// Playground is an engine that takes prompts as they come, at the pace of the scenes.
// To change a setting, make a new one and send the same prompts at the same times.
type Playground struct {
	Header *event.Header

	engine *sim.Engine
	names  *namer
	sent   int
}

// NewPlayground returns an idle engine with 24 usable blocks of 4 tokens. values overrides that, as in sim.Options.
func NewPlayground(values map[string]string, emit sim.Emit) (*Playground, error) {
	settings := map[string]string{
		"num_blocks": "25", "block_size": "4", "max_num_seqs": "4", "max_num_batched_tokens": "16", "async_scheduling": "false",
	}
	maps.Copy(settings, values)
	config, err := sim.Configure(nil, sim.Options{Values: settings})
	if err != nil {
		return nil, err
	}
	if err := canName(config); err != nil {
		return nil, err
	}
	slowDown(config)
	p := &Playground{Header: config.Header("playground"), names: newNamer(config.BlockSize)}
	p.Header.Title, p.Header.Note = "Playground", standInNote
	p.engine, err = sim.NewEngine(config, emit)
	return p, err
}

// Send submits a prompt at a time, in seconds, and returns its handle. Its id is A, B and so on.
// As in a real engine, it reaches the scheduler once the step under way is over.
func (p *Playground) Send(prompt string, at float64) (req int, err error) {
	if prompt == "" {
		return 0, errors.New("the prompt is empty")
	}
	p.sent++
	id := ""
	for n := p.sent; n > 0; n = (n - 1) / 26 {
		id = string(rune('A'+(n-1)%26)) + id
	}
	p.engine.Submit(p.names.request(id, at, prompt, ""))
	return p.sent, nil
}

// Next returns the time of the engine's next move, or +Inf if it is idle. RunUntil(Next()) makes that one move.
func (p *Playground) Next() float64 { return p.engine.Next() }

// RunUntil emits every event up to and including that time. With +Inf it runs until the engine is idle.
func (p *Playground) RunUntil(seconds float64) error { return p.engine.RunUntil(seconds) }
