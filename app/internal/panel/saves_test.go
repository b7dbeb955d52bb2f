package panel_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/event"
)

// The request that a test's save is about, and the replica that it went to in a fleet.
const savedRequest, savedRank = 2, 1

const savedSummary = "It waited <b>for a seat</b>."

var savedEpoch = time.Date(2027, 1, 1, 3, 9, 26, 0, time.UTC)

// savedFiles returns a few requests as a trigger saves them, and the time of their cue. With req 0 it is about none.
func savedFiles(t *testing.T, replicas, req int) (files []viewertest.File, cued float64) {
	run := viewertest.Run{Workload: "gen:chat,sessions=6,turns=1,rate=20,output=4", Settings: fmt.Sprint("num_blocks=120 max_model_len=1800 routing=round_robin replicas=", replicas)}
	run.Edit = func(h *event.Header) {
		h.Epoch, h.Saved = savedEpoch, &event.Saved{Trigger: "ttft", Limit: "ttft=2s", Time: 0.125, Summary: savedSummary}
	}
	run.Cue = func(h *event.Header, e *event.Event) *event.Cue {
		if r, arrives := e.Payload.(*event.Request); !arrives || r.Req != savedRequest || h.Rank != min(savedRank, replicas-1) {
			return nil
		}
		cued = e.Time
		return &event.Cue{Title: "ttft=2s", Caption: savedSummary, Req: req}
	}
	return run.Files(t), cued
}

func expectCue(t *testing.T, p *viewertest.Page, how string, at float64, req int) {
	t.Helper()
	if v := p.View; v.Playing || v.Time != at || v.Req != req || p.Problem != "" {
		t.Errorf("%s, it opens at #%s (playing: %v, problem: %q), not paused at %v with request %d", how, p.Address(), v.Playing, p.Problem, at, req)
	}
}

func TestASaveOpensAtItsCue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, cued := savedFiles(t, 1, savedRequest)
		file := files[0]
		file.Piece, file.Delay = 2000, time.Second // so that there is a picture long before the cue
		p := viewertest.Open(t, viewertest.SiteOf("save.jsonl", file), "tab=table")
		expectCue(t, p, "from a site", cued, savedRequest)
		p.Shows("#why-saved", `^Saved at 2027-01-01 03:09:26 UTC\. It waited <b>for a seat</b>\.$`)
		p.Shows("#answer", ".")
		p.Shows("#table-count", "of 6")
		p.Shows("#caption", `^\(absent\)$`)
		expectCue(t, p.Reload(), "after a reload", cued, savedRequest)

		p.Key("Escape", "Home")
		p.Click(".why-saved button", "that moment")
		expectCue(t, p, "by the link", cued, savedRequest)
		p.Key("Escape", "Home")
		p.Do(action.EditCue{Index: -1})
		p.Click(".why-saved button", "that moment")
		if expectCue(t, p, "by the link, past an earlier cue", cued, savedRequest); len(p.Current().Cues) != 2 {
			t.Errorf("the cues are %+v", p.Current().Cues)
		}
		p.Do(action.Undo{})
		p.Type("t=0.01")
		expectCue(t, p, "with a time", 0.01, 0)
		if p.Type("req=1"); p.View.Req != 1 || p.View.Time >= cued {
			t.Errorf("with a selection, it opens at #%s", p.Address())
		}
		if p.Type("autoplay=1"); p.View.Req != 0 || !p.View.Playing {
			t.Errorf("asked to play, it opens at #%s", p.Address())
		}

		p.Layout.SetCollapsed(model.Inspector, true)
		p.Drop(false, model.DiskFile{Name: "dropped.jsonl", File: files[0]})
		expectCue(t, p, "dropped", cued, savedRequest)
		p.Shows("#answer", ".")
	})
}

func TestASaveOfAFleetOpensOnTheReplicaConcerned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, req := range []int{savedRequest, 0} {
			files, cued := savedFiles(t, 3, req)
			p := viewertest.Open(t, viewertest.SiteOfRun(files...), "")
			expectCue(t, p, "as a fleet", cued, req)
			if p.Shows("#why-saved", "^Saved at"); p.View.Mode != view.Fleet || p.Current().Header().Rank != savedRank {
				t.Errorf("it opens at #%s", p.Address())
			}
			p.Drop(false, model.DiskFile{Name: "rank0.jsonl", File: files[0]})
			expectCue(t, p, "as one file that has no cue", 0.125, 0)
		}
	})
}

func TestAFolderOfSavesIsListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		alone, cued := savedFiles(t, 1, savedRequest)
		fleet, _ := savedFiles(t, 2, savedRequest)
		folder := &shell.Saves{Folder: "saved", Others: []string{"window.jsonl.zst"}, List: []shell.Save{
			{Name: "one.jsonl", Files: []string{"one.jsonl"}, Time: savedEpoch.In(time.FixedZone("", 3600)), Trigger: "ttft=2s", Summary: "Alone."},
			{Name: "two", Files: []string{"a.jsonl", "b.jsonl"}, Trigger: "death", Engine: "pod-b", Summary: "A fleet."},
		}, Damaged: []shell.Save{{Name: "bad.jsonl", Damage: "bad.jsonl: it is empty"}}}
		for len(folder.List) <= model.SavesOnAPage {
			folder.List = append(folder.List, shell.Save{Name: fmt.Sprint("old", len(folder.List)), Summary: fmt.Sprint("Old ", len(folder.List))})
		}
		files := map[string]work.File{"saves/one.jsonl/one.jsonl": alone[0], "saves/two/a.jsonl": fleet[0], "saves/two/b.jsonl": fleet[1]}
		p := viewertest.Open(t, viewertest.Site{Config: shell.Config{Saves: folder}, Files: files}, "")
		p.Shows("#saves-count", "^101 saves in saved, newest first")
		p.Shows("#saves", `^2027-01-01 03:09:26 UTC ttft=2s Alone\..* death pod-b A fleet\..*Old 99$`)
		p.Shows("#saves-damaged", "^1 damaged save cannot be opened bad.jsonl: it is empty$")
		p.Shows("#saves-others", "window.jsonl.zst")

		p.Click("#saves button", "Alone")
		expectCue(t, p, "from the list", cued, savedRequest)
		if expectCue(t, p.Reload(), "from the list, after a reload", cued, savedRequest); !strings.HasPrefix(p.Address(), "save=one.jsonl&") {
			t.Errorf("the address is #%s", p.Address())
		}
		p.Travel(-1)
		p.Click("#saves button", "A fleet")
		p.Shows("#sent-to", "replica 1")
		p.Reload().Shows("#sent-to", "replica 1")
		if stem := p.SavedStem(); stem != "two" {
			t.Errorf("a copy of the fleet's save would be named %q", stem)
		}
		p.Type("save=one.jsonl")
		expectCue(t, p, "by its name", cued, savedRequest)
		if p.Click("#to-saves", ""); p.Address() != "" || p.Title != "Saves · kvreel" {
			t.Errorf("the list is at #%s, %q", p.Address(), p.Title)
		}
		p.Shows("#saves .current", "Alone.$")
		p.Click("button", "^Older saves$")
		p.Shows("#saves", "^[^O]*Old 100$")

		p.Type("save=bad.jsonl")
		p.Shows("#problem", "is damaged: bad.jsonl: it is empty")
		p.Type("save=one.jsonl")
		folder.List = nil
		p = p.Reload()
		p.Shows("#problem", "^one.jsonl: it is no longer in the folder.*--save-budget")
		p.Shows("#saves-count", "^saved holds no save")
	})
}

// A real summary has the request's id, its trace id and the engine's name.
func TestAStrippedSaveLosesItsSummaryAndKeepsItsCue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, cued := savedFiles(t, 2, savedRequest)
		p := viewertest.Open(t, viewertest.SiteOfRun(files...), "")
		site := saveCopy(t, p, "Strip text and ids")
		openShare(p)
		p.Shows("#copy-contents", "why it was saved is left out")
		for name, file := range site.Files {
			path := filepath.Join(t.TempDir(), "copy.jsonl.zst")
			if err := os.WriteFile(path, file.(viewertest.File).Contents, 0o666); err != nil {
				t.Fatal(err)
			}
			if strings.Contains(strings.Join(readBack(t, path), ""), "for a seat") {
				t.Errorf("%s has the summary", name)
			}
		}
		p = viewertest.Open(t, site, "")
		expectCue(t, p, "stripped", cued, savedRequest)
		p.Shows("#why-saved", `The trigger was ttft\.$`)
		p.Key("Escape", "Home")
		p.Click(".why-saved button", "that moment")
		expectCue(t, p, "stripped, by the link", cued, savedRequest)
	})
}

