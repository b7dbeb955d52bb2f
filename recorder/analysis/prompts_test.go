package analysis_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/workload"
)

var promptKinds = []string{analysis.PartEarly, analysis.SlidingHistory, analysis.PromptsKeptApart, analysis.SparseRetention}

func promptFindings(a *analysis.Analysis) []analysis.Finding {
	return slices.DeleteFunc(a.Findings(analysis.Range{}), func(f analysis.Finding) bool { return !slices.Contains(promptKinds, f.Kind) })
}

// onlyPromptFinding returns the one finding about prompts, which must be of this kind and say these words.
func onlyPromptFinding(t *testing.T, a *analysis.Analysis, kind string, words ...string) analysis.Finding {
	t.Helper()
	all := promptFindings(a)
	if len(all) != 1 || all[0].Kind != kind || all[0].Change != nil || !(all[0].Cost > 0) || all[0].Figure.Key != "hit_rate" {
		t.Fatalf("want only %s, with a cost and no change: %+v", kind, all)
	}
	wantWords(t, all[0].Evidence+" "+all[0].Advice, words...)
	return all[0]
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, w := range words {
		if !strings.Contains(text, w) {
			t.Errorf("%q is not in:\n%s", w, text)
		}
	}
}

func explained(a *analysis.Analysis, req int) string {
	var lines []string
	for _, tokens := range a.Request(req).Prompt {
		lines = append(lines, fmt.Sprintf("%d %s: %s", tokens.Tokens, tokens.Class, tokens.Text))
	}
	return strings.Join(lines, "\n")
}

func adviceTrace(t *testing.T, name string) *workload.Workload {
	t.Helper()
	w, err := workload.Load("../testdata/advice/"+name+".jsonl.zst", workload.Options{})
	check(t, err)
	return w
}

func simulatedByDefault(t *testing.T, w *workload.Workload) *analysis.Analysis {
	t.Helper()
	config, err := sim.Configure(w, sim.Options{})
	check(t, err)
	return run(t, w, config)
}

func TestFindingsAboutPrompts(t *testing.T) {
	for name, c := range map[string]struct {
		kind               string
		evidence, explains []string
	}{
		"early_value_mixed": {analysis.PartEarly, []string{"19 prompts", "alike but for tokens 512–1,023"}, []string{"alike but for tokens 512–1,023, by samples up to token 31,743"}},
		"first_block_value": {analysis.PartEarly, []string{"7 prompts", "alike but for tokens 0–15"}, []string{"alike but for tokens 0–15, by samples up to token 3,855"}},
		"sliding_history":   {analysis.SlidingHistory, []string{"36 prompts", "after 10,240 tokens"}, []string{"drops 512 tokens", "near token 10,240"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := simulatedByDefault(t, adviceTrace(t, name))
			f := onlyPromptFinding(t, a, c.kind, c.evidence...)
			wantWords(t, explained(a, f.Link.Req), c.explains...)
		})
	}
	if all := simulatedByDefault(t, adviceTrace(t, "healthy_rag")).Findings(analysis.Range{}); len(all) > 0 {
		t.Errorf("healthy_rag: %+v", all)
	}
}

func TestWithoutSketchesNothingIsClaimed(t *testing.T) {
	w := adviceTrace(t, "early_value_mixed")
	w.Format = "recording" // whose requests have only the sketches that were recorded
	a := simulatedByDefault(t, w)
	if all := promptFindings(a); len(all) > 0 {
		t.Errorf("found %+v", all)
	}
	wantWords(t, explained(a, 60), "never seen before; diverges from")
}

// texts builds a workload from passages of any length, so that equal text can be at different places.
type texts struct {
	workload.Workload
	random *rand.Rand
	lastID workload.HashID
}

type passage struct {
	ids    []workload.HashID
	counts []int32
}

func newTexts(seed uint64) *texts {
	return &texts{Workload: workload.Workload{Name: "texts", HashBlockSize: 16}, random: rand.New(rand.NewPCG(seed, 2))}
}

func (w *texts) write(tokens int) (p passage) {
	for ; tokens > 0; tokens -= 16 {
		w.lastID++
		p.ids, p.counts = append(p.ids, w.lastID), append(p.counts, int32(min(tokens, 16)))
	}
	return p
}

// around returns new text of half to one and a half times so many tokens.
func (w *texts) around(tokens int) passage { return w.write(tokens/2 + w.random.IntN(tokens)) }

