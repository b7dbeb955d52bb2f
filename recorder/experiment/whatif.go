package experiment

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Load is a setting of a what-if that is not the engine's: a multiple of the arrival rate.
const Load = "load"

// clientSettings are the others.
var clientSettings = []string{workload.MaxConcurrency, workload.SelfTimed, workload.FollowTurns, workload.ThinkTime}

// hardware lists the settings that step times fitted to a recording cannot follow, but for an FP8 cache of a known model.
var hardware = []string{"gpu", "model", "tensor_parallel_size", cacheType}

const (
	cacheType       = "kv_cache_dtype"
	offloadSetting  = "kv_offloading_size"
	replicasSetting = "replicas"
	routingSetting  = "routing"
	recordedRouting = "recorded"
)

// WhatIf is a workload, and the engine that it ran on, ready to be run again with other settings.
// Its methods are safe for concurrent use.
type WhatIf struct {
	Workload *workload.Workload `json:"-"`
	// Notes say where the step times come from and what is held fixed. They belong beside every result.
	Notes []string `json:"notes"`
	// Fidelity says how closely the unchanged settings reproduce the recording. It is nil if there is nothing to compare.
	Fidelity *Fidelity `json:"fidelity"`

	engine sim.Options
	fitted bool

	mutex   sync.Mutex
	indexes map[int]*workload.Index // by block size
}

// WhatIfOptions are optional.
type WhatIfOptions struct {
	Workload workload.Options
	// Engine applies to every trial. If it names hardware or timing, step times come from that and are not fitted.
	Engine sim.Options
	// Progress is called often, on the caller's goroutine, so it may cancel the context even where nothing else runs.
	Progress func(stage string, done, total int64)
}

func (o *WhatIfOptions) stage(name string) func(done, total int64) {
	return func(done, total int64) {
		if o.Progress != nil {
			o.Progress(name, done, total)
		}
	}
}

// ReadWhatIf prepares a what-if from a recording or a trace, in one pass over it.
// An engine that cannot be simulated is refused by name, with an error that matches sim.ErrUnsupported.
func ReadWhatIf(ctx context.Context, f *input.File, o WhatIfOptions) (*WhatIf, error) {
	return NewWhatIf(ctx, func(options workload.Options) (*workload.Workload, error) { return workload.Read(f, options) }, o)
}

// ReadRunWhatIf is ReadWhatIf for the files of a run, as workload.ReadRun takes them.
func ReadRunWhatIf(ctx context.Context, name string, count int, files iter.Seq2[*input.File, error], o WhatIfOptions) (*WhatIf, error) {
	return NewWhatIf(ctx, func(options workload.Options) (*workload.Workload, error) {
		return workload.ReadRun(name, count, files, options)
	}, o)
}

