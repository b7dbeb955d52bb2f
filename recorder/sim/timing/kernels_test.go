package timing

import (
	"bytes"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/sim/sched"
)

// step returns the seconds in which each request computes that many tokens, and reaches one of the lengths.
func step(p *Profile, tokens int, lengths ...int) float64 {
	w, cost := sched.Work{Reach: p.Model.Reach()}, p.Cost(true)
	for _, end := range lengths {
		w.Add(tokens, end)
	}
	return cost.Seconds(w)
}

func TestEveryGPUHasKernels(t *testing.T) {
	for _, name := range GPUNames() {
		if text := profile(t, name, "llama-3.1-8b", 1).String(); !strings.Contains(text, ", from presets ") || strings.Contains(text, "changed") {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestLayersReadOnlyTheirPartOfTheContext(t *testing.T) {
	growth := func(model string, from, to int) float64 {
		p := profile(t, "h200", model, 8)
		return (step(p, 1, to) - step(p, 1, from)) / float64(to-from)
	}
	for _, c := range []struct {
		model     string
		far, near float64 // what one more token of context costs
		lo, hi    float64
	}{
		{"gpt-oss-120b", growth("gpt-oss-120b", 1000, 9000), growth("gpt-oss-120b", 1, 128), 0.49, 0.51},        // half have a window
		{"llama-4-scout", growth("llama-4-scout", 100, 8292), growth("llama-4-scout", 100, 8192), 0.24, 0.26},   // a chunk begins anew
		{"deepseek-v3.2", growth("deepseek-v3.2", 3000, 90000), growth("deepseek-v3.2", 100, 2000), 0.05, 0.15}, // only the index grows
	} {
		if share := c.far / c.near; !(share > c.lo && share < c.hi) {
			t.Errorf("%s: a token out of reach costs %.3f of one within it", c.model, share)
		}
	}
	p := profile(t, "h200", "gemma-4-26b-a4b", 1)
	if uneven, even := step(p, 1, 10, 2038), step(p, 1, 1024, 1024); uneven >= even {
		t.Errorf("a long request's window is lent to a short one: %g s against %g s", uneven, even)
	}
}

func TestFormatsAndStates(t *testing.T) {
	wide, narrow := profile(t, "b200", "llama-3.1-8b", 1), profile(t, "b200", "llama-3.1-8b", 1)
	narrow.Model.KVBytes = 1
	if ratio := (step(narrow, 1, 100_000) - step(narrow, 1, 1)) / (step(wide, 1, 100_000) - step(wide, 1, 1)); ratio < 0.5 || ratio > 0.7 {
		t.Errorf("an FP8 cache takes %.2f of the time to read", ratio)
	}
	if fp8, bf16 := step(profile(t, "h200", "qwen3-235b-a22b-fp8", 4), 1, 100), step(profile(t, "h200", "qwen3-235b-a22b", 4), 1, 100); fp8 >= bf16*1.1 {
		t.Errorf("a decode takes %g s in FP8, and %g s in 16 bits", fp8, bf16)
	}
	const stateBytes = 48 * 48 * 128 * 128 * 4 // layers, heads, a matrix each
	if seq, least := profile(t, "h200", "qwen3.5-27b", 1).Cost(true).Seq, 2*stateBytes/4800e9; seq < least || seq > 1.5*least {
		t.Errorf("reading and writing a state takes %g s, and the spec sheet says %g", seq, least)
	}
}

func TestDrafters(t *testing.T) {
	with := func(method string) (seconds float64, blocks int) {
		p := profile(t, "h100", "llama-3.1-8b", 1)
		p.Drafter = Drafter{Method: method, Drafts: 3}
		blocks, _ = p.EstimateBlocks(16, 0.9)
		return step(p, 4, 30_000), blocks
	}
	plain := profile(t, "h100", "llama-3.1-8b", 1)
	allBlocks, _ := plain.EstimateBlocks(16, 0.9)
	ngram, ngramBlocks := with("ngram")
	if ratio := ngram / step(plain, 1, 30_000); ratio <= 1 || ratio > 1.05 || ngramBlocks != allBlocks {
		t.Errorf("checking three drafts takes %.3f of a decode, and leaves %d of %d blocks", ratio, ngramBlocks, allBlocks)
	}
	// Three passes of one layer in 32, and of a head that is 7% of the weights; or of a tenth of everything.
	for method, want := range map[string][2]float64{"eagle": {1.23, 0.962}, "draft_model": {1.28, 0.885}} {
		seconds, blocks := with(method)
		if time, pool := seconds/ngram, float64(blocks)/float64(allBlocks); math.Abs(time-want[0]) > 0.05 || math.Abs(pool-want[1]) > 0.005 {
			t.Errorf("%s multiplies the time by %.3f and the pool by %.3f", method, time, pool)
		}
	}
}

func TestAPredictionNamesTheErrorOfItsKind(t *testing.T) {
	changed, drafting := profile(t, "h100", "qwen3-32b", 2), profile(t, "h100", "qwen3-32b", 2)
	changed.Factors.Link, drafting.Drafter = 9, Drafter{Method: "eagle", Drafts: 2}
	for p, want := range map[*Profile]string{
		profile(t, "h200", "kimi-k2.5", 8):       `error of \d+% on \d+ held-out runs of weight-only quantised mixtures of experts with latent attention$`,
		profile(t, "h100", "qwen3-32b", 2):       `error of \d+% on \d+ fitted runs of dense 16-bit models$`,
		profile(t, "h100", "qwen3.5-27b", 1):     `no measurement of their error for dense 16-bit models with linear attention$`,
		profile(t, "rtxpro6000", "qwen3-32b", 2): `no measurement of their error on this many GPUs$`,
		profile(t, "mi300x", "qwen3-32b", 1):     `take after the h100, with no measurement`,
		changed:                                  `changed, with no measurement`,
		drafting:                                 `; speculation is unmeasured$`,
	} {
		if !regexp.MustCompile(want).MatchString(p.String()) {
			t.Errorf("%q does not match %q", p, want)
		}
	}
}

func TestBadKernelsAreRefused(t *testing.T) {
	text, _ := profile(t, "h100", "qwen3-8b", 1).Encode()
	for edit, want := range map[string]string{`"scann": `: "lacks a figure", `"scan": -`: "must be from 0"} {
		if _, err := Decode(bytes.Replace(text, []byte(`"scan": `), []byte(edit), 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", edit, err)
		}
	}
}
