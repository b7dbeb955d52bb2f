package state_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// sound is a recording with no fault: two requests share a block, and the second is preempted.
const sound = `{"type":"header","payload":{"version":1,"source":"recorded","engine":"vllm","settings":{"block_size":4,"num_blocks":5,"max_num_seqs":2,"max_num_batched_tokens":8,"enable_prefix_caching":true},"groups":[{"kind":"full_attention","block_size":4}],"null_block":0}}
{"type":"request","timestamp":1,"payload":{"req":1,"prompt_len":7,"ids":[1]}}
{"type":"schedule","step":1,"timestamp":2,"payload":{"ops":[{"op":"alloc","req":1,"blocks":[1,2]},{"op":"hash","req":1,"ids":[1]},{"op":"admit","req":1}],"grants":[[1,7]]}}
{"type":"complete","step":1,"timestamp":3,"payload":{}}
{"type":"request","step":1,"timestamp":4,"payload":{"req":2,"prompt_len":6,"ids":[1]}}
{"type":"schedule","step":2,"timestamp":5,"payload":{"ops":[{"op":"hash","req":1,"at":1,"ids":[2]},{"op":"hit","req":2,"blocks":[1]},{"op":"alloc","req":2,"blocks":[3]},{"op":"admit","req":2,"tokens":4}],"grants":[[2,2]]}}
{"type":"complete","step":2,"timestamp":6,"payload":{}}
{"type":"schedule","step":3,"timestamp":7,"payload":{"ops":[{"op":"release","req":2},{"op":"preempt","req":2,"for":1},{"op":"alloc","req":1,"blocks":[4]}]}}
{"type":"complete","step":3,"timestamp":8,"payload":{"ops":[{"op":"release","req":1},{"op":"finish","req":1,"reason":"stop"}]}}
{"type":"end","step":3,"timestamp":9,"payload":{}}
`

func fixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../store/testdata/v1/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// check returns the last state, each distinct fault as "line/step rule", and what stopped the fold.
func check(t *testing.T, text string) (*state.State, []string, error) {
	t.Helper()
	f, err := input.NewReader("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	r, err := store.NewReader(f)
	if err != nil {
		return nil, nil, err
	}
	var faults []string
	c, err := state.NewChecker(r.Header, func(f state.Fault) { faults = append(faults, fmt.Sprintf("%d/%d %s", f.Line, f.Step, f.Rule)) })
	if err != nil {
		t.Fatal(err)
	}
	err = r.Each(func(e *event.Event) error { return c.Apply(e, r.Line()) })
	return c.State, slices.Compact(faults), err
}

func TestAPauseLastsUntilItIsOverAndIsInKeyframes(t *testing.T) {
	text, _, _ := strings.Cut(sound, `{"type":"request"`)
	for _, c := range []struct {
		line string
		want event.Pause
	}{
		{`{"type":"change","payload":{"pause":"new"}}`, event.PauseNew},
		{`{"type":"change","payload":{"ops":[{"op":"reset"}]}}`, event.PauseNew},
		{`{"type":"change","payload":{"pause":"over"}}`, ""},
		{`{"type":"keyframe","payload":{"sync":true,"free":[[1,4]],"paused":"all"}}`, event.PauseAll},
		{`{"type":"keyframe","payload":{"sync":true,"free":[[1,4]]}}`, ""},
	} {
		text += c.line + "\n"
		s, faults, err := check(t, text)
		if err != nil || len(faults) > 0 || s.Paused != c.want || s.Keyframe().Paused != c.want {
			t.Fatalf("after %s: paused is %q, want %q (%v, %v)", c.line, s.Paused, c.want, faults, err)
		}
	}
}

func plant(t *testing.T, text string, line int, old, with string) string {
	t.Helper()
	lines := strings.SplitAfter(text, "\n")
	if !strings.Contains(lines[line-1], old) {
		t.Fatalf("line %d has no %s", line, old)
	}
	lines[line-1] = strings.Replace(lines[line-1], old, with, 1)
	return strings.Join(lines, "")
}

func TestFoldOfASoundRecording(t *testing.T) {
	s, faults, err := check(t, sound)
	if err != nil || len(faults) > 0 {
		t.Fatal(faults, err)
	}
	totals := event.Totals{Steps: 3, Requests: 2, Finished: 1, Preemptions: 1, PromptTokens: 13, CachedPromptTokens: 4, ScheduledTokens: 11, GeneratedTokens: 4}
	if s.Totals != totals || s.Pool.Counts != (state.Counts{Empty: 2, Cached: 2, Hashed: 2}) || s.Time != 8 {
		t.Errorf("at %g s: %+v, %+v", s.Time, s.Totals, s.Pool.Counts)
	}
	if free := slices.Collect(s.Pool.Free()); !slices.Equal(free, []int32{3, 4, 2, 1}) || !slices.Equal(s.Pool.IDs, []int64{0, 1, 2, 0, 0}) {
		t.Errorf("the free queue is %v and the identities %v", free, s.Pool.IDs)
	}
	if want := (event.Progress{Queued: 4, Generated: 1, Cached: 4, Admissions: 1, Preemptions: 1}); len(s.Running) > 0 || s.Waiting[0].Progress != want {
		t.Errorf("%d are running, and the first waiting has %+v", len(s.Running), s.Waiting[0].Progress)
	}
}

func TestEachRuleFindsItsFault(t *testing.T) {
	every, snapshots := fixture(t, "every"), fixture(t, "snapshots")
	for _, c := range []struct {
		text      string
		line      int
		old, with string
		want      string
	}{
		{sound, 7, `"timestamp":6`, `"timestamp":4.5`, "7/2 order"},
		{sound, 8, `"step":3`, `"step":2`, "8/2 order, 9/3 order"},
		{sound, 8, `"blocks":[4]}`, `"blocks":[4]},{"op":"admit","req":1,"tokens":8}`, "8/3 order"},
		{sound, 7, `"complete"`, `"lost"`, "9/3 order"},
		{sound, 5, `{"type"`, `{"type":"gap","step":1,"timestamp":4} {"type"`, "5/1 order"},
		{sound, 9, `{"op":"release","req":1},`, ``, "9/3 ref_count"},
		{sound, 8, `{"op":"release","req":2}`, `{"op":"release","req":2,"blocks":[3]}`, "8/3 ref_count"},
		{sound, 8, `"blocks":[4]`, `"blocks":[3]`, "8/3 free_queue"},
		{sound, 8, `"blocks":[4]`, `"blocks":[2]`, "8/3 alloc_in_use"},
		{sound, 5, `"ids":[1]`, `"ids":[5]`, "6/2 hit"},
		{sound, 6, `{"op":"hit"`, `{"op":"evict","blocks":[1]},{"op":"hit"`, "6/2 hit"},
		{sound, 1, `"max_num_batched_tokens":8`, `"max_num_batched_tokens":6`, "3/1 token_budget"},
		{sound, 1, `"max_num_seqs":2`, `"max_num_seqs":1`, "6/2 max_num_seqs"},
		{sound, 8, `,{"op":"alloc","req":1,"blocks":[4]}`, ``, "8/3 table_too_short"},
		{sound, 8, `"for":1}`, `"for":1},{"op":"preempt","req":2}`, "8/3 not_running"},
		{sound, 6, `,{"op":"admit","req":2,"tokens":4}`, ``, "6/2 not_running, 8/3 not_running"},
		{sound, 6, `{"op":"hash","req":1,"at":1,"ids":[2]},`, ``, "7/2 full_block_unhashed"},
		{sound, 3, `"ids":[1]`, `"ids":[1,2]`, "3/1 partial_block_hashed"},
		{every, 13, `"generated":1`, `"generated":2`, "13/9 keyframe"},
		{every, 13, `"free_ids":[-3,2]`, `"free_ids":[-3,4]`, "13/9 keyframe"},
		{every, 13, `"start":3,`, `"start":2,`, "13/9 keyframe"},
		{every, 13, `"free":`, `"totals":{"steps":99},"free":`, "13/9 keyframe"},
		{every, 22, `[[5,1],7]`, `[[5,1]]`, "22/11 free_queue"},
		{every, 22, `"free"`, `"blocks":[[6,2,0]],"free"`, "22/11 ref_count"},
		{snapshots, 4, `"num_free_blocks":2`, `"num_free_blocks":3`, "4/2 totals"},
		{snapshots, 4, `"num_cached_entries":1`, `"num_cached_entries":0`, "4/2 totals"},
		{snapshots, 4, `"prefix_cache_hits":0`, `"prefix_cache_hits":2`, "4/2 totals"},
		{snapshots, 4, `[1,1,0,0]`, `[1,2,0,0]`, "4/2 ref_count"},
		{snapshots, 4, `"num_tokens":1`, `"num_tokens":2`, "4/2 num_tokens"},
		{snapshots, 4, `"num_tokens":1`, `"num_tokens":0`, "4/2 num_tokens"},
		{snapshots, 3, `"num_generated":1`, `"num_generated":0`, "3/1 generated_vs_deltas"},
		{snapshots, 3, `[true,false,false,false]`, `[false,false,false,true]`, "3/1 full_block_unhashed"},
		{snapshots, 3, `[true,false,false,false]`, `[true,true,false,false]`, "3/1 totals, 3/1 partial_block_hashed"},
		{snapshots, 4, `"block_table":[0,1]`, `"block_table":[0]`, "4/2 ref_count, 4/2 table_too_short"},
		{snapshots, 4, `"timestamp":102`, `"timestamp":100`, "4/2 order"},
	} {
		_, faults, err := check(t, plant(t, c.text, c.line, c.old, c.with))
		if got := strings.Join(faults, ", "); got != c.want || err != nil {
			t.Errorf("with %s for %s on line %d: got %q, not %q (%v)", c.with, c.old, c.line, got, c.want, err)
		}
	}
}

func TestHeldReferencesAreBounded(t *testing.T) {
	s, _, err := check(t, sound)
	if err != nil {
		t.Fatal(err)
	}
	s.OnOp = nil
	ops := []event.Op{{Kind: event.OpHit, Blocks: event.Blocks{1}}, {Kind: event.OpHit, Blocks: make(event.Blocks, event.MaxListed)}}
	if err := s.Apply(&event.Event{Payload: &event.Change{Ops: ops}}); !strings.Contains(fmt.Sprint(err), "op 2 (hit): block tables and held") {
		t.Errorf("got %v", err)
	}
}

func TestWhatCannotBeRepresentedIsRefused(t *testing.T) {
	for _, c := range []struct {
		line            int
		old, with, want string
	}{
		{1, `"version":1`, `"version":2`, "upgrade kvreel"},
		{1, `"version":1`, `"version":1,"requires":["tiers"]`, `requires ["tiers"]`},
		{1, `"num_blocks":5`, `"num_blocks":5000000000`, "from 0 to 8388608"},
		{1, `"block_size":4`, `"block_size":0`, "block_size is 0"},
		{1, `"null_block":0`, `"null_block":5`, "outside the pool"},
		{2, `"prompt_len":7`, `"prompt_len":-7`, "a count of -7 tokens"},
		{2, `"req":1`, `"req":1,"passes":1`, "0 are waiting"},
		{5, `"req":2`, `"req":1`, "already live"},
		{3, `[1,2]`, `[1,5]`, "op 1 (alloc): block 5 is outside the pool"},
		{3, `[[1,7]]`, `[[9,7]]`, "request 9 is not live"},
		{3, `[[1,7]]`, `[[1,1e12]]`, "from 0 to 67108864"},
		{3, `"op":"admit"`, `"op":"swap"`, "does not know the op"},
		{6, `"at":1`, `"at":2`, "outside request 1's table"},
		{8, `"req":2}`, `"req":2,"group":1}`, "no cache group 1"},
		{4, `"complete","step":1,"timestamp":3,"payload":{`, `"keyframe","payload":{"steps":[{"grants":[[1,9,1,0]]}]`, "a count of -8 tokens"},
		{4, `"complete"`, `"header"`, "a second header"},
	} {
		_, _, err := check(t, plant(t, sound, c.line, c.old, c.with))
		if place := fmt.Sprintf("f:%d: ", c.line); err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, not %s…%s", c.with, err, place, c.want)
		}
	}
}
