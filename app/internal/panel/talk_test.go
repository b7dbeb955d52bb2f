package panel_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/viewertest"
)

// crowded lasts a few seconds, and has one finding, which a larger max_num_seqs mends.
var crowded = viewertest.Run{Workload: "gen:chat,sessions=12,turns=1,rate=20,output=40", Settings: "num_blocks=2000 max_num_seqs=2 max_model_len=4000"}

// withCues returns the recording of crowded, with cues given as a time and the inside of a payload.
func withCues(t *testing.T, cues ...string) viewertest.File {
	header, rest, _ := bytes.Cut(crowded.File(t).Contents, []byte("\n"))
	text := string(header) + "\n"
	for _, cue := range cues {
		at, payload, _ := strings.Cut(cue, " ")
		text += fmt.Sprintf(`{"type":"cue","step":0,"timestamp":%s,"payload":{%s}}`+"\n", at, payload)
	}
	return viewertest.File{Contents: append([]byte(text), rest...)}
}

var threeCues = []string{`0.3 "title":"one","notes":"Say hello"`, `0.6 "title":"two","caption":"The second"`, `0.9 "title":"three"`}

// inTalk runs a test on a recording with cues.
func inTalk(t *testing.T, fragment string, cues []string, test func(t *testing.T, p *viewertest.Page)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(t, viewertest.Open(t, viewertest.SiteOf("talk.jsonl", withCues(t, cues...)), fragment))
	})
}

func wantTitles(t *testing.T, p *viewertest.Page, want string) {
	t.Helper()
	var titles []string
	for _, cue := range p.Current().Cues {
		titles = append(titles, cue.Title)
	}
	if got := strings.Join(titles, " "); got != want {
		t.Fatalf("the cues are %q, not %q", got, want)
	}
}

func wantOn(t *testing.T, p *viewertest.Page, title string, at float64) {
	t.Helper()
	if i := p.CueIndex(); i < 0 || p.Current().Cues[i].Title != title || p.View.Time != at || p.View.Playing {
		t.Fatalf("it is on cue %d at %v, playing: %v; not paused on %q at %v", i, p.View.Time, p.View.Playing, title, at)
	}
}

func TestCuesAreEditedOnTheStageAndEveryEditIsUndone(t *testing.T) {
	inTalk(t, "mode=stage&t=0.3", threeCues, func(t *testing.T, p *viewertest.Page) {
		state := func() string { return fmt.Sprint(p.Current().Cues, p.Title, p.Current().HasUnsavedCues()) }
		p.Click(".theatre button", "^Edit$")
		p.Click(".cue", "two")
		var states []string
		for _, edit := range []func(){
			func() { p.Fill("cue-title", "2"); p.Fill("cue-title", "2nd") },
			func() { p.Fill("cue-caption", "<b>Two</b>\nlines") },
			func() { p.Fill("cue-notes", "First\nSecond") },
			func() { p.Fill("cue-time", "0:01") },
			func() { p.Click("option", "^A chart$") },
			func() { p.Click(".side-editor option", "^Throughput$") },
			func() { p.Click("option", "^The whole pool") },
			func() { p.Click(".cue-chips button", "^queue$") },
			func() {
				p.Do(action.Seek{Time: 0.5})
				p.Do(action.SelectRequest(2))
				p.Click("button", "^Use this view$")
			},
			func() { p.Key("Shift+ArrowUp") },
			func() { p.Fill("talk-title", "Why it fell over") },
			func() { p.Click("button", "^Add a cue here$") },
			func() { p.Key("ArrowDown", "Delete") },
		} {
			states = append(states, state())
			edit()
			if state() == states[len(states)-1] {
				t.Fatalf("edit %d changed nothing", len(states))
			}
		}
		wantTitles(t, p, "2nd At 00:00.5 three")
		if got, want := fmt.Sprint(p.Current().Cues[0].Cue), "{2nd <b>Two</b> lines 2 picture=pool&spot=queue&chart=throughput First\nSecond 0}"; got != want {
			t.Errorf("the cue is %q, not %q", got, want)
		}
		p.Shows(".theatre h1", "^Why it fell over$")
		p.Shows("#saved", "^Not saved$")

		last := state()
		for i, want := range slices.Backward(states) {
			p.Key("Ctrl+z")
			if got := state(); got != want {
				t.Fatalf("undoing edit %d gives\n%s, not\n%s", i+1, got, want)
			}
		}
		p.Key("Ctrl+z")
		for range states {
			p.Click("button", "^Redo ")
		}
		if state() != last {
			t.Errorf("redoing all gives\n%s, not\n%s", state(), last)
		}
	})
}

func TestCuesNeitherKeepNorLeaveTheEditorsTab(t *testing.T) {
	inTalk(t, "t=0.1&tab=charts", []string{`0.6 "title":"pool only","view":"panels=pool"`}, func(t *testing.T, p *viewertest.Page) {
		p.Key("c")
		p.Do(action.Seek{Time: 0.2})
		p.Click("button", "^Use this view$")
		p.Click("button", "^Add a cue here$")
		if cues := p.Current().Cues; cues[0].View != "tab=charts" || cues[0].Time != 0.2 || cues[1].View != "" {
			t.Errorf("the cues are %v", cues)
		}
		for _, cue := range p.All(".cue") {
			p.Do(p.ActionOf(cue))
			p.Shows("#cues .editor-cue", "^Cue . of 3")
		}
	})
}

