// Package scene runs small stories through the simulator: scenario files with prompt text and captions, and a
// playground that takes prompts as they are typed. The tokenizer and the replies are stand-ins.
package scene

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/workload"
)

//go:embed scenes/*.json
var files embed.FS

// Default names the scene that tells the whole story in brief.
const Default = "overview"

// Opening names a still briefer one, which greets a visitor to the public site.
const Opening = "opening"

// tour names the scenes of the guided tour, in order.
var tour = []string{
	"kv-cache", "slabs", "paging", "continuous-batching", "chunked-prefill", "long-prompt", "prefix-sharing", "eviction",
	"preemption", "production",
}

// builtIn names every built-in scene, in the order of List.
var builtIn = slices.Concat([]string{Default}, tour, []string{"sliding-window", "mamba", "drafts", "cpu-tier", "routing", "burst", Opening})

// Scene is a story that is ready to run.
type Scene struct {
	Name  string
	Title string
	About string // one line
	Tour  int    // its place in the guided tour, from 1; 0 if it has none

	file     file
	chosen   string    // the name of the control's choice that it runs under; "" if it has no control
	requests []request // under that choice
	cues     []cue     // likewise
	config   *sim.Config
	rank     int // of the replica whose recording it makes
}

// file is a scene as it is written; docs/reference/simulator.md describes it.
type file struct {
	Title    string          `json:"title"`
	About    string          `json:"about"`
	Config   json.RawMessage `json:"config"`
	Generate string          `json:"generate"` // in place of Requests
	Requests []request       `json:"requests"`
	Control  *control        `json:"control,omitempty"`
	Picture  string          `json:"picture,omitempty"` // for the cues that name none
	Hide     string          `json:"hide,omitempty"`    // likewise
	Cues     []cue           `json:"cues"`
}

type request struct {
	ID          string  `json:"id"`
	ArrivalStep int     `json:"arrival_step"`
	AbortStep   *int    `json:"abort_step"`
	ArrivalTime float64 `json:"arrival_s,omitempty"` // in place of those, in a scene with replicas
	Follows     string  `json:"follows,omitempty"`   // the turn before, whose prompt and reply come before this Prompt
	Priority    int     `json:"priority"`
	Prompt      string  `json:"prompt"`
	Reply       string  `json:"reply"`
}

// List returns the built-in scenes: the default, the tour, and then the others.
func List() []*Scene {
	var scenes []*Scene
	for _, name := range builtIn {
		s, err := Find(name)
		if err != nil {
			panic(err) // they are part of the program, and a test runs each
		}
		scenes = append(scenes, s)
	}
	return scenes
}

// Find returns a built-in scene.
func Find(name string) (*Scene, error) {
	text, err := files.ReadFile("scenes/" + name + ".json")
	if err != nil {
		return nil, fmt.Errorf("there is no scene %.60q: choose from %s", name, strings.Join(builtIn, ", "))
	}
	s, err := Parse(name, text)
	if err == nil {
		s.Tour = 1 + slices.Index(tour, name)
	}
	return s, err
}

// Parse reads a scene file.
func Parse(name string, text []byte) (*Scene, error) {
	s := &Scene{Name: name}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&s.file)
	if err == nil {
		err = s.prepare("")
	}
	if err != nil {
		return nil, fmt.Errorf("scene %s: %w", name, err)
	}
	return s, nil
}

// prepare checks the file, and works out the engine and the cues under a choice of the control, or with "" the usual one.
func (s *Scene) prepare(choice string) error {
	f := &s.file
	config, err := s.choose(choice)
	if err != nil {
		return err
	}
	if s.Title, s.About = cmp.Or(f.Title, s.Name), f.About; (f.Generate == "") == (len(s.requests) == 0) {
		return errors.New(`it needs either "requests" or "generate"`)
	}
	if err := s.checkRequests(); err != nil {
		return err
	}
	var asked struct{ Replicas float64 }
	_ = json.Unmarshal(config, &asked) // Configure says what is wrong with it
	if asked.Replicas > 1 {
		err = s.checkReplicas()
	} else if slices.ContainsFunc(s.requests, func(r request) bool { return r.ArrivalTime != 0 }) {
		err = errors.New(`"arrival_s" is for a scene with replicas: give "arrival_step"`)
	}
	if err != nil {
		return err
	}
	carrier := &workload.Workload{Name: "config", Config: config, Stepped: f.Generate == "" && asked.Replicas <= 1}
	if s.config, err = sim.Configure(carrier, sim.Options{}); err != nil || f.Generate != "" {
		return err
	}
	slowDown(s.config)
	return canName(s.config)
}

