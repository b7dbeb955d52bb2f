package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/workload"
)

// engineHelp goes in the long help of every command that takes the engine's flags.
func engineHelp() string {
	return "Engine settings take vLLM's names, and each switch has a --no- form. They override those that a\n" +
		"scenario, a recording or a fixture's engine.json carries.\n\n" +
		"  GPUs:   " + wrapNames(timing.GPUNames()) + "\n  Models: " + wrapNames(timing.ModelNames()) + "\n"
}

func wrapNames(names []string) string {
	var lines []string
	for _, name := range names {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(name) < 85 {
			lines[last] += ", " + name
		} else {
			lines = append(lines, name)
		}
	}
	return strings.Join(lines, ",\n          ")
}

// engineFlags are the simulated engine's settings.
type engineFlags struct {
	cmd    *cobra.Command
	values map[string]string // those that were given, by sim's names
	timing string
	inputs []string // the files that options read, which no output may replace
}

// settingFlag stores a flag as text, for sim.Configure to judge.
type settingFlag struct {
	values  map[string]string
	name    string
	isBool  bool
	negated bool
}

func (s settingFlag) String() string { return "" }

func (s settingFlag) Type() string {
	if s.isBool {
		return "bool"
	}
	return "string"
}

func (s settingFlag) Set(text string) error {
	if s.isBool {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return err
		}
		text = strconv.FormatBool(on != s.negated)
	}
	s.values[s.name] = text
	return nil
}

func addEngineFlags(cmd *cobra.Command) *engineFlags {
	f := &engineFlags{cmd: cmd, values: map[string]string{}}
	add := func(flag string, value settingFlag, help string) {
		value.values = f.values
		added := cmd.Flags().VarPF(value, strings.ReplaceAll(flag, "_", "-"), "", help)
		if added.Hidden = help == ""; value.isBool {
			added.NoOptDefVal = "true"
		}
	}
	for _, s := range sim.Settings() {
		if add(s.Name, settingFlag{name: s.Name, isBool: s.Bool}, s.Help); s.Bool {
			add("no_"+s.Name, settingFlag{name: s.Name, isBool: true, negated: true}, "")
		}
	}
	// A line pasted from `vllm serve` may have these. The last two are refused by name.
	add("num_gpu_blocks_override", settingFlag{name: "num_blocks"}, "")
	for _, name := range []string{"kv_transfer_config", "pipeline_parallel_size"} {
		add(name, settingFlag{name: name}, "")
	}
	cmd.Flags().StringVar(&f.timing, "timing", "", "step times from this `file`, which calibrate writes")
	cmd.SetFlagErrorFunc(hintAtFleetFlags)
	return f
}

// hintAtFleetFlags says what to give in place of a flag that was copied from vllm-router or from `vllm serve`.
func hintAtFleetFlags(_ *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	switch unknown.GetSpecifiedName() {
	case "policy":
		return fmt.Errorf("%w: the router's is --routing, and the scheduler's is --scheduling-policy", err)
	case "data-parallel-size":
		return fmt.Errorf("%w: give --replicas with --routing vllm_dp", err)
	case "enable-scale-out":
		return fmt.Errorf("%w: leave it out, since the simulated router always has a prompt's tokens", err)
	}
	return err
}

// options reads the files that the flags name.
func (f *engineFlags) options() (sim.Options, error) {
	o := sim.Options{Values: f.values}
	if err := checkRules(f.values["rules"]); err != nil {
		return o, err
	}
	if f.timing != "" {
		text, err := f.read(f.timing)
		if err != nil {
			return o, err
		}
		if o.Timing, err = timing.Decode(text); err != nil {
			return o, fmt.Errorf("%s: %w", f.timing, err)
		}
	}
	path := f.values["model"]
	if _, err := timing.FindModel(path); err == nil && !strings.Contains(path, "/") {
		return o, nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "config.json")
	} else if err != nil && !strings.HasSuffix(path, ".json") {
		return o, nil // a preset's Hugging Face name, or a mistake that sim.Configure explains
	}
	text, err := f.read(path)
	if err != nil {
		return o, err
	}
	name := strings.TrimSuffix(filepath.Base(path), ".json")
	if folder, _ := filepath.Abs(filepath.Dir(path)); name == "config" { // without a working folder, the name stays
		name = filepath.Base(folder)
	}
	// A file that is not named config.json may lie among other models', so its companion shares its name.
	quantPath := filepath.Join(filepath.Dir(path), "hf_quant_config.json")
	if filepath.Base(path) != "config.json" {
		quantPath = strings.TrimSuffix(strings.TrimSuffix(path, ".json"), "_config") + "_hf_quant_config.json"
	}
	quant, err := f.read(quantPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return o, err
	}
	model, err := timing.ParseQuantizedModel(name, text, quant)
	if err != nil {
		return o, fmt.Errorf("%s: %w", path, err)
	}
	o.Model = &model
	return o, nil
}

func (f *engineFlags) read(path string) ([]byte, error) {
	f.inputs = append(f.inputs, path)
	return readSmallFile(path)
}

// readSmallFile reads a file of settings, in any encoding or compression.
func readSmallFile(path string) ([]byte, error) {
	const limit = 16 << 20
	file, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err == nil && len(text) > limit {
		err = fmt.Errorf("%s: over %d MB, which is too large for a file of settings", path, limit>>20)
	}
	return text, err
}

// checkRules makes it a wrong call to name rules that no release has.
func checkRules(rules string) error {
	if rules == "" {
		return nil
	}
	_, err := sim.Configure(&workload.Workload{}, sim.Options{Values: map[string]string{"rules": rules}})
	if err != nil {
		return usageError{err}
	}
	return nil
}

// configure works out the engine for w, and says on standard error what it is.
func (f *engineFlags) configure(w *workload.Workload) (*sim.Config, error) {
	o, err := f.options()
	if err != nil {
		return nil, err
	}
	config, err := sim.Configure(w, o)
	if err != nil {
		if _, without := sim.Configure(w, sim.Options{}); without == nil {
			err = usageError{err}
		}
		return nil, err
	}
	fmt.Fprintln(f.cmd.ErrOrStderr(), printable(config.Describe()))
	printWarnings(config.Notes)
	return config, nil
}
