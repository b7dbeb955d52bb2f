package prompt

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/kvreel/kvreel/internal/parity"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Property tests draw the same cases on every run, unless the command line gives another seed.
func init() { _ = flag.Set("rapid.seed", "1") }

func golden(t *testing.T, root, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(root + "golden/replay/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestGoldenBlockTokens(t *testing.T) { parity.Each(t, testGoldenBlockTokens) }

func testGoldenBlockTokens(t *testing.T, root string) {
	for line := range bytes.Lines(golden(t, root, "block_tokens.jsonl")) {
		var c struct {
			Seed    int64
			HashID  string `json:"hash_id"`
			Count   int    `json:"block_size"`
			Size    int    `json:"vocab_size"`
			Special []int  `json:"special_ids"`
			Tokens  []int32
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		if got := NewMaker(Vocabulary{c.Size, c.Special}, c.Seed).appendBlock(nil, c.HashID, c.Count); !slices.Equal(got, c.Tokens) {
			t.Errorf("seed %d, id %s: got %v, want %v", c.Seed, c.HashID, got, c.Tokens)
		}
	}
}

func TestGoldenReuseTotals(t *testing.T) { parity.Each(t, testGoldenReuseTotals) }

func testGoldenReuseTotals(t *testing.T, root string) {
	var want map[string]map[string]float64
	if err := json.Unmarshal(golden(t, root, "reuse_totals.json"), &want); err != nil {
		t.Fatal(err)
	}
	for name, totals := range want {
		paths := parity.Glob(t, root+"traces/"+name+".*")
		w, err := workload.Load(paths[0], workload.Options{FileOrder: true})
		if err != nil {
			t.Fatal(err)
		}
		var sum Reuse
		for _, e := range EstimateReuse(w) {
			sum.Add(e)
		}
		got := map[string]float64{
			"query_blocks": float64(sum.QueryBlocks), "hit_blocks": float64(sum.HitBlocks), "block_hit_ratio": sum.BlockRatio(),
			"query_tokens": float64(sum.QueryTokens), "hit_tokens": float64(sum.HitTokens), "token_hit_ratio": sum.TokenRatio(),
		}
		if diff := cmp.Diff(totals, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func request(id string, length int, ids ...workload.HashID) workload.Request {
	return workload.Request{ID: id, InputLength: length, HashIDs: ids, HashedTokens: min(length, 4*len(ids))}
}

func TestEqualIDsGiveEqualTokens(t *testing.T) {
	w := &workload.Workload{HashBlockSize: 4, Requests: []workload.Request{
		request("a", 8, 7, 8), request("b", 6, 8, 7), request("c", 5), request("d", 5),
	}}
	m := NewMaker(Vocabulary{Size: 32000}, 1)
	var p [4][]int32
	for i := range p {
		p[i] = m.Append(nil, w, &w.Requests[i])
	}
	// From CPython, by the rule in docs/reference/replay.md.
	if want := []int32{30142, 17652, 14190, 29940}; !slices.Equal(p[0][:4], want) {
		t.Errorf("block 7 is %v, want %v", p[0][:4], want)
	}
	if want := slices.Concat(p[0][4:], p[0][:2]); !slices.Equal(p[1], want) {
		t.Errorf("blocks 8 and 7 are %v, want %v", p[1], want)
	}
	if len(p[2]) != 5 || slices.Equal(p[2], p[3]) {
		t.Errorf("prompts without ids must be their own: %v and %v", p[2], p[3])
	}
}

func TestEstimateIsTheLongestEarlierPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &workload.Workload{HashBlockSize: 4}
		id := rapid.Map(rapid.IntRange(0, 2), func(n int) workload.HashID { return workload.HashID(n) })
		for _, ids := range rapid.SliceOf(rapid.SliceOfN(id, 1, 6)).Draw(t, "prompts") {
			w.Requests = append(w.Requests, request("", 4*len(ids)-1, ids...))
		}
		for i, got := range EstimateReuse(w) {
			r, hit := w.Requests[i], 0
			for _, earlier := range w.Requests[:i] {
				for hit < min(len(r.HashIDs), len(earlier.HashIDs)) && slices.Equal(r.HashIDs[:hit+1], earlier.HashIDs[:hit+1]) {
					hit++
				}
			}
			if want := (Reuse{len(r.HashIDs), hit, r.InputLength, min(4*hit, r.InputLength)}); got != want {
				t.Fatalf("request %d: got %+v, want %+v", i, got, want)
			}
		}
	})
}

func TestValidate(t *testing.T) {
	for _, v := range []Vocabulary{{Size: 500}, {Size: 2001}, {2003, []int{1000, 1002}}, {Size: 1 << 40}} {
		if v.Validate() == nil {
			t.Errorf("%+v was accepted", v)
		}
	}
	if err := (Vocabulary{2003, []int{0, 1000, 1000}}).Validate(); err != nil {
		t.Error(err)
	}
}

func TestLoadVocabulary(t *testing.T) {
	const bpe = `{"model":{"vocab":{"a":0,"b":1,"<s>":2}},"added_tokens":[{"id":2,"content":"<s>","special":true},
		{"id":3,"content":"</s>","special":true},{"id":4,"content":"<spare>","special":true}]}`
	for name, c := range map[string]struct {
		files map[string]string
		want  Vocabulary
		err   string
	}{
		"roles": {files: map[string]string{"tokenizer.json": bpe, "tokenizer_config.json": `{"add_bos_token":true,"pad_token":null,
			"eos_token":{"content":"</s>"},"additional_special_tokens":["<s>","<new>"],"added_tokens_decoder":{"5":{"content":"<new>"}}}`},
			want: Vocabulary{6, []int{2, 3, 5}}},
		"no roles": {files: map[string]string{"tokenizer.json": bpe}, want: Vocabulary{5, []int{2, 3, 4}}},
		"unigram": {files: map[string]string{"tokenizer.json": `{"model":{"vocab":[["x",0],["<unk>",-1.5]]}}`,
			"special_tokens_map.json": `{"unk_token":"<unk>"}`}, want: Vocabulary{2, []int{1}}},
		"slow":    {files: map[string]string{"vocab.json": `{"a":0}`, "added_tokens.json": `{"b":1}`}, want: Vocabulary{Size: 2}},
		"empty":   {files: map[string]string{"config.json": `{}`}, err: "--vocab-size"},
		"pointer": {files: map[string]string{"tokenizer.json": "version https://git-lfs.github.com/spec/v1\n"}, err: "Git LFS"},
	} {
		t.Run(name, func(t *testing.T) {
			cache := t.TempDir()
			t.Setenv("HF_HUB_CACHE", cache)
			dir := filepath.Join(cache, "models--org--name", "snapshots", "abc")
			c.files["../../refs/main"] = "abc"
			for file, text := range c.files {
				path := filepath.Join(dir, file)
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			for _, source := range []string{dir, "org/name"} {
				got, err := LoadVocabulary(source)
				if (err != nil) != (c.err != "") || err != nil && !strings.Contains(err.Error(), c.err) || !cmp.Equal(got, c.want) {
					t.Errorf("%s: got %+v, %v; want %+v, %q", source, got, err, c.want, c.err)
				}
			}
			if _, err := LoadVocabulary("org/other"); err == nil {
				t.Error("a model that is not in the cache was found")
			}
		})
	}
}

func BenchmarkPrompt(b *testing.B) {
	m, tokens := NewMaker(Vocabulary{Size: 151669}, 0), []int32(nil)
	for b.Loop() {
		tokens = m.appendBlock(tokens[:0], "12345", 16)
	}
	b.ReportMetric(16*float64(b.N)/b.Elapsed().Seconds(), "tokens/s")
}
