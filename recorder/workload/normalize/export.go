package normalize

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/workload/internal/provenance"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// sink is an output file and its digest.
type sink struct {
	*bufio.Writer
	file   *outfile.File
	path   string
	digest hash.Hash
}

func (j *Job) create(folder, name string) (*sink, error) {
	s := &sink{path: filepath.Join(j.OutputRoot, folder, name), digest: sha256.New()}
	var err error
	if s.file, err = outfile.Create(s.path, outfile.Options{Inputs: []string{j.PublicCSV, j.PrivateJSONL}}); err != nil {
		return nil, err
	}
	s.Writer = bufio.NewWriterSize(io.MultiWriter(s.file, s.digest), 256<<10)
	return s, nil
}

// totals is what the manifest says of the rows.
type totals struct {
	requests, partial, blocks, fullBlocks int
	first, last                           float64
	semantic, normalized, prefix          hash.Hash
}

func (t *totals) add(r *request, arrival float64) {
	if t.requests++; t.requests == 1 {
		t.first = r.arrival
	}
	if r.partial {
		t.partial++
	}
	t.last, t.blocks, t.fullBlocks = r.arrival, t.blocks+len(r.ids), t.fullBlocks+r.fullBlocks
	t.semantic.Write(compactLine([]any{r.source, r.input, r.output, r.session, r.ids}))
	t.normalized.Write(compactLine([]any{r.source, arrival, r.input, r.output, r.session, r.ids}))
	t.prefix.Write(compactLine([]any{r.source, arrival, r.input, r.ids[:r.fullBlocks]}))
}

func (j *Job) makeFolders() error {
	private := filepath.Join(j.OutputRoot, "private")
	if err := os.MkdirAll(filepath.Join(j.OutputRoot, "public"), 0o777); err != nil {
		return err
	}
	if err := os.MkdirAll(private, 0o700); err != nil {
		return err
	}
	return os.Chmod(private, 0o700) // it may have been there
}

func (j *Job) export() ([]byte, error) {
	if err := j.makeFolders(); err != nil {
		return nil, err
	}
	var sinks [3]*sink
	for i, name := range [][2]string{{"public", "frontier.csv"}, {"private", "real_requests.jsonl"}, {"public", "manifest.json"}} {
		s, err := j.create(name[0], name[1])
		if err != nil {
			return nil, err
		}
		defer s.file.Abort()
		sinks[i] = s
	}
	public, private, manifestFile := sinks[0], sinks[1], sinks[2]
	t, err := j.writeRows(public, private)
	if err != nil {
		return nil, err
	}
	manifest, err := j.manifest(t, public, private)
	if err != nil {
		return nil, err
	}
	_, err = manifestFile.Write(append(py.Dumps(manifest, py.Style{Indent: 2}), '\n'))
	if err := errors.Join(err, manifestFile.Flush()); err != nil {
		return nil, err
	}
	for _, s := range sinks {
		if err := s.file.Commit(); err != nil {
			return nil, err
		}
	}
	return py.Dumps(manifest, py.Style{}), os.Chmod(private.path, 0o600)
}

func (j *Job) writeRows(public, private *sink) (*totals, error) {
	t := &totals{semantic: sha256.New(), normalized: sha256.New(), prefix: sha256.New()}
	if _, err := public.WriteString(strings.Join(columns, ",") + "\n"); err != nil {
		return nil, err
	}
	err := j.each(func(r *request) error {
		arrival := r.arrival / float64(j.TP)
		t.add(r, arrival)
		if _, err := public.WriteString(r.publicLine(arrival)); err != nil {
			return err
		}
		_, err := private.Write(r.privateLine(arrival))
		return err
	})
	if err != nil {
		return nil, err
	}
	return t, errors.Join(public.Flush(), private.Flush())
}

func (j *Job) manifest(t *totals, public, private *sink) (map[string]any, error) {
	tp, rate := float64(j.TP), float64(t.requests)/j.WindowSeconds
	manifest := map[string]any{
		"schema":                       "qwen30-tp-normalized-trace-v2",
		"privacy":                      "only private/ holds prompts; keep that folder out of anything you share or collect",
		"transform":                    "arrival_seconds_prime = arrival_seconds / tensor_parallel_size",
		"tensor_parallel_size":         j.TP,
		"requests":                     t.requests,
		"base_window_seconds":          j.WindowSeconds,
		"global_offered_request_rate":  rate * tp,
		"per_gpu_offered_request_rate": rate,
		"frontier_prefix_block_projection": map[string]any{
			"runtime_block_size":        j.BlockSize,
			"rule":                      "full_prompt_blocks_only=floor(input_tokens/runtime_block_size)",
			"partial_prompt_count":      t.partial,
			"raw_runtime_block_count":   t.blocks,
			"frontier_full_block_count": t.fullBlocks,
		},
		"original_first_arrival_s":      t.first,
		"original_last_arrival_s":       t.last,
		"normalized_first_arrival_s":    t.first / tp,
		"normalized_last_arrival_s":     t.last / tp,
		"semantic_vector_sha256":        provenance.Hex(t.semantic),
		"normalized_row_vector_sha256":  provenance.Hex(t.normalized),
		"frontier_prefix_vector_sha256": provenance.Hex(t.prefix),
	}
	for key, s := range map[string]*sink{"public_csv": public, "private_jsonl": private} {
		manifest[key], manifest[key+"_sha256"] = provenance.Path(s.path), provenance.Hex(s.digest)
	}
	for key, path := range map[string]string{"base_public_csv": j.PublicCSV, "base_private_jsonl": j.PrivateJSONL} {
		digest, err := provenance.SHA256(path)
		if err != nil {
			return nil, err
		}
		manifest[key], manifest[key+"_sha256"] = provenance.Path(path), digest
	}
	return manifest, nil
}
