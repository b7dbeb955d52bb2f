package profile

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kvreel/kvreel/internal/parity"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/workload"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func shared(t *testing.T, path string) string {
	t.Helper()
	if _, err := os.Stat("../../../../shared"); err != nil {
		t.Skip("the reference outputs in ../shared are absent")
	}
	return filepath.Join("../../../../shared/workloads", path)
}

var asWritten = workload.Options{AsWritten: true}

func read(text string) *workload.Workload {
	return must(workload.Read(must(input.NewReader("t", strings.NewReader(text))), asWritten))
}

func decode(t *testing.T, data []byte, into any) {
	t.Helper()
	if err := json.Unmarshal(data, into); err != nil {
		t.Fatal(err)
	}
}

func TestGolden(t *testing.T) { parity.Each(t, testGolden) }

func testGolden(t *testing.T, root string) {
	for _, path := range parity.Glob(t, root+"golden/profile/*/expected.json") {
		name, trace := filepath.Base(filepath.Dir(path)), filepath.Join(filepath.Dir(path), "cohort.jsonl")
		if _, err := os.Stat(trace); err != nil {
			trace = root + "traces/" + name + ".jsonl.zst"
		}
		var got, want map[string]any
		decode(t, must(os.ReadFile(path)), &want)
		var thresholds []float64
		for key := range want["threshold_cohorts"].(map[string]any) {
			thresholds = append(thresholds, must(strconv.ParseFloat(key, 64)))
		}
		p := New(must(workload.Load(trace, asWritten)), &Study{}, thresholds, nil)
		decode(t, must(p.JSON("", must(p.WriteCohort(io.Discard)))), &got)
		sentences := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "semantics" })
		for key := range want {
			if diff := cmp.Diff(want[key], got[key], sentences); diff != "" {
				t.Errorf("%s: %s: %s", name, key, diff)
			}
		}
	}
}

// On inputs of our own, TestCurveEqualsOneCacheAtATime checks the same curve.
func TestCurveMatchesTheReferenceFigures(t *testing.T) {
	var figures map[string]struct {
		LRU map[string]map[string]float64 `json:"lru_by_capacity_blocks"`
	}
	decode(t, must(os.ReadFile(shared(t, "golden/figures/expected.json"))), &figures)
	for _, name := range []string{"mooncake_conversation", "mooncake_arxiv_head1000"} {
		w := must(workload.Load(shared(t, "traces/"+name+".jsonl.zst"), asWritten))
		curve := New(w, &Study{}, nil, []int{1000, 5859, 10000, 30000, 50000, 97656, 100000}).caches
		for i, got := range curve {
			want := figures[name].LRU[strconv.Itoa(got.capacity)]
			if i == len(curve)-1 {
				want = figures[name].LRU["inf"]
			}
			if got.blocks != int(want["hit_blocks"]) || got.tokens != int(want["hit_tokens"]) {
				t.Errorf("%s: got %+v, want %v", name, got, want)
			}
		}
	}
}

// plainLRU is the curve's slow twin: one cache, holding whole prefixes as text.
func plainLRU(prompts [][]int, capacity int) (blocks int) {
	var cache []string
	for _, ids := range prompts {
		for k := 1; k <= len(ids) && slices.Contains(cache, fmt.Sprint(ids[:k])); k++ {
			blocks++
		}
		for k := 1; k <= len(ids); k++ {
			key := fmt.Sprint(ids[:k])
			cache = append(slices.DeleteFunc(cache, func(other string) bool { return other == key }), key)
			cache = cache[max(0, len(cache)-capacity):]
		}
	}
	return blocks
}

func TestCurveEqualsOneCacheAtATime(t *testing.T) {
	for seed := range uint64(100) {
		random, text := rand.New(rand.NewPCG(seed, 0)), ""
		prompts := make([][]int, 30)
		for i := range prompts {
			for range 1 + random.IntN(5) {
				prompts[i] = append(prompts[i], random.IntN(3))
			}
			text += fmt.Sprintf(`{"input_length":%d,"output_length":1,"hash_ids":%s}`+"\n", 512*len(prompts[i]), must(json.Marshal(prompts[i])))
		}
		for _, got := range New(read(text), &Study{}, nil, []int{1, 2, 3, 5, 8, 13, 30, 1000}).caches {
			if want := plainLRU(prompts, got.capacity); got.blocks != want || got.tokens != 512*want {
				t.Fatalf("seed %d: got %+v, want %d blocks", seed, got, want)
			}
		}
	}
}

