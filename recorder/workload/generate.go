package workload

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/input"
)

// GeneratorPrefix begins the name of a generated workload.
const GeneratorPrefix = "gen:"

const (
	formatGenerated = "generated"
	// generatedBlockSize is small so that a profile of a generated workload counts blocks as vLLM would.
	generatedBlockSize = 16
)

// generator makes a workload from named numbers.
type generator struct {
	name, about string
	parameters  []parameter
	// size bounds the requests, and the hashed tokens of one, so that limits are checked before anything is made.
	size func(p map[string]float64) (requests, tokens float64)
	run  func(b *builder, p map[string]float64)
}

type parameter struct {
	name         string
	value, least float64
	whole        bool
}

// Generators describes each generator: what it makes, and its name with every parameter at its default.
func Generators() (abouts, specs []string) {
	for _, g := range generators {
		spec := GeneratorPrefix + g.name
		for _, p := range g.parameters {
			spec += fmt.Sprintf(",%s=%v", p.name, p.value)
		}
		abouts, specs = append(abouts, g.about), append(specs, spec)
	}
	return abouts, specs
}

// Generate makes the workload that spec names, as in "gen:chat,sessions=20,turns=6". The same seed gives the same requests.
func Generate(spec string, options Options) (*Workload, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	w, err := generate(spec, options)
	if err != nil {
		return nil, &input.Error{File: spec, Err: err}
	}
	return w, nil
}

func generate(spec string, options Options) (*Workload, error) {
	g, p, err := parseSpec(spec)
	if err != nil {
		return nil, err
	}
	requests, tokens := g.size(p)
	idsOfOne := tokens / generatedBlockSize
	if options.WholePassages {
		idsOfOne = min(idsOfOne, mostPassages)
	}
	if err = checkSize(requests, requests*idsOfOne, 0); err == nil && tokens > MaxTokens {
		err = fmt.Errorf("%w: more than %d tokens in a request", input.ErrLimit, MaxTokens)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; ask for fewer or shorter requests", err)
	}
	b := &builder{
		dice: newDice(options.Seed, 0),
		w:    &Workload{Name: spec, Format: formatGenerated, TimeUnit: "s", HashBlockSize: generatedBlockSize},
	}
	b.w.Requests = make([]Request, 0, int(requests))
	g.run(b, p)
	options.FileOrder = false
	if err := b.w.arrange(options); err != nil {
		return nil, err
	}
	b.w.renumber()
	if b.w.wholePassages = options.WholePassages; !options.WholePassages {
		b.w.splitPassages()
	}
	return b.w, nil
}

func parseSpec(spec string) (*generator, map[string]float64, error) {
	parts := strings.FieldsFunc(strings.TrimPrefix(spec, GeneratorPrefix), func(r rune) bool { return r == ',' || r == ':' })
	i := slices.IndexFunc(generators, func(g generator) bool { return len(parts) > 0 && g.name == parts[0] })
	_, specs := Generators()
	if i < 0 {
		return nil, nil, fmt.Errorf("no such generator; these exist, shown with their defaults:\n  %s", strings.Join(specs, "\n  "))
	}
	g, values := &generators[i], map[string]float64{}
	for _, p := range g.parameters {
		values[p.name] = p.value
	}
	for _, setting := range parts[1:] {
		name, text, _ := strings.Cut(strings.TrimSpace(setting), "=")
		k := slices.IndexFunc(g.parameters, func(p parameter) bool { return p.name == name })
		if k < 0 {
			return nil, nil, fmt.Errorf("no parameter %q; the parameters and their defaults are %s", name, specs[i])
		}
		p := g.parameters[k]
		v, err := strconv.ParseFloat(text, 64)
		if err != nil || !(v >= p.least && v <= MaxTokens/2) || p.whole && v != math.Trunc(v) {
			kind := map[bool]string{true: "whole number", false: "number"}[p.whole]
			return nil, nil, fmt.Errorf("%s must be a %s from %v to %d", name, kind, p.least, MaxTokens/2)
		}
		values[name] = v
	}
	return g, values, nil
}

// dice draws from PCG, whose output Go promises not to change.
type dice struct{ source *rand.PCG }

func newDice(seed int64, stream uint64) dice { return dice{rand.NewPCG(uint64(seed), stream)} }

// uniform is in [0, 1).
func (d dice) uniform() float64 { return float64(d.source.Uint64()>>11) / (1 << 53) }

// gap is exponential with this mean, in whole microseconds so that a platform's last bit of a logarithm does not show.
func (d dice) gap(mean float64) float64 { return math.Round(-math.Log(1-d.uniform())*mean*1e6) / 1e6 }

// around is uniform from half to one and a half times the mean, and at least 1.
func (d dice) around(mean float64) int { return max(1, int(math.Round(mean*(0.5+d.uniform())))) }