func (w *texts) stock(count, tokens int) (all []passage) {
	for range count {
		all = append(all, w.around(tokens))
	}
	return all
}

func (w *texts) send(at float64, prompt ...passage) *workload.Request {
	r := workload.Request{ID: "q" + strconv.Itoa(len(w.Requests)), Arrival: at, OutputLength: 2}
	for _, p := range prompt {
		r.HashIDs, r.TokenCounts = append(r.HashIDs, p.ids...), append(r.TokenCounts, p.counts...)
	}
	for _, n := range r.TokenCounts {
		r.InputLength += int(n)
	}
	r.HashedTokens = r.InputLength
	w.Requests = append(w.Requests, r)
	return &w.Requests[len(w.Requests)-1]
}

func (w *texts) sorted() *workload.Workload {
	slices.SortStableFunc(w.Requests, func(a, b workload.Request) int { return int(1e3 * (a.Arrival - b.Arrival)) })
	return &w.Workload
}

// draw returns some different passages of a stock, the first few being the most popular.
func (w *texts) draw(stock []passage, count int, ordered bool) (drawn []passage) {
	var picks []int
	for len(picks) < count {
		if k := int(float64(len(stock)) * w.random.Float64() * w.random.Float64()); !slices.Contains(picks, k) {
			picks = append(picks, k)
		}
	}
	if ordered {
		slices.Sort(picks)
	}
	for _, k := range picks {
		drawn = append(drawn, stock[k])
	}
	return drawn
}

// healthyClients send requests over so many seconds. None has a value to move, or a history to keep still.
var healthyClients = map[string]func(w *texts, requests int, seconds float64){
	"chats": func(w *texts, requests int, seconds float64) {
		system, role := w.write(300), w.write(20)
		chats := slices.Repeat([][]passage{{system}}, requests/6)
		for i := range requests {
			k := w.random.IntN(len(chats))
			chats[k] = append(slices.Clip(chats[k]), role, w.around(200))
			w.send(seconds*float64(i)/float64(requests), chats[k]...)
		}
	},
	"retrieval from few documents":  retrieval(12, 3, 400, false),
	"retrieval from many documents": retrieval(300, 6, 300, false),
	"retrieval in a fixed order":    retrieval(20, 6, 300, true),
	"examples drawn from a stock":   retrieval(10, 6, 60, true),
	"fixed examples":                retrieval(8, 8, 100, true),
}

func retrieval(stocked, drawn, tokens int, ordered bool) func(*texts, int, float64) {
	return func(w *texts, requests int, seconds float64) {
		system, stock, closing := w.write(100), w.stock(stocked, tokens), w.write(40)
		for i := range requests {
			prompt := slices.Concat([]passage{system}, w.draw(stock, drawn, ordered), []passage{w.around(30), closing})
			w.send(seconds*float64(i)/float64(requests), prompt...)
		}
	}
}

// stamped sends prompts that have a time of 5 to 12 tokens after their first 50, or at their end.
func stamped(w *texts, requests int, from, every float64, mended bool) {
	head, body := w.write(50), w.write(1500)
	for i := range requests {
		stamp, question := w.write(5+w.random.IntN(8)), w.around(30)
		if at := from + every*float64(i); mended {
			w.send(at, head, body, stamp, question)
		} else {
			w.send(at, head, stamp, body, question)
		}
	}
}

// trimmed sends a chat that keeps its last eight messages or, if mended, drops the older half whenever it has eight.
func trimmed(w *texts, turns int, from, every float64, mended bool) {
	system, history := w.write(200), w.stock(7, 160)
	for i := range turns {
		history = append(history, w.around(160))
		w.send(from+every*float64(i), append([]passage{system}, history...)...)
		if !mended {
			history = history[1:]
		} else if len(history) == 8 {
			history = history[4:]
		}
	}
}

var roomy = withSettings(map[string]string{"num_blocks": "60000", "max_num_batched_tokens": "8192", "max_model_len": "16384"})

func TestHealthyPromptsHaveNoFinding(t *testing.T) {
	for name, client := range healthyClients {
		for seed := range uint64(12) {
			w := newTexts(seed)
			client(w, 12<<(seed%5), 100)
			if all := promptFindings(simulated(t, w.sorted(), roomy)); len(all) > 0 {
				t.Errorf("%s, seed %d: %s", name, seed, all[0].Evidence)
			}
		}
	}
	w := newTexts(1)
	stamped(w, 20, 0, 1, true)
	trimmed(w, 30, 0, 1, true)
	if all := promptFindings(simulated(t, w.sorted(), roomy)); len(all) > 0 {
		t.Errorf("clients that took the advice: %+v", all)
	}
}