func TestSetMembershipOverstatesContentIDs(t *testing.T) {
	p := New(read(`{"chat_id":1,"timestamp":0,"input_length":32,"output_length":1,"hash_ids":[1,2]}
{"chat_id":2,"timestamp":1,"input_length":48,"output_length":1,"hash_ids":[2,9,1]}
{"chat_id":3,"timestamp":3,"input_length":20,"output_length":1,"hash_ids":[1,2]}`), &Study{}, nil, nil)
	b, unlimited := p.full.membership, p.caches[len(p.caches)-1]
	if b.anywhere != 4 || b.leadingBlocks != 3 || b.leadingTokens != 36 || b.unique != 3 || unlimited != (hits{capacity: 5, blocks: 2, tokens: 20}) {
		t.Errorf("got %+v and %+v", b, unlimited)
	}
}

func TestConversationsStayWhole(t *testing.T) {
	w := must(workload.Load("gen:chat,sessions=400,turns=3", asWritten))
	for _, most := range []int{2, 3, 100, 601, 1199} {
		p := New(w, &Study{MaxRequests: &most}, []float64{0.5}, nil)
		turns, draws := map[string]int{}, map[float64]int{}
		for _, m := range p.cohort {
			turns[m.Session]++
			draws[m.u]++
		}
		if len(p.cohort) != most/3*3 || len(turns) != most/3 || len(draws) != most/3 || p.below[0].requests%3 != 0 {
			t.Errorf("at most %d: %d requests of %d sessions, with %d values of u", most, len(p.cohort), len(turns), len(draws))
		}
	}
}

func TestStudyChoosesEvenly(t *testing.T) {
	text := "num_prefill_tokens,num_decode_tokens\n"
	for n := range 20 {
		text += fmt.Sprintln(n, ",1")
	}
	var cohort strings.Builder
	p := New(read(text), &Study{MinInput: new(4), MaxInput: new(15), MaxRequests: new(4), OutputTokens: new(9)}, nil, nil)
	must(p.WriteCohort(&cohort))
	var got []string
	for _, r := range read(cohort.String()).Requests {
		got = append(got, fmt.Sprint(r.ID, ":", r.InputLength, "+", r.OutputLength))
	}
	if want := []string{"4:4+9", "7:7+9", "10:10+9", "13:13+9"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCohortReadsBackAsItself(t *testing.T) {
	const cohort = `{"arrival_s": 2.5, "hash_ids": [-1, 18446744073709551615, "ab12"], "input_tokens": 40, "output_tokens": 0, "parent_chat_id": "\u00e9", "row_id": "x", "sampling_u": 0.75, "turn": 2.0, "type": "text"}
{"arrival_s": 1e-05, "hash_ids": null, "input_tokens": null, "output_tokens": null, "parent_chat_id": null, "row_id": "1", "sampling_u": 0.25, "turn": "3", "type": null}
`
	var written strings.Builder
	p := New(read(cohort), &Study{}, []float64{0.25, 0.5}, nil)
	if must(p.WriteCohort(&written)); written.String() != cohort {
		t.Errorf("got %s", &written)
	}
	if p.full.multiTurn != 1 || p.full.gaps["max"] != 0.0 || p.full.input["p50"] != 0.0 || p.full.input["p75"] != 40.0 ||
		p.below[0].requests != 0 || p.below[1].requests != 1 {
		t.Errorf("got %+v and %+v", p.full, p.below)
	}
}

func BenchmarkProfile(b *testing.B) {
	w := must(workload.Load("gen:chat,sessions=3000", asWritten))
	for b.Loop() {
		must(New(w, &Study{}, []float64{0.125, 0.25, 0.5, 1}, nil).WriteCohort(io.Discard))
	}
}

func TestTurnsWrittenAsTextCount(t *testing.T) {
	p := New(read(`{"chat_id":"1","timestamp":"0","input_length":"8","output_length":"1","turn":"1"}
{"chat_id":"2","timestamp":"1","input_length":"9","output_length":"1","turn":"2"}`), &Study{}, nil, nil)
	if p.full.multiTurn != 1 {
		t.Errorf("%d requests come after a first turn", p.full.multiTurn)
	}
}
