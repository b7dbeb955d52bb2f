package schedule

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// burst returns a step of three requests that arrive together, each with 100 tokens of its own and 20 to generate.
func burst(t *testing.T, step int, settings string) *paint.Frame {
	t.Helper()
	values := map[string]string{"num_blocks": "100", "max_model_len": "128", "async_scheduling": "false"}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	var trace strings.Builder
	for i := range 3 {
		trace.WriteString(`{"timestamp":0,"input_length":100,"output_length":20,"hash_ids":[` + strconv.Itoa(i) + "]}\n")
	}
	path := filepath.Join(t.TempDir(), "burst.jsonl")
	must(0, os.WriteFile(path, []byte(trace.String()), 0o666))
	w := must(workload.Load(path, workload.Options{}))
	s := &sim.Simulation{Config: must(sim.Configure(w, sim.Options{Values: values})), Workload: w}
	var file store.Buffer
	writer := must(store.NewWriter(&file, s.Header(), store.Options{Compression: store.Zstd}))
	must(s.Run(t.Context(), writer.Write))
	must(0, writer.Close())
	p := must(player.New(must(store.OpenReel("burst", &file))))
	must(0, p.SeekNth(step))
	return &paint.Frame{Player: p}
}

func TestTheLimitThatWasMetIsNamedInTheHeadlineAndTheQueue(t *testing.T) {
	for _, c := range []struct {
		settings, mix string
		stop          Stop
		queue         string
	}{
		{"", "0 decodes, 3 prefills", Stop{"Nobody is waiting", ""}, ""},
		{"max_num_seqs=1", "0 decodes, 1 prefill", Stop{"Admission stopped: every seat is taken", "req-1 is next; max_num_seqs"}, "no seat;no seat;"},
		{"max_num_batched_tokens=64 max_num_seqs=8", "0 decodes, 1 prefill", Stop{"Admission stopped: token budget spent", "req-1 is next; max_num_batched_tokens"}, "no budget;no budget;"},
		{"num_blocks=10", "0 decodes, 1 prefill", Stop{"Admission stopped: req-1 needs 7 blocks", "the pool has 2 free blocks"}, "no blocks;behind req-1;"},
	} {
		st, queue := burst(t, 1, c.settings).State, ""
		for _, r := range st.Waiting {
			queue += WhyWaiting(st, r) + ";"
		}
		if Mix(st) != c.mix || StopOf(st) != c.stop || queue != c.queue {
			t.Errorf("with %q it says %q, %q and %q", c.settings, Mix(st), StopOf(st), queue)
		}
	}
}

func TestEveryReasonToStopIsPutInWords(t *testing.T) {
	st := burst(t, 1, "max_num_seqs=1").State
	plain := regexp.MustCompile(`^[^_]{1,44}$`)
	for _, reason := range []event.StopReason{
		event.StopTokenBudget, event.StopMaxNumSeqs, event.StopNoBlocks, event.StopPreempted, event.StopPassedOver, event.StopPaused,
		event.StopPrefillInterval, event.StopMicrobatch, event.StopMambaState, event.StopEncoderBudget, event.StopMaxLoRAs, event.StopUnknown,
	} {
		st.Last.Stop.Reason = reason
		if stop, row := StopOf(st), WhyWaiting(st, st.Waiting[0]); !plain.MatchString(stop.Headline) || stop.Detail == "" || !plain.MatchString(row) {
			t.Errorf("%s gives %q and %q", reason, stop, row)
		}
	}
}

func TestProgressIsOfThePromptAndThenOfTheOutput(t *testing.T) {
	for step, want := range map[int]Progress{
		1: {"prefill", 64, 100, "64 of 100 tokens computed or hit"},
		2: {"prefill", 100, 100, "100 of 100 tokens computed or hit"},
		7: {"decode", 5, 20, "5 tokens generated, of at most 20"},
	} {
		f := burst(t, step, "max_num_batched_tokens=64 max_num_seqs=1")
		if got := ProgressOf(f, f.State.Running[0]); got != want {
			t.Errorf("at step %d it is %v, not %v", step, got, want)
		}
	}
}

func TestAWaitIsGivenOnlyAsFarAsItIsKnown(t *testing.T) {
	r := &state.Request{Progress: event.Progress{Queued: 1}}
	got := []string{Waited(r, 3.5)}
	r.Unseen = true
	got = append(got, Waited(r, 3.5))
	r.Preemptions = 1
	got = append(got, Waited(r, 3.5))
	if joined := strings.Join(got, ";"); joined != "2.50 s;over 2.50 s;" {
		t.Error(joined)
	}
}
