package prompt

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/kvreel/kvreel/recorder/workload"
)

const testBlock = 16

// recorded returns what a recording of these prompts, each a list of blocks' contents, gives as a workload. Like a real
// engine's, its identities also cover the salt.
func recorded(prompts [][]workload.HashID, salts []int) *workload.Workload {
	trace := &workload.Workload{HashBlockSize: testBlock}
	for _, ids := range prompts {
		trace.Requests = append(trace.Requests, workload.Request{HashIDs: ids, InputLength: testBlock * len(ids), HashedTokens: testBlock * len(ids)})
	}
	w, sketchOf := &workload.Workload{HashBlockSize: testBlock}, trace.Sketches()
	identities := map[string]workload.HashID{}
	for i, r := range trace.Requests {
		r.ID, r.OutputLength, r.HashIDs = strconv.Itoa(i), 1, nil
		shared := 0
		for k := range prompts[i] {
			prefix := fmt.Sprint(salts[i], prompts[i][:k+1])
			if identities[prefix] == 0 {
				identities[prefix] = workload.HashID(len(identities) + 1)
			} else {
				shared += testBlock
			}
			r.HashIDs = append(r.HashIDs, identities[prefix])
		}
		r.Sketch = sketchOf(i, shared)
		r.Sketch.Salt = salts[i]
		w.Requests = append(w.Requests, r)
	}
	return w
}

func tokensOfAll(w *workload.Workload) (all [][]int32) {
	m := NewMaker(Vocabulary{Size: 32000}, 1)
	for i := range w.Requests {
		all = append(all, m.Append(nil, w, &w.Requests[i]))
	}
	return all
}

func counting(from, count int) (ids []workload.HashID) {
	for i := range count {
		ids = append(ids, workload.HashID(from+i))
	}
	return ids
}

func common[T comparable](a, b []T) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func TestRecordedPromptsStayAlike(t *testing.T) {
	head, body := counting(1, 3), counting(100, 60)
	w := recorded([][]workload.HashID{
		slices.Concat(head, counting(50, 1), body),
		slices.Concat(head, counting(51, 1), body),
		slices.Concat(head, counting(51, 1), body[4:], counting(200, 6)),
		slices.Concat(head, counting(51, 1), body),
	}, []int{0, 0, 0, 1})
	tokens := tokensOfAll(w)
	if common(tokens[0], tokens[1]) != 48 || !slices.Equal(tokens[0][64:], tokens[1][64:]) {
		t.Error("prompts that were alike but for tokens 48 to 63 no longer are")
	}
	if !slices.Equal(tokens[1][144:], tokens[2][80:960]) {
		t.Error("a history that slid by 64 tokens has other tokens")
	}
	if !slices.Equal(tokens[1], tokens[3]) || Salt(&w.Requests[1]) != "" || Salt(&w.Requests[3]) == "" {
		t.Error("prompts that differed only in their salts no longer do")
	}
}

func TestLikenessChangesNoHit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prompts, salts := [][]workload.HashID{counting(1, 50)}, []int{0}
		for i := range rapid.IntRange(1, 10).Draw(t, "prompts") {
			earlier := rapid.SampledFrom(prompts).Draw(t, "earlier")
			at := rapid.IntRange(0, len(earlier)).Draw(t, "at")
			dropped := rapid.IntRange(0, min(3, len(earlier)-at)).Draw(t, "dropped")
			value, tail := counting(1000*(i+1), rapid.IntRange(0, 2).Draw(t, "value")), counting(1000*(i+1)+10, rapid.IntRange(0, 4).Draw(t, "tail"))
			prompts = append(prompts, slices.Concat(earlier[:at], value, earlier[at+dropped:], tail))
			salts = append(salts, rapid.IntRange(0, 2).Draw(t, "salt"))
		}
		w := recorded(prompts, salts)
		tokens := tokensOfAll(w)
		for i, r := range w.Requests {
			for j := range i {
				got, want := common(tokens[i], tokens[j])/testBlock, common(prompts[i], prompts[j])
				if len(tokens[i]) != r.InputLength || (salts[i] == salts[j] && got != want) {
					t.Fatalf("prompts %d and %d share %d blocks, and not %d", i, j, got, want)
				}
			}
		}
	})
}
