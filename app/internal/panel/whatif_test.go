package panel_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

func openBriefAs(t *testing.T, options store.Options) (*viewertest.Page, viewertest.File) {
	run := viewertest.Brief
	run.Options = options
	file := run.File(t)
	return viewertest.Open(t, viewertest.SiteOf("run.jsonl", file), "t=0"), file
}

var untimedTrace = named("trace.csv", viewertest.File{Contents: []byte("input_length,output_length\n374,44\n396,109\n")})

func dropTrace(t *testing.T) *viewertest.Page {
	p := viewertest.Open(t, viewertest.Site{}, "")
	p.Drop(false, untimedTrace)
	return p
}

func simulateDialog(p *viewertest.Page) { p.Click("dialog form", "") }

func TestTheWhatIfDialogCallsOnlyACutFileCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, options := range map[string]store.Options{"plain": {}, "gzip": {Compression: store.Gzip}, "snapshots": {Snapshots: true}} {
			p, file := openBriefAs(t, options)
			p.Click("button", "^What if")
			p.Shows("dialog", "24 requests of run.jsonl")
			if text := p.Text("dialog"); strings.Contains(text, "cut short") {
				t.Errorf("an intact %s file: %s", name, text)
			}
			p.Drop(false, named("cut.jsonl", viewertest.File{Contents: file.Contents[:len(file.Contents)*3/4]}))
			p.Click("button", "^What if")
			p.Shows("#workload-warnings", "cut short")
			if text := p.Text("dialog"); strings.Count(text, "cut short") != 1 {
				t.Errorf("a cut %s file: %s", name, text)
			}
		}
	})
}

func TestAnUnchangedWhatIfOnSnapshotsChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := viewertest.Brief
		run.Settings, run.Options.Snapshots = run.Settings+" gpu=l4", true // far from the step times that a what-if assumes
		p := viewertest.Open(t, viewertest.SiteOf("run.jsonl", run.File(t)), "t=0")
		var own analysis.Summary
		library.Call(p.Library, work.Summary, analysis.Range{}, p.Shown(), func(reply library.Reply[work.Digest]) { own = reply.Result.Summary })
		p.Click("button", "^What if")
		simulateDialog(p)
		p.Shows("#conclusion", "^B is within 2% of A")
		p.Shows("#scope", "set B against a simulation of A's unchanged settings.* not fitted")
		p.Shows(".shifts", "^Figure A, as is A, simulated B ")
		for figure, cells := range figureRows(p) {
			if cells[1] != cells[2] || cells[3] != "same" || cells[4] != "" {
				t.Errorf("%s is %q", figure, cells)
			}
		}
		ttft := figureRows(p)["TTFT, mean"]
		if want := own.TTFT.Mean.Format(analysis.UnitSeconds); ttft[0] != want || ttft[1] == want {
			t.Errorf("the mean TTFT is %q, and the file's own %s", ttft, want)
		}

		p.Click("button", "^Swap")
		p.Shows("#scope", "set A against a simulation of B's unchanged settings")
		p.Shows(".shifts", "^Figure A B, as is B, simulated ")
		if got := figureRows(p)["TTFT, mean"]; got[1] != ttft[0] || got[2] != ttft[1] {
			t.Errorf("the mean TTFT is %q, and was %q before the swap", got, ttft)
		}
	})
}

func TestAWhatIfKeepsItsBaselineAndTheOtherFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, siteOfFiles(named("a.jsonl", briefWith(t, "120", 0)), named("b.jsonl", briefWith(t, "200", 0))), "t=0")
		for _, blocks := range []string{"300", "400"} {
			p.Click("button", "^What if")
			p.Fill("num_blocks", blocks)
			simulateDialog(p)
			p.Shows("#differences", "num_blocks 120 "+blocks)
		}
		var names []string
		for _, e := range p.All("header .show") {
			names = append(names, e.Attrs["aria-label"])
		}
		if !slices.Equal(names, []string{"a.jsonl", "b.jsonl", "what if num_blocks=300", "what if num_blocks=400"}) {
			t.Errorf("the open files are %q", names)
		}

		p = dropTrace(t)
		simulateDialog(p)
		p.Click("button", "^What if")
		p.Fill("max_num_seqs", "1")
		simulateDialog(p)
		compares(t, p, "trace.csv, simulated, unchanged", "trace.csv, what if max_num_seqs=1")
		p.Shows("#conclusion", "worse")
	})
}

func TestADroppedTraceSaysThatItWillReplaceWhatIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := openBriefAs(t, store.Options{})
		p.Drop(false, untimedTrace)
		p.Shows("dialog", "takes the place of what is open")
		simulateDialog(p)
		p.Shows("#name", "^trace.csv")
		p.Click("button", "^What if")
		p.Shows("dialog", `labelled simulated\.`)
	})
}

func TestAdviceIsTriedOnTheWhatIfThatItIsAbout(t *testing.T) {
	advice := map[string]string{"max_num_seqs": "8"}
	for name, try := range map[string]func(*viewertest.Page){
		"at once":       func(p *viewertest.Page) { p.Do(action.RunWhatIf{Settings: advice}) },
		"in the dialog": func(p *viewertest.Page) { p.Do(action.OpenWhatIf{Settings: advice}); simulateDialog(p) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, _ := openBriefAs(t, store.Options{})
				p.Do(action.RunWhatIf{Settings: map[string]string{"num_blocks": "500"}})
				p.Click("header button", "^what if")
				try(p)
				compares(t, p, "what if num_blocks=500", "what if max_num_seqs=8, num_blocks=500")
				p.Shows("#differences", "^What differs A B max_num_seqs 3 8$")
			})
		})
	}
}