// coarse makes each hash block 512 tokens, as in most public traces, so that a document may be a single sample.
func (w *texts) coarse() *workload.Workload {
	w.HashBlockSize = 512
	for i := range w.Requests {
		r := &w.Requests[i]
		r.TokenCounts, r.InputLength, r.HashedTokens = nil, 512*len(r.HashIDs), 512*len(r.HashIDs)
	}
	return w.sorted()
}

func TestDocumentsOfOneHashBlockHaveNoFinding(t *testing.T) {
	for _, c := range []struct{ stocked, drawn int }{{8, 3}, {20, 4}, {10, 6}, {1000, 5}} {
		for seed := range uint64(16) {
			w := newTexts(seed)
			system, stock := w.write(16), w.stock(c.stocked, 8)
			for i := range 10 << (seed % 4) {
				w.send(float64(i), slices.Concat([]passage{system}, w.draw(stock, c.drawn, seed >= 8), []passage{w.write(16)})...)
			}
			if all := promptFindings(simulated(t, w.coarse(), roomy)); len(all) > 0 {
				t.Errorf("%+v, seed %d: %s", c, seed, all[0].Evidence)
			}
		}
	}
}

func TestOneBadClientIsFoundAmongHealthyOnes(t *testing.T) {
	for kind, bad := range map[string]func(*texts, int, float64, float64, bool){analysis.PartEarly: stamped, analysis.SlidingHistory: trimmed} {
		for _, every := range []float64{3, 300} { // for half a minute, and all through the hour
			w := newTexts(1)
			for _, name := range []string{"chats", "retrieval from few documents", "retrieval from many documents", "fixed examples"} {
				healthyClients[name](w, 150, 3600)
			}
			bad(w, 10, 600, every, false)
			f := onlyPromptFinding(t, simulated(t, w.sorted(), roomy), kind, "9 prompts")
			if brief := f.Episode != nil && f.Episode.From >= 600 && f.Episode.To <= 630; brief != (every == 3) {
				t.Errorf("%s every %g s: the episode is %+v", kind, every, f.Episode)
			}
		}
	}
}

// salted is a recording's workload in which all prompts are equal, and each has the salt and the adapter given.
func salted(requests int, scope func(i int) (salt, lora int)) *workload.Workload {
	w, prompts := newTexts(1), map[[2]int]passage{}
	w.Format = "recording"
	for i := range requests {
		k := &event.Sketch{Width: 16, At: []int32{0, 200, 500, 1008}, Serials: event.IDs{{First: 1, Len: 4}}}
		k.Salt, k.LoRA = scope(i)
		key := [2]int{k.Salt, k.LoRA}
		if prompts[key].ids == nil {
			prompts[key] = w.write(1024)
		}
		w.send(float64(i), prompts[key], w.write(8)).Sketch = k
	}
	return &w.Workload
}

func TestSaltsAndAdaptersAreNotNeverSeen(t *testing.T) {
	a := simulated(t, salted(6, func(i int) (int, int) { return 1 + i, 0 }), roomy)
	onlyPromptFinding(t, a, analysis.PromptsKeptApart, "5 prompts", "cache_salt", "5,120 tokens")
	wantWords(t, explained(a, 2), "1024 other_salt_or_lora: by samples the same as in q0, which differs in its cache_salt")

	a = simulated(t, salted(6, func(i int) (int, int) { return 0, i }), roomy)
	onlyPromptFinding(t, a, analysis.PromptsKeptApart, "5 prompts", "LoRA adapter")

	tenants := func(i int) (int, int) { return 1 + i%5, 0 }
	if all := promptFindings(simulated(t, salted(100, tenants), roomy)); len(all) > 0 {
		t.Errorf("five tenants that each miss once: %+v", all)
	}
	oneCareless := func(i int) (int, int) {
		if i%20 == 19 {
			return 10 + i, 0
		}
		return tenants(i)
	}
	onlyPromptFinding(t, simulated(t, salted(300, oneCareless), roomy), analysis.PromptsKeptApart, "15 prompts")
}
