package workload

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

func line(kind string, at float64, payload string) string {
	return fmt.Sprintf(`{"type":%q,"step":0,"timestamp":%v,"payload":%s}`+"\n", kind, at, payload)
}

var observedRecording = line("header", 0, `{"version":1,"source":"observed","model":"m","settings":{"block_size":4}}`) +
	line("client", 3, `{"id":"b","due":2,"sent":2.5,"end":3,"prompt_len":9,"generated":2,"ids":[1,3]}`) +
	line("client", 4, `{"id":"a","due":1,"sent":1,"end":4,"prompt_len":8,"generated":5,"ids":[[1,2]]}`) +
	line("client", 5, `{"id":"c","due":4,"sent":4,"end":5,"prompt_len":8,"generated":0,"error":"503"}`) + line("end", 5, `{}`)

func mustRead(t *testing.T, text string, options Options) *Workload {
	t.Helper()
	w, err := read(text, options)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestObservedRecording(t *testing.T) {
	w := mustRead(t, observedRecording, Options{})
	if got, want := dump(w), "a@0:8+5 1*4 2*4; b@1.5:9+2 1*4 3*4 request b*1"; got != want || w.SkippedRows() != 1 {
		t.Errorf("got %s %q, want %s", got, w.Warnings(), want)
	}
	if got := string(w.Config); got != `{"block_size":4,"model":"m"}` {
		t.Errorf("the settings claim what a client cannot see: %s", got)
	}
}

var recordedHeader = line("header", 0, `{"version":1,"source":"recorded","engine":"vllm","engine_version":"0.10.2","null_block":0,`+
	`"settings":{"block_size":4,"num_blocks":9},"groups":[{"kind":"full_attention","block_size":4}]}`)

func TestRecordedAbortsAndUnfinishedRequests(t *testing.T) {
	w := mustRead(t, recordedHeader+
		line("request", 2, `{"req":1,"id":"a","arrival":1.5,"prompt_len":5,"priority":3,"ids":[1]}`)+
		line("request", 3, `{"req":2,"prompt_len":4,"ids":[1]}`)+
		line("change", 4, `{"ops":[{"op":"finish","req":1,"reason":"abort"}]}`), Options{})
	if got, want := dump(w), "a@0:5+1 1*4 request a*1; r-2@1.5:4+1 1*4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if a := w.Requests[0]; a.Abort == nil || a.Abort.At != 2.5 || a.Priority != 3 {
		t.Errorf("got %+v", a)
	}
	aborted, other := w.Requests[0], w.Requests[1]
	aborted.moveTo(4, 0)
	other.moveTo(4, 0)
	if other.Abort != nil || aborted.Scaled(0.5).Abort.At != 4.5 || w.Requests[0].Abort.At != 2.5 {
		t.Error("a client's patience changed with its arrival")
	}
	if notes := strings.Join(w.Notes, "\n"); !strings.Contains(notes, "cut short") || !strings.Contains(notes, "the end of 1 request") {
		t.Errorf("the notes are %q", notes)
	}
	for _, want := range []string{`"engine_version":"0.10.2"`, `"num_blocks":9`, `"enable_prefix_caching":false`, `"groups":[`} {
		if !strings.Contains(string(w.Config), want) {
			t.Errorf("%s is not in %s", want, w.Config)
		}
	}
}

func TestAStopStringEndsARequestByItsTokensAndNotTheClock(t *testing.T) {
	w := mustRead(t, recordedHeader+
		line("keyframe", 1, `{"sync":true,"running":[{"req":1,"id":"a","prompt_len":3,"max_tokens":99,"generated":7}]}`)+
		line("change", 4, `{"ops":[{"op":"finish","req":1,"reason":"stop","tokens":2}]}`), Options{})
	if a := w.Requests[0]; a.Abort != nil || a.OutputLength != 5 {
		t.Errorf("got %+v, want 5 tokens and no abort", a)
	}
}

func TestSnapshotFormSharesWhatItShowsAsHit(t *testing.T) {
	step := func(at float64, id string, generated, cached int, table string) string {
		running := ""
		if id != "" {
			running = fmt.Sprintf(`{"request_id":%q,"prompt_len":9,"num_generated":%d,"num_cached_prefix_tokens":%d,"block_table":%s}`,
				id, generated, cached, table)
		}
		return line("step", at, `{"snapshot":{"config":{"block_size":4,"num_blocks":6,"prefix_caching":true},`+
			`"block_pool":{"ref_counts":[0,0,0,0,0,0]},"running":[`+running+`],"waiting":[]}}`)
	}
	w := mustRead(t, step(1, "a", 1, 0, "[0,1,2]")+step(2, "a", 2, 0, "[0,1,2]")+step(3, "b", 1, 4, "[0,1,3]")+step(4, "", 0, 0, ""), Options{})
	if got, want := dump(w), "a@0:9+2 1*4 2*4 request a*1; b@2:9+1 1*4 4*4 request b*1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !strings.Contains(string(w.Config), `"num_blocks":7`) {
		t.Errorf("six usable blocks need a pool of seven: %s", w.Config)
	}
}

func TestReferenceSnapshotFile(t *testing.T) {
	w := mustLoad(t, shared(t, "workloads/golden/demo/events.jsonl"), Options{})
	if got := sharedTokens(w); !reflect.DeepEqual(got, []int{0, 16}) {
		t.Errorf("the requests share %v tokens: %s", got, dump(w))
	}
}

func TestIndexOnlyGivesTheSameIndex(t *testing.T) {
	for seed := range uint64(200) {
		random, text := rand.New(rand.NewPCG(seed, 0)), recordedHeader
		var earlier []event.IDs
		unused := random.Perm(200) // neighbours rise and fall by chance
		for req := 1; req <= 12; req++ {
			var ids event.IDs
			if req > 1 {
				ids = ids.AppendRange(earlier[random.IntN(len(earlier))], 0, random.IntN(12))
			}
			for range 1 + random.IntN(3) {
				run := event.Run{First: int64(3*unused[0] + 1), Len: 3}
				if unused = unused[1:]; random.IntN(3) == 0 {
					run.First, run.Down = run.First+2, true
				}
				ids = ids.AppendRun(run)
			}
			list, _ := ids.MarshalJSON()
			earlier = append(earlier, ids)
			text += line("request", 0, fmt.Sprintf(`{"req":%d,"prompt_len":%d,"ids":%s}`, req, 4*ids.Len()+random.IntN(4), list))
		}
		for _, size := range []int{1, 4, 6} {
			plain, long := mustRead(t, text, Options{}).Index(size), mustRead(t, text, Options{IndexOnly: true}).Index(size)
			if !reflect.DeepEqual(plain, long) {
				t.Fatalf("seed %d, blocks of %d: %v and %v", seed, size, plain, long)
			}
		}
	}
}
