// Command fitpresets times steps for fit.py, so that the fit uses the simulator's own formulas.
//
// It first prints the GPU presets. It then reads a list of cases, and prints each one's kind of model. After that it
// answers each set of kernels and factors, by GPU, with the seconds of every case's steps. All are lines of JSON.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/sim/timing"
)

// A server is a model on some GPUs, and the steps to time on it.
type server struct {
	Folder, GPU string
	GPUs        int
	Steps       [][]struct{ Requests, Tokens, End int }

	profile timing.Profile
	works   []sched.Work
}

func (s *server) load() error {
	config, err := os.ReadFile(filepath.Join(s.Folder, "config.json"))
	if err != nil {
		return err
	}
	quant, _ := os.ReadFile(filepath.Join(s.Folder, "hf_quant_config.json")) // most have none
	model, modelErr := timing.ParseQuantizedModel(s.Folder, config, quant)
	gpu, gpuErr := timing.FindGPU(s.GPU)
	s.profile = timing.Profile{GPU: gpu, Model: model, TensorParallelSize: s.GPUs, CalibratedOn: "trial"}
	for _, step := range s.Steps {
		w := sched.Work{Reach: model.Reach()}
		for _, alike := range step {
			for range alike.Requests {
				w.Add(alike.Tokens, alike.End)
			}
		}
		s.works = append(s.works, w)
	}
	return errors.Join(modelErr, gpuErr)
}

func serve(in *json.Decoder, out *json.Encoder) error {
	gpus := map[string]timing.GPU{}
	for _, name := range timing.GPUNames() {
		gpus[name], _ = timing.FindGPU(name)
	}
	var servers []*server
	if err := errors.Join(out.Encode(gpus), in.Decode(&servers)); err != nil {
		return err
	}
	kinds := []string{}
	for _, s := range servers {
		if err := s.load(); err != nil {
			return err
		}
		kinds = append(kinds, s.profile.Model.Kind())
	}
	for answer := any(kinds); ; {
		var trial map[string]timing.Profile
		if err := errors.Join(out.Encode(answer), in.Decode(&trial)); err != nil {
			return err
		}
		var seconds []float64
		for _, s := range servers {
			s.profile.Kernels, s.profile.Factors = trial[s.GPU].Kernels, trial[s.GPU].Factors
			cost := s.profile.Cost(true)
			for _, w := range s.works {
				seconds = append(seconds, cost.Seconds(w))
			}
		}
		answer = seconds
	}
}

func main() {
	if err := serve(json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)); !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
}
