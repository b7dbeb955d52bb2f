package main

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// serveFlags are the flags that replay hands on to `vllm serve`. Their defaults are the replay script's.
type serveFlags struct {
	set       *pflag.FlagSet
	blockSize int
}

// negation is the --no- form of a switch.
type negation struct {
	set  *pflag.FlagSet
	name string
}

func (negation) String() string { return "false" }
func (negation) Type() string   { return "bool" }

func (n negation) Set(text string) error {
	on, err := strconv.ParseBool(text)
	return errors.Join(err, n.set.Set(n.name, strconv.FormatBool(!on)))
}

func addServeFlags(cmd *cobra.Command) *serveFlags {
	f := &serveFlags{set: pflag.NewFlagSet("", pflag.ContinueOnError)}
	f.set.Int("tensor-parallel-size", 1, "engine: GPUs that share the model")
	f.set.IntVar(&f.blockSize, "block-size", 16, "engine: tokens in a KV cache block")
	f.set.Int("max-model-len", 32768, "engine: most tokens of a request, prompt and output")
	f.set.Int("max-num-seqs", 128, "engine: most requests running at once")
	f.set.Int("max-num-batched-tokens", 32768, "engine: most tokens in a step")
	f.set.Float64("gpu-memory-utilization", 0.9, "engine: share of the GPU's memory to use")
	f.set.String("dtype", "auto", "engine: type of the weights")
	f.set.Bool("enforce-eager", false, "engine: use no CUDA graphs")
	f.set.Bool("trust-remote-code", false, "engine: run the Python code that comes with the model")
	f.set.Bool("enable-prefix-caching", true, "engine: reuse the blocks of shared prefixes")
	f.set.Bool("enable-chunked-prefill", true, "engine: spread a long prompt over several steps")
	cmd.Flags().AddFlagSet(f.set)
	for _, name := range []string{"trust-remote-code", "enable-prefix-caching", "enable-chunked-prefill"} {
		cmd.Flags().VarPF(negation{f.set, name}, "no-"+name, "", "the opposite of --"+name).NoOptDefVal = "true"
	}
	return f
}

// settings returns the values that summary.json repeats, by vLLM's names.
func (f *serveFlags) settings() (settings map[string]any, err error) {
	settings = map[string]any{}
	f.set.VisitAll(func(flag *pflag.Flag) {
		key, text := strings.ReplaceAll(flag.Name, "-", "_"), flag.Value.String()
		number, _ := strconv.ParseFloat(text, 64) // pflag has checked those that are numbers
		switch kind := flag.Value.Type(); {
		case strings.HasPrefix(key, "enable_"):
			settings[key] = text == "true"
		case kind != "int" && kind != "float64":
		case !(number > 0 && number <= math.MaxInt32):
			err = usagef("--%s must be a positive number, up to %d", flag.Name, math.MaxInt32)
		case kind == "int":
			settings[key] = int(number)
		default:
			settings[key] = number
		}
	})
	return settings, err
}

// args returns the flags as vLLM takes them: all, or only those that were given.
func (f *serveFlags) args(all bool) (args []string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		switch text := flag.Value.String(); {
		case !all && !flag.Changed:
		case flag.Value.Type() != "bool":
			args = append(args, "--"+flag.Name, text)
		case text == "true":
			args = append(args, "--"+flag.Name)
		case flag.Changed:
			args = append(args, "--no-"+flag.Name)
		}
	})
	return args
}