// NewWhatIf is ReadWhatIf for a workload that load reads with the options that it is given.
func NewWhatIf(ctx context.Context, load func(workload.Options) (*workload.Workload, error), o WhatIfOptions) (*WhatIf, error) {
	seen := &Measurements{}
	options := o.Workload
	options.IndexOnly, options.Progress = true, o.stage("reading")
	options.Watch = func(s *state.State, e *event.Event) error { return cmp.Or(context.Cause(ctx), seen.Watch(s, e)) }
	loaded, err := load(options)
	if err != nil {
		return nil, err
	}
	w := &WhatIf{Workload: loaded, engine: o.Engine, indexes: map[int]*workload.Index{}}
	w.Notes = []string{w.arrivalsNote(loaded.Clients)}
	if dropped := seen.interruptionsSeen(); dropped != "" {
		w.notef("The recording has %s, which no simulation repeats: it may show more hits and shorter waits for that reason alone.", dropped)
	}
	if seen.hasPast {
		w.notef("The recording was cut from a longer one. No simulation has the prompts from before it, so a change that keeps more prefixes may gain more than it shows.")
	}
	if len(loaded.Replicas) > 1 {
		w.notef("Each request goes to the replica that it went to, unless the routing or the number of replicas is changed: a router that watches the load would react.")
	}
	for _, r := range loaded.Replicas {
		if r.Caveat != "" {
			w.notef("%s.", r.Caveat)
		}
	}
	if err := loaded.Refusal(true); err != nil && loaded.Refusal(false) == nil {
		w.Notes = append(w.Notes, sentence(err.Error()))
	}
	switch h := loaded.Header; {
	case h == nil && hasMeasured(loaded) && o.Engine.Timing == nil:
		w.notef("The workload has measured latencies, which nothing here uses: `kvreel calibrate` fits step times to them, for --timing.")
	case h == nil:
		w.notef("The workload is not a recording, so nothing here checks the step times.")
	case h.Source == event.Imported:
		w.notef("The snapshot form does not say what each step computed, so step times are not fitted to it.")
		if h.Settings.NumBlocks > 0 && h.NullBlock == nil {
			w.notef("The file has no null block, which vLLM never hands out, so its pool is simulated with one block more.")
		}
	case o.Engine.Timing != nil || o.Engine.Model != nil || firstHardware(o.Engine.Values) != "":
		w.notef("Hardware or timing was named, so step times are not fitted to the recording.")
	default:
		err = w.fit(ctx, seen, &o)
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (w *WhatIf) notef(format string, args ...any) {
	w.Notes = append(w.Notes, fmt.Sprintf(format, args...))
}

// arrivalsNote says which kind of arrival is used. It is the first of the notes.
func (w *WhatIf) arrivalsNote(c event.Clients) string {
	if !c.React() {
		return "Arrival times and output lengths are held fixed: clients that wait for one reply before the next request would react."
	}
	return "Arrivals react to the engine: " + w.Workload.DescribeClients(c) + ". Output lengths are held fixed."
}

func firstHardware(values map[string]string) string {
	for _, name := range hardware {
		if _, ok := values[name]; ok {
			return name
		}
	}
	return ""
}

// fit finds the recording's step times, and then runs its own settings with them.
func (w *WhatIf) fit(ctx context.Context, seen *Measurements, o *WhatIfOptions) error {
	h := w.Workload.Header
	config, err := sim.Configure(w.Workload, sim.Options{})
	// The first tap did not record a CPU tier's size. The steps can be fitted without it, if the caller gives one.
	_, sized := o.Engine.Values[offloadSetting]
	tierUnknown := err != nil && sized
	if tierUnknown {
		config, err = sim.Configure(w.Workload, sim.Options{Values: map[string]string{offloadSetting: "0"}})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", w.Workload.Name, err)
	}
	if err := seen.Match(w.Workload.Name, w.Workload); err != nil {
		return err
	}
	altered := o.Workload.Limit > 0 || o.Workload.RequestRate > 0 || cmp.Or(o.Workload.TimeScale, 1) != 1 || len(o.Workload.Clients) > 0
	const fewest = 6 // that Calibrate takes
	switch {
	case h.Source == event.Simulated && h.Timing == config.Cost.Name:
		w.notef("The recording is itself simulated, and its step-time model is used again.")
	case h.Source == event.Observed && altered:
		return fmt.Errorf("%s is fitted by its requests' latencies, which other arrivals would not have: vary the %s instead", w.Workload.Name, Load)
	case max(len(seen.steps.items), len(seen.requests)) < fewest:
		w.notef("The recording is too short to fit step times to, so they are those of %s.", config.Cost.Name)
	default:
		c, err := Calibrate(ctx, seen, config, CalibrateOptions{Progress: o.stage("fitting step times")})
		if err != nil {
			return err
		}
		w.engine.Timing, w.fitted = &c.Profile, true
		w.notef("Step times are fitted to the recording's %s; batches unlike any in it are extrapolated.", c.Unit)
	}
	if h.Source == event.Observed {
		w.notef("The engine was not seen: settings that the recording lacks are vLLM's defaults, and the pool's size is estimated if it is not given.")
	}
	if h.Note != "" {
		w.notef("Of the recording: %s", h.Note)
	}
	if altered {
		w.notef("The workload was changed as it was read, so it is not compared with the recording.")
		return nil
	}
	if tierUnknown {
		w.notef("The recording does not say how large its CPU tier was, so no simulation is compared with it.")
		return nil
	}
	unchanged, err := w.trial(sim.Options{Timing: w.engine.Timing}, nil)
	if err == nil {
		w.Fidelity, err = seen.compare(ctx, unchanged, o.stage("running the unchanged settings"))
	}
	return err
}

// Trial checks some changes, given as text by the names of Knobs, and returns the run that they make.
func (w *WhatIf) Trial(changes map[string]string) (*Trial, error) {
	switch name := firstHardware(changes); {
	case name == "" || !w.fitted:
		return w.trial(w.engine, changes)
	case name == cacheType && changes[name] == "fp8" && w.knowsModel():
		return w.trialInFP8(changes)
	default:
		return nil, fmt.Errorf("%s cannot change, since the step times are fitted to the recording's own hardware", name)
	}
}

// knowsModel reports whether the recording's model is a preset, so that the fit could tell reading the cache from the rest.
func (w *WhatIf) knowsModel() bool {
	_, err := timing.FindModel(w.Workload.Header.Model)
	return err == nil
}

// trialInFP8 keeps the pool's bytes, since those of the recording's GPU may be unknown.
func (w *WhatIf) trialInFP8(changes map[string]string) (*Trial, error) {
	others := maps.Clone(changes)
	delete(others, cacheType)
	before, err := w.trial(w.engine, others)
	if err != nil {
		return nil, err
	}
	sized := maps.Clone(changes)
	sized["num_blocks"] = strconv.Itoa(before.Config.NumBlocks)
	after, err := w.trial(w.engine, sized)
	if err != nil || changes["num_blocks"] != "" {
		return after, err
	}
	// A block halves at most. Beside Mamba layers it keeps about its bytes, and holds more tokens.
	growth := float64(before.Config.Layout.BlockBytes) / float64(after.Config.Layout.BlockBytes)
	if !(growth >= 0.8 && growth <= 2.1) {
		return nil, fmt.Errorf("%s cannot change, since the recording's blocks are not of the size that its model gives", cacheType)
	}
	sized["num_blocks"] = strconv.Itoa(min(int(float64(before.Config.NumBlocks)*growth), event.MaxBlocks))
	if after, err = w.trial(w.engine, sized); err == nil {
		after.changes = maps.Clone(changes)
	}
	return after, err
}

func (w *WhatIf) trial(o sim.Options, changes map[string]string) (*Trial, error) {
	values := map[string]string{}
	maps.Copy(values, o.Values)
	maps.Copy(values, changes)
	load, err := strconv.ParseFloat(cmp.Or(values[Load], "1"), 64)
	if err != nil || !(load >= 1e-6 && load <= 1e6) {
		return nil, fmt.Errorf("%s is %.40q: it must be a multiple of the arrival rate, such as 0.5 or 2", Load, values[Load])
	}
	t := &Trial{whatIf: w, changes: maps.Clone(changes), load: load}
	if t.clients, err = w.Workload.ClientsWith(values); err != nil {
		return nil, err
	}
	maps.DeleteFunc(values, func(name, _ string) bool { return name == Load || slices.Contains(clientSettings, name) })
	o.Values = values
	if t.Config, err = sim.Configure(w.Workload, o); err != nil {
		return nil, err
	}
	if w.fitted { // the presets that the fit began from say nothing of the real hardware
		t.Config.Cost.Name = "fitted to " + filepath.Base(w.Workload.Name)
	}
	return t, nil
}

func (w *WhatIf) index(blockSize int) *workload.Index {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.indexes[blockSize] == nil {
		w.indexes[blockSize] = w.Workload.Index(blockSize)
	}
	return w.indexes[blockSize]
}

// arrivalRate returns the requests a second at a load of 1, or 0 if they all come at once or at steps.
func (w *WhatIf) arrivalRate() float64 {
	requests := w.Workload.Requests
	if span := requests[len(requests)-1].Arrival - requests[0].Arrival; span > 0 {
		return float64(len(requests)) / span
	}
	return 0
}

func (w *WhatIf) hasPriorities() bool {
	return slices.ContainsFunc(w.Workload.Requests, func(r workload.Request) bool { return r.Priority != w.Workload.Requests[0].Priority })
}
