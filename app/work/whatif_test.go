package work

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/store"
)

func TestAWhatIfCallsOnlyACutFileCutShort(t *testing.T) {
	for name, options := range map[string]store.Options{
		"plain": {}, "gzip": {Compression: store.Gzip}, "zstd": {Compression: store.Zstd}, "snapshots": {Snapshots: true},
	} {
		p, file := &workerPage{t: t}, chatRun{options: options}.file(t)
		if setup := p.prepare(p.open(file)); strings.Contains(strings.Join(setup.Notes, " "), "cut short") || setup.Requests != 36 {
			t.Errorf("an intact %s file has %d requests, and the notes %q", name, setup.Requests, setup.Notes)
		}
		if options.Compression == store.Zstd { // a file this small is one block, and nothing is left of a cut one
			continue
		}
		if setup := p.prepare(p.open(file[:len(file)*3/4])); strings.Count(strings.Join(setup.Warnings, " "), "cut short") != 1 {
			t.Errorf("a cut %s file has the warnings %q", name, setup.Warnings)
		}
	}
}

func TestAWhatIfNamesTheLineThatEndedADamagedFile(t *testing.T) {
	p, lines := &workerPage{t: t}, bytes.SplitAfter(chatRun{}.file(t), []byte("\n"))
	lines[299] = []byte("{not JSON}\n")
	warnings := strings.Join(p.prepare(p.open(droppedFile(bytes.Join(lines, nil)))).Warnings, " ")
	if !strings.Contains(warnings, "run.jsonl:300:") || strings.Contains(warnings, "cut short") {
		t.Errorf("the warnings are %q", warnings)
	}
}

// liveFile is a recording that is still being written.
type liveFile struct {
	droppedFile
	rest *io.PipeReader
}

func (f liveFile) Open() (io.ReadCloser, error) {
	return io.NopCloser(io.MultiReader(bytes.NewReader(f.droppedFile), f.rest)), nil
}

func TestAWhatIfOnALiveRecordingSaysThatMoreIsToCome(t *testing.T) {
	p, file := &workerPage{t: t}, chatRun{}.file(t)
	rest, engine := io.Pipe()
	defer engine.Close()
	indexed := make(chan bool, 1)
	call := Call{Method: Open.Name, Recordings: []int{1}, Args: []byte(`{"Name":"live","Copy":true}`), File: liveFile{file[:len(file)/2], rest}}
	go p.Handle(call, func(r Reply) {
		if r.Body != nil && !bytes.Contains(r.Body, []byte(`"Events":0`)) && len(indexed) == 0 {
			indexed <- true
		}
	})
	<-indexed
	if warnings := strings.Join(p.prepare(1).Warnings, " "); !strings.Contains(warnings, "still arriving") || strings.Contains(warnings, "cut short") {
		t.Errorf("the warnings are %q", warnings)
	}
}

const untimedTrace = "input_length,output_length\n374,44\n396,109\n"

func knobOf(setup Setup, setting string) experiment.Knob {
	if i := slices.IndexFunc(setup.Knobs, func(k experiment.Knob) bool { return k.Setting == setting }); i >= 0 {
		return setup.Knobs[i]
	}
	return experiment.Knob{}
}

func TestAWhatIfOnATraceNamesAndOffersItsHardware(t *testing.T) {
	p := &workerPage{t: t}
	trace := p.open(droppedFile(untimedTrace))
	setup := p.prepare(trace)
	if !strings.Contains(setup.Assumed, "llama-3.1-8b on h100") ||
		!slices.Equal(knobOf(setup, "gpu").Choices, timing.GPUNames()) || !slices.Equal(knobOf(setup, "model").Choices, timing.ModelNames()) {
		t.Fatalf("the setup is %+v", setup)
	}
	small := map[string]string{"gpu": "l4"}
	onSmall, err := lastReply(p, Reconfigure, small, nil, trace)
	succeed(t, err)
	if !strings.Contains(onSmall.Assumed, "on l4") || knobOf(onSmall, "num_blocks").Value == knobOf(setup, "num_blocks").Value {
		t.Errorf("on a smaller GPU, the setup is %+v", onSmall)
	}
	c := p.compare(analysis.Range{}, p.simulate(trace, nil), p.simulate(trace, small))
	if tpot := shiftByKey(t, c.Comparison.Figures, "tpot_mean_s"); tpot.Verdict != "worse" {
		t.Errorf("on a smaller GPU, the mean TPOT is %+v", tpot)
	}

	fitted := p.prepare(p.open(chatRun{source: "recorded"}.file(t)))
	if fitted.Assumed != "" || knobOf(fitted, "gpu").Setting != "" {
		t.Errorf("step times that are fitted to a recording cannot follow a GPU: %+v", fitted)
	}
}

func TestTheWhatIfDialogAdvisesItsOwnFields(t *testing.T) {
	p := &workerPage{t: t}
	trace := p.open(droppedFile(untimedTrace))
	warnings := strings.Join(p.prepare(trace).Warnings, " ")
	if !strings.Contains(warnings, "arrive at once. On the command line, `kvreel simulate`") || strings.Contains(warnings, " --") {
		t.Errorf("the warnings are %q", warnings)
	}
	tooLarge := map[string]string{"model": "llama-3.1-405b"}
	_, early := lastReply(p, Reconfigure, tooLarge, nil, trace)
	_, late := lastReply(p, Simulate, SimulateArgs{Changes: tooLarge}, nil, 9, trace)
	for _, err := range []error{early, late} {
		if err == nil || !regexp.MustCompile(`raise tensor_parallel_size, choose a larger gpu, or give num_blocks\.$`).MatchString(err.Error()) {
			t.Errorf("the error is %v", err)
		}
	}
}
