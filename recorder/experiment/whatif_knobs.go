package experiment

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Knob is a setting that a what-if offers to change.
type Knob struct {
	Setting string   `json:"setting"` // its key among a trial's changes
	Label   string   `json:"label"`
	Value   string   `json:"value"`             // unchanged; empty if it has none
	Choices []string `json:"choices,omitempty"` // nil for a number
	// Hardware says that the setting decides the step times, and the other settings' defaults.
	Hardware bool `json:"hardware,omitempty"`
}

// Knobs returns the usual settings with their unchanged values. Trial takes any other of sim.Settings too.
func (w *WhatIf) Knobs() ([]Knob, error) {
	unchanged, err := w.Trial(nil)
	if err != nil {
		return nil, err
	}
	return unchanged.Knobs(), nil
}

// Knobs returns the usual settings with the values that they have in the trial. The hardware is among them unless
// the step times are fitted to a recording or given by the caller.
// One that differs among the replicas has no value.
func (t *Trial) Knobs() []Knob {
	knobs := t.engineKnobs(t.Config.Replica(0))
	for rank := 1; rank < t.Config.Replicas; rank++ {
		others := t.engineKnobs(t.Config.Replica(rank))
		for i := range knobs {
			if !slices.ContainsFunc(others, func(k Knob) bool { return k.Setting == knobs[i].Setting && k.Value == knobs[i].Value }) {
				knobs[i].Value = ""
			}
		}
	}
	if t.whatIf.Workload.Replicas != nil { // of a run, they are what is asked about first
		return append(t.fleetKnobs(), knobs...)
	}
	return append(knobs, t.fleetKnobs()...)
}

// fleetKnobs returns none where the replicas and the routing cannot change.
func (t *Trial) fleetKnobs() []Knob {
	w := t.whatIf.Workload
	if w.Stepped || w.Refusal(true) != nil {
		return nil
	}
	policies := slices.DeleteFunc(sim.Routings(), func(name string) bool { return name == recordedRouting && len(w.Replicas) < 2 })
	return []Knob{
		numberKnob(replicasSetting, "Replicas", t.Config.Replicas),
		{Setting: routingSetting, Label: "Routing among them", Value: t.Config.Routing, Choices: policies},
	}
}

func numberKnob(setting, label string, n int) Knob {
	return Knob{Setting: setting, Label: label, Value: strconv.Itoa(n)}
}

func (t *Trial) engineKnobs(c *sim.Config) []Knob {
	knobs := []Knob{
		numberKnob("num_blocks", "Pool size, in blocks", c.NumBlocks),
		numberKnob("max_num_seqs", "Requests running at once", c.MaxNumSeqs),
		numberKnob("max_num_batched_tokens", "Tokens in a step", c.MaxNumBatchedTokens),
		numberKnob("long_prefill_token_threshold", "Tokens of one prompt in a step (0: no limit)", c.LongPrefillTokenThreshold),
		{Setting: "enable_prefix_caching", Label: "Prefix caching", Value: strconv.FormatBool(c.EnablePrefixCaching), Choices: []string{"true", "false"}},
		{Setting: "scheduling_policy", Label: "Scheduling policy", Value: c.Policy, Choices: []string{sched.FCFS, sched.Priority}},
		{Setting: Load, Label: "Arrival rate, as a multiple", Value: strconv.FormatFloat(t.load, 'f', -1, 64)},
	}
	if w := t.whatIf.Workload; !w.Stepped {
		knobs = append(knobs, numberKnob(workload.MaxConcurrency, "Clients in a closed loop (0: open loop)", t.clients.MaxConcurrency))
		if w.HasTurns() {
			knobs = append(knobs, Knob{
				Setting: workload.FollowTurns, Label: "A turn waits for the last reply",
				Value: strconv.FormatBool(t.clients.FollowTurns), Choices: []string{"true", "false"},
			})
		}
	}
	knobs = append(knobs, featureKnobs(c)...)
	if engine := t.whatIf.engine; engine.Timing != nil || engine.Model != nil {
		return knobs
	}
	return append(knobs,
		Knob{Setting: "gpu", Label: "GPU", Value: c.Profile.GPU.Name, Choices: timing.GPUNames(), Hardware: true},
		Knob{Setting: "model", Label: "Model", Value: c.Profile.Model.Name, Choices: timing.ModelNames(), Hardware: true},
		Knob{Setting: "tensor_parallel_size", Label: "GPUs that share the model", Value: strconv.Itoa(c.Profile.TensorParallelSize), Hardware: true},
	)
}

// featureKnobs returns the settings that only the newest rules have.
func featureKnobs(c *sim.Config) []Knob {
	if c.Rules.Version != sched.Rules035.Version {
		return nil
	}
	set := c.Header("").Settings.Other
	text := func(setting, otherwise string) string {
		if value, ok := set[setting]; ok {
			return fmt.Sprint(value)
		}
		return otherwise
	}
	noSize := "0"
	if c.OffloadChunks > 0 { // its blocks were recorded, and not its bytes
		noSize = ""
	}
	const rate, retention = "draft_acceptance_rate", "prefix_cache_retention_interval"
	knobs := []Knob{
		{Setting: offloadSetting, Label: "CPU cache, in GiB (0: none)", Value: text(offloadSetting, noSize)},
		{Setting: "num_speculative_tokens", Label: "Drafts in each decode (0: none)", Value: strconv.Itoa(c.Speculation.Drafts)},
		{Setting: rate, Label: "Share of drafts accepted, from 0 to 1", Value: text(rate, "")},
	}
	if interval := text(retention, ""); interval != "" {
		knobs = append(knobs, Knob{Setting: retention, Label: "Retention interval, in tokens (None: keep all)", Value: interval})
	}
	return knobs
}