func TestDismissedAdviceIsNotInTheNextWhatIf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := openBriefAs(t, store.Options{})
		p.Do(action.OpenWhatIf{Settings: map[string]string{"num_blocks": "900", "watermark": "0.1"}})
		if blocks, watermark := p.Value("num_blocks"), p.Value("watermark"); blocks != "900" || watermark != "0.1" {
			t.Errorf("the advice is filled in as %s and %s", blocks, watermark)
		}
		p.Click("dialog button", "^Close$")
		p.Click("button", "^What if")
		simulateDialog(p)
		compares(t, p, "run.jsonl", "simulated, unchanged")
		p.Shows("#differences", "^Nothing differs")
	})
}

func TestTheWhatIfDialogNamesAndOffersATracesHardware(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := dropTrace(t)
		p.Shows("#assumed", "llama-3.1-8b on h100")
		p.Shows("#workload-warnings", "all requests arrive at once")
		if text := p.Text("dialog"); strings.Contains(text, " --") {
			t.Errorf("the dialog advises a flag: %s", text)
		}
		onH100 := p.Value("num_blocks")
		p.Click("dialog option", "^l4$")
		p.Shows("#assumed", "llama-3.1-8b on l4")
		onL4 := p.Value("num_blocks")
		if onL4 == onH100 || onL4 == "" {
			t.Errorf("the pool has %s blocks on an H100, and %q on an L4", onH100, onL4)
		}
		simulateDialog(p)
		if h := p.Current().Header(); !strings.Contains(h.Timing, "on l4") || strconv.Itoa(h.Settings.NumBlocks) != onL4 {
			t.Errorf("the simulation has %d blocks, and the step times of %s", h.Settings.NumBlocks, h.Timing)
		}

		p.Click("button", "^What if")
		p.Shows("#assumed", "on l4")
		p.Fill("num_blocks", onH100) // a change on this GPU, though not on the assumed one
		simulateDialog(p)
		if got := strconv.Itoa(p.Shown()[1].Header().Settings.NumBlocks); got != onH100 {
			t.Errorf("%s blocks were typed, and %s simulated", onH100, got)
		}
	})
}

func TestAModelThatDoesNotFitIsRefusedUntilAFieldMendsThat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := dropTrace(t)
		p.Click("dialog option", "^llama-3.1-405b$")
		p.Shows("dialog [role=alert]", "or give num_blocks")
		if blocks, assumed := p.Value("num_blocks"), p.Text("#assumed"); blocks != "" || assumed != "" {
			t.Errorf("what is left of the other model: %q blocks, %q", blocks, assumed)
		}
		p.Fill("num_blocks", "900")
		p.Shows("dialog [role=alert]", "^$")
		p.Shows("#assumed", "llama-3.1-405b on h100")
		simulateDialog(p)
		p.Shows("header", "900 blocks")
	})
}

func TestAFailedPreparationCanBeTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := openBriefAs(t, store.Options{})
		p.Fail = func(call work.Call) string {
			if call.Method == work.Prepare.Name {
				return "the file could not be read"
			}
			return ""
		}
		p.Do(action.OpenWhatIf{Settings: map[string]string{"num_blocks": "900"}})
		p.Shows("dialog [role=alert]", "could not be prepared: the file could not be read")
		p.Fail = nil
		p.Click("dialog button", "^Try again$")
		p.StopWorker()
		p.Click("dialog button", "^Try again$")
		simulateDialog(p)
		p.Shows("#differences", "num_blocks 120 900")

		p = dropTrace(t)
		p.Click("dialog option", "^l4$")
		p.StopWorker()
		p.Click("dialog button", "^Try again$")
		p.Shows("#assumed", "on l4")
		simulateDialog(p)
		p.Shows("#name", "^trace.csv, what if gpu=l4$")
	})
}

func TestTheWhatIfDialogHasTheCPUCacheDraftsAndRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := openBriefAs(t, store.Options{})
		p.Click("button", "^What if")
		if text := p.Text("dialog"); strings.Contains(text, "Retention") {
			t.Errorf("a model with full attention alone has no retention interval: %s", text)
		}
		p.Click("dialog option", "^gpt-oss-20b$")
		p.Shows("dialog", "Retention interval")
		for setting, value := range map[string]string{
			"kv_offloading_size": "200", "num_speculative_tokens": "2", "draft_acceptance_rate": "0.4", "prefix_cache_retention_interval": "None",
		} {
			p.Fill(setting, value)
		}
		simulateDialog(p)
		for _, page := range []*viewertest.Page{p, p.Reload()} {
			set := page.Shown()[1].Header().Settings
			if set.NumSpeculativeTokens != 2 || set.Other["kv_offloading_size"] != 200.0 || set.Other["draft_acceptance_rate"] != 0.4 ||
				set.Other["prefix_cache_retention_interval"] != "None" {
				t.Errorf("the simulation has %+v", set)
			}
		}
	})
}
