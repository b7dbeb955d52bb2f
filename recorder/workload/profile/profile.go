// Package profile describes a workload: its lengths and arrivals, and how much of it a prefix cache could serve.
package profile

import (
	"cmp"

	"github.com/kvreel/kvreel/recorder/workload"
	"github.com/kvreel/kvreel/recorder/workload/internal/provenance"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// Profile describes the cohort that a study chooses from a workload.
type Profile struct {
	workload  *workload.Workload
	study     *Study
	blockSize int

	cohort       []member
	promptTokens int
	full         statistics
	thresholds   []float64
	below        []statistics // one for each threshold
	caches       []hits       // the last is unlimited
}

// New profiles w, which was read with Options.AsWritten and the study's block size and time scale.
// Each threshold selects the requests with a smaller sampling_u. Cache sizes are in hash blocks; nil chooses some.
func New(w *workload.Workload, s *Study, thresholds []float64, cacheSizes []int) *Profile {
	p := &Profile{workload: w, study: s, thresholds: thresholds, blockSize: cmp.Or(w.HashBlockSize, s.BlockSize, 1), cohort: choose(w, s)}
	for _, m := range p.cohort {
		p.promptTokens += m.InputLength
	}
	p.full = p.describe(p.cohort)
	selected := make([]member, 0, len(p.cohort))
	for _, threshold := range thresholds {
		selected = selected[:0]
		for _, m := range p.cohort {
			if m.u < threshold {
				selected = append(selected, m)
			}
		}
		if len(selected) == len(p.cohort) {
			p.below = append(p.below, p.full)
		} else {
			p.below = append(p.below, p.describe(selected))
		}
	}
	p.caches = p.curve(cacheSizes)
	return p
}

// JSON returns the profile as indented JSON with a last newline.
// cohortPath is where the cohort was written, or "", and cohortSHA is what WriteCohort returned.
func (p *Profile) JSON(cohortPath, cohortSHA string) ([]byte, error) {
	cohorts := map[string]any{}
	for i, threshold := range p.thresholds {
		cohorts[py.Repr(threshold)] = p.below[i].json()
	}
	doc := map[string]any{
		"schema_version":          "qwen30_trace_profile_support.v1",
		"window_id":               textOrNull(p.study.WindowID),
		"block_size":              p.blockSize,
		"loader_contract":         p.contract(),
		"full_downsampled_cohort": p.full.json(),
		"threshold_cohorts":       cohorts,
		"limits": []string{
			"A trace gives lengths and shared prefixes. It does not say which requests share a step.",
			"Batches come from timing, the engine's settings and eviction; simulate or record the trace to see them.",
			"A trace says nothing of which experts a mixture-of-experts model uses.",
		},
		"cohort_output": nil,
		"cohort_sha256": cohortSHA,
		"prefix_cache":  p.cacheJSON(),
		"source": map[string]any{
			"format": p.workload.Format, "time_unit": textOrNull(p.workload.TimeUnit),
			"requests": len(p.workload.Requests), "skipped_rows": p.workload.SkippedRows(), "warnings": p.workload.Warnings(),
		},
	}
	if cohortPath != "" && cohortPath != "-" {
		doc["cohort_output"] = provenance.Path(cohortPath)
	}
	for key, path := range map[string]string{"study": p.study.File, "trace": workload.File(p.study.Trace)} {
		doc[key], doc[key+"_sha256"] = textOrNull(path), nil
		if provenance.IsFile(path) {
			digest, err := provenance.SHA256(path)
			if err != nil {
				return nil, err
			}
			doc[key], doc[key+"_sha256"] = provenance.Path(path), digest
		}
	}
	return append(py.Dumps(doc, py.Style{Indent: 2}), '\n'), nil
}

func (p *Profile) contract() map[string]any {
	s := p.study
	var filter any
	if s.MinInput != nil || s.MaxInput != nil {
		filter = map[string]any{"min": s.MinInput, "max": s.MaxInput}
	}
	return map[string]any{
		"input_length_filter":        filter,
		"completion_tokens_override": s.OutputTokens,
		"max_requests_per_probe":     s.MaxRequests,
		"replay_time_scale":          cmp.Or(s.TimeScale, 1),
		"ordering":                   "arrival_s",
		"downsampling":               "kvreel's own: evenly spaced whole conversations, taken before any threshold",
	}
}

// cacheJSON is null for a workload with no hash ids, whose sharing is unknown.
func (p *Profile) cacheJSON() any {
	if p.workload.HashBlockSize == 0 {
		return nil
	}
	b := &p.full.membership
	served := func(h hits) map[string]any {
		return map[string]any{
			"hit_blocks": h.blocks, "block_ratio": ratio(h.blocks, b.blocks),
			"hit_tokens": h.tokens, "token_ratio": ratio(h.tokens, p.promptTokens),
		}
	}
	lru, unlimited := []any{}, p.caches[len(p.caches)-1]
	for _, h := range p.caches[:len(p.caches)-1] {
		entry := served(h)
		entry["capacity_blocks"], entry["capacity_tokens"] = h.capacity, h.capacity*p.blockSize
		lru = append(lru, entry)
	}
	return map[string]any{
		"prompt_tokens": p.promptTokens, "prompt_blocks": b.blocks, "distinct_prefix_blocks": unlimited.capacity,
		"true_prefix": served(unlimited), "set_membership": served(hits{blocks: b.leadingBlocks, tokens: b.leadingTokens}),
		"lru": lru,
	}
}

func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