func (s *Scene) checkRequests() error {
	seen, before := map[string]bool{"": true}, 0.0
	for i, r := range s.requests {
		switch at := r.arrival(); {
		case seen[r.ID] || r.Prompt == "":
			return fmt.Errorf(`requests[%d] needs a "prompt" and an "id" of its own`, i)
		case !seen[r.Follows]:
			return fmt.Errorf("requests[%d] follows %.40q, which is no earlier request", i, r.Follows)
		case (at < before || at > workload.MaxSeconds) && r.ArrivalTime != 0:
			return fmt.Errorf("requests[%d]: arrival_s must be from 0 to %.0f, and in order", i, workload.MaxSeconds)
		case at < before || at > workload.MaxSeconds:
			return fmt.Errorf("requests[%d]: arrival_step must be from 0 to %.0f, and in order", i, workload.MaxSeconds)
		}
		seen[r.ID], before = true, r.arrival()
	}
	return nil
}

// arrival returns a step, or in a scene with replicas seconds.
func (r *request) arrival() float64 { return cmp.Or(r.ArrivalTime, float64(r.ArrivalStep)) }

// slowDown gives steps a pace that the eye can follow. The pause between them gives each arrival, decision and
// completion a moment of its own, at which a cue can stop.
func slowDown(c *sim.Config) {
	c.Cost = timing.Cost{Step: 0.5, Token: 0.04, Host: 0.3, Name: "slowed down for teaching"}
	c.Profile = timing.Profile{Model: timing.Model{Name: "stand-in"}}
}

const standInNote = "The tokenizer and the replies are stand-ins; the scheduling rules are vLLM's."

// Header returns the header of the scene's recording.
func (s *Scene) Header() *event.Header {
	seed, _ := json.Marshal(s.file) // it was decoded from JSON
	h := s.config.Headers(string(seed) + s.chosen)[s.rank]
	if h.Title = s.Title; s.file.Generate == "" {
		h.Note = standInNote
	}
	return h
}

// Run simulates the scene, and emits its events and cues in time order.
func (s *Scene) Run(emit sim.Emit) error {
	run := s.runAlone
	if s.config.Replicas > 1 {
		run = s.runReplicas
	}
	if err := run(emit); err != nil {
		return fmt.Errorf("scene %s: %w", s.Name, err)
	}
	return nil
}

func (s *Scene) runAlone(emit sim.Emit) error {
	n, err := newNarrator(s.Header(), s.cues, emit)
	if err != nil {
		return err
	}
	return s.simulate(n.hear)
}

func (s *Scene) simulate(emit sim.Emit) error {
	if s.file.Generate != "" {
		w, err := workload.Generate(s.file.Generate, workload.Options{})
		if err == nil {
			_, err = (&sim.Simulation{Config: s.config, Workload: w}).Run(context.Background(), emit)
		}
		return err
	}
	engine, err := sim.NewEngine(s.config, emit)
	if err != nil {
		return err
	}
	for _, r := range s.script() {
		engine.Submit(r)
	}
	if err := engine.RunUntil(math.Inf(1)); err != nil {
		return err
	}
	return engine.End()
}

// script returns the requests as the simulator takes them.
func (s *Scene) script() (requests []sim.Request) {
	names, earlier := newNamer(s.config.BlockSize), map[string]sim.Request{}
	for _, written := range s.requests {
		before := earlier[written.Follows]
		r := names.request(written.ID, written.arrival(), strings.Join(slices.Concat(before.Prompt, before.Reply), "")+written.Prompt, written.Reply)
		r.Place, r.Priority, r.Session = len(requests), written.Priority, cmp.Or(before.Session, r.ID)
		if written.AbortStep != nil {
			r.Abort = &workload.Abort{Step: *written.AbortStep}
		}
		requests, earlier[r.ID] = append(requests, r), r
	}
	return requests
}