func TestADoubleClickRemovesOneCue(t *testing.T) {
	inTalk(t, "t=0&tab=cues", threeCues, func(t *testing.T, p *viewertest.Page) {
		p.Click(".cue", "one")
		remove := p.ActionOf(p.Find("button", "^Remove$"))
		p.Do(remove)
		p.Do(remove)
		p.Key("Delete")
		wantTitles(t, p, "two three")
		p.Click("button", "^Undo removing a cue$")
		wantTitles(t, p, "one two three")
		wantOn(t, p, "one", 0.3)
	})
}

func TestACuesTimeIsReadAsAClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late := viewertest.Brief
		late.Delay = 89.5
		p := viewertest.Open(t, viewertest.SiteOf("late.jsonl", late.File(t)), "t=89.75")
		p.Key("c")
		for text, want := range map[string]float64{"1:30": 90, "01:30.25": 90.25, "0:01:30": 90, "90.5": 90.5, "90 s": 90} {
			p.Fill("cue-time", text)
			wantOn(t, p, "At 01:29.8", want)
		}
		for text, problem := range map[string]string{"130": "runs from", "-1:30": "runs from", "0:90": "such as", "": "such as", "9e1": "such as", "NaN": "such as", "1.5:00": "such as", "0:0:1:30": "such as"} {
			p.Fill("cue-time", text)
			p.Shows(".cue-view", problem+`.* stays at 01:29\.750`)
			wantOn(t, p, "At 01:29.8", 89.75)
		}
	})
}

func TestNoCueIsEmpty(t *testing.T) {
	inTalk(t, "t=0&tab=cues", threeCues, func(t *testing.T, p *viewertest.Page) {
		p.Click(".cue", "one")
		for _, text := range []string{"on", "o", " "} {
			p.Fill("cue-title", text)
		}
		p.Shows(".cue-words", "needs a title or a caption")
		wantTitles(t, p, "one two three")
		p.Click(".cue", "two")
		p.Fill("cue-title", "") // it has a caption
		p.Fill("cue-caption", "")
		if cue := p.Current().Cues[1]; cue.Title != "" || cue.Caption != "The second" {
			t.Errorf("the cue is %v", cue)
		}
	})
}

func TestTypedTextIsNeverLostUnasked(t *testing.T) {
	inTalk(t, "mode=stage&t=0.3", threeCues, func(t *testing.T, p *viewertest.Page) {
		other := model.DiskFile{Name: "other.jsonl", File: viewertest.Brief.File(t)}
		p.Drop(false, model.DiskFile{Name: "mine.jsonl", File: withCues(t, threeCues...)})
		p.Key("s", "e", "ArrowDown")
		p.Fill("cue-title", "half typ")
		p.Key("Escape", "e")
		p.Find(".theatre button", "^Edit: not saved$")
		p.Key("s")
		p.Find("header button", "^Cues not saved$")
		p.Refuse = true
		for i, leave := range []func(){
			func() { p.Drop(false, other) }, func() { p.Do(action.CloseFile{Ref: p.Current().Ref}) }, func() { p.Type("open=page:0") }, func() { p.Travel(-p.At) },
		} {
			leave()
			wantTitles(t, p, "half typ two three")
			if len(p.Asked) != i+1 {
				t.Fatalf("way %d of leaving did not ask", i+1)
			}
		}
	})
}

func TestAnEditDuringASaveStaysUnsaved(t *testing.T) {
	inTalk(t, "mode=stage&t=0.3", threeCues, func(_ *testing.T, p *viewertest.Page) {
		p.Key("e")
		p.Fill("talk-title", "Dra")
		copied := p.Current().Talk
		p.Fill("talk-title", "Draft")
		p.Current().MarkSaved(copied)
		p.Wait()
		p.Shows("#saved", "^Not saved$")
		p.Current().MarkSaved(p.Current().Talk)
		p.Wait()
		p.Shows("#saved", "^Saved$")
		p.Key("Ctrl+z", "Ctrl+Shift+z")
		p.Shows("#saved", "^Saved$")
	})
}

func TestEditsOutliveTheReadingOfAFile(t *testing.T) {
	inTalk(t, "t=0.3", nil, func(t *testing.T, p *viewertest.Page) {
		whole := viewertest.Brief.File(t).Contents
		end := bytes.LastIndex(whole, []byte(`{"type":"end"`))
		late := `{"type":"cue","step":0,"timestamp":1,"payload":{"title":"late"}}` + "\n"
		slow := model.DiskFile{Name: "slow.jsonl", File: viewertest.File{Contents: slices.Concat(whole[:end], []byte(late), whole[end:]), Delay: time.Second, Piece: len(whole) / 8}}
		p.Hurried = true
		p.Drop(false, slow)
		for p.Current().Name != slow.Name {
			p.PlayFor(0.1)
		}
		p.Do(action.TypeTalk{Field: model.TalkTitle, Text: "Mine"})
		p.Refuse = true
		p.Do(action.CancelReading{})
		p.Wait()
		if len(p.Asked) != 1 || p.Current().Title() != "Mine" {
			t.Fatalf("cancelling asked %q, and left %q", p.Asked, p.Current().Title())
		}
		wantTitles(t, p, "late")
		p.Do(action.Undo{})
		wantTitles(t, p, "late")
	})
}
