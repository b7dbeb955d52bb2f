package client

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// series lists the metrics that are kept: each one's current name, and then its older one.
var series = [][]string{
	{"num_requests_running"},
	{"num_requests_waiting"},
	{cacheUsage, "gpu_cache_usage_perc"},
	{"num_preemptions_total"},
	{"prefix_cache_queries_total", "gpu_prefix_cache_queries_total"},
	{"prefix_cache_hits_total", "gpu_prefix_cache_hits_total"},
	{"external_prefix_cache_queries_total"},
	{"external_prefix_cache_hits_total"},
	{"prompt_tokens_total"},
	{"prompt_tokens_cached_total"},
	{"generation_tokens_total"},
	{"request_success_total"},
	{"time_to_first_token_seconds"},
	{"inter_token_latency_seconds", "time_per_output_token_seconds"},
	{"request_queue_time_seconds"},
}

const cacheUsage = "kv_cache_usage_perc"

// Metrics is one reading of a vLLM server's /metrics.
type Metrics struct {
	// Values has the series by their current names, without "vllm:", and a histogram as NAME_sum and NAME_count.
	// They are summed over labels, except that the cache's usage is the mean of the engines'.
	Values map[string]float64
	// CacheConfig has the labels of cache_config_info, such as block_size, as Python prints them.
	CacheConfig map[string]string
}

// Metrics reads the server's metrics. Any series may be missing.
func (c *Client) Metrics(ctx context.Context) (Metrics, error) {
	text, err := c.call(ctx, askTimeout, c.root+"/metrics", nil)
	if err != nil {
		return Metrics{}, fmt.Errorf("/metrics: %w", err)
	}
	m, err := parseMetrics(text)
	if err != nil {
		return m, fmt.Errorf("/metrics: %s", c.excerpt(err.Error()))
	}
	return m, nil
}

func parseMetrics(text []byte) (Metrics, error) {
	// Buckets are most of the page, and a fault in someone else's series should not cost us ours.
	var ours []byte
	for line := range bytes.Lines(text) {
		name, _, _ := bytes.Cut(line, []byte("{"))
		if bytes.HasPrefix(name, []byte("vllm:")) && !bytes.HasSuffix(name, []byte("_bucket")) {
			ours = append(append(ours, bytes.TrimSpace(line[len("vllm:"):])...), '\n')
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(ours))
	if err != nil {
		return Metrics{}, err
	}
	m := Metrics{Values: map[string]float64{}, CacheConfig: map[string]string{}}
	for _, names := range series {
		for _, suffix := range []string{"", "_sum", "_count"} {
			samples := families[names[0]+suffix].GetMetric()
			if len(samples) == 0 {
				samples = families[names[len(names)-1]+suffix].GetMetric()
			}
			sum := 0.0
			for _, sample := range samples {
				sum += sample.GetUntyped().GetValue()
			}
			if names[0] == cacheUsage {
				sum /= float64(len(samples))
			}
			if len(samples) > 0 && !math.IsNaN(sum) && !math.IsInf(sum, 0) {
				m.Values[names[0]+suffix] = sum
			}
		}
	}
	for _, info := range families["cache_config_info"].GetMetric() {
		for _, label := range info.GetLabel() {
			m.CacheConfig[label.GetName()] = label.GetValue()
		}
	}
	return m, nil
}