// recordedPair is a save of two recorded engines, of which the second is changed.
func recordedPair(t *testing.T, change func(*viewertest.Run)) (files []viewertest.File) {
	for rank := range 2 {
		run := viewertest.Brief
		run.Edit = func(h *event.Header) {
			h.RunID, h.Rank, h.Ranks, h.Source, h.Replica = "pair", rank, 2, event.Recorded, new(event.Replica)
			h.Saved = &event.Saved{Trigger: "death", Time: 0.5}
		}
		if rank == 1 {
			change(&run)
		}
		files = append(files, run.File(t))
	}
	return files
}

func TestTheSaveOfADeathOpensOnTheEnginesLastState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, viewertest.SiteOfRun(recordedPair(t, func(run *viewertest.Run) { run.Dies = 0.5 })...), "")
		expectCue(t, p, "at a death", 0.5, 0)
		draws(t, cardTexts(p), `replica 1\|TTFT[^|]*\|[1-9]\d* running`)
		p.Key("ArrowRight")
		draws(t, cardTexts(p), `replica 1\|TTFT[^|]*\|unseen since`)
	})
}

// The files of a rolling window begin at different times. An engine that is left out must not pass for an empty pool.
func TestTheTimelineMarksWhereAnEngineHasNoFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay = 0.5
		p := viewertest.Open(t, viewertest.SiteOfRun(recordedPair(t, func(run *viewertest.Run) { run.Delay, run.Options.Start = delay, delay })...), "t=0")
		p.Find(".legend", "some unseen")
		end := p.Recordings[0].Index().End
		for moment, unseen := range map[float64]bool{delay / 2: true, (delay + end) / 2: false, end + delay/2: true} {
			p.Do(action.Seek{Time: moment})
			timeline := p.Canvas("overview")
			playhead, _ := timeline.Lines()
			if tip := timeline.Hover(paint.Point{X: playhead, Y: 20}).Text; strings.Contains(tip, "A replica is unseen") != unseen {
				t.Errorf("at %v s the timeline says %q", moment, tip)
			}
		}
		p = viewertest.Open(t, viewertest.SiteOfRun(recordedPair(t, func(*viewertest.Run) {})...), "t=0")
		if strings.Contains(p.Text("main"), "some unseen") {
			t.Error("with files of the same span, the legend has a key for unseen engines")
		}
	})
}

func TestALargeSaveShowsItsMomentBeforeItsCueIsRead(t *testing.T) {
	for _, replicas := range []int{1, 2} {
		for _, movesOn := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				files, cued := savedFiles(t, replicas, savedRequest)
				p := viewertest.Open(t, viewertest.SiteOfRun(files...), "")
				indexed := saveCopy(t, p)
				indexed.Config.Cues, indexed.Config.View = 0, "" // as `kvreel view` has it
				p = viewertest.Start(t, &viewertest.Window{Site: indexed, Entries: []viewertest.Entry{{Fragment: "tab=table"}}})
				p.Hurried = true
				for waiting := true; waiting; {
					waiting = p.Deliver(1) > 0 && len(p.Recordings) == 0
				}
				if expectCue(t, p, "at first", 0.125, 0); !p.Opening() || p.Reading() == nil {
					t.Fatal("there is no picture, or no progress, while it is being read")
				}
				if movesOn {
					p.Do(action.Seek{Time: 0.01})
				}
				if p.Wait(); movesOn {
					expectCue(t, p, "after a seek meanwhile", 0.01, 0)
				} else {
					expectCue(t, p, "once it is read", cued, savedRequest)
					p.Shows("#answer", "first token")
				}
				if p.View.Tab != "table" || p.Opening() {
					t.Errorf("it ends at #%s", p.Address())
				}
			})
		}
	}
}
