package panel_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/clip"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

func openShare(p *viewertest.Page) { p.Do(action.ShowDialog{Name: model.ShareDialog}) }

func savePNG(t *testing.T, p *viewertest.Page) *viewertest.Canvas {
	t.Helper()
	before := len(p.Pictures)
	openShare(p)
	p.Click("dialog button", "^Save as PNG$")
	if len(p.Pictures) != before+1 {
		t.Fatalf("%d pictures were saved; problem: %q", len(p.Pictures)-before, p.Problem)
	}
	return p.Pictures[before]
}

func cueAt(seconds float64, title, caption, view string) analysis.Cue {
	return analysis.Cue{Time: seconds, Cue: event.Cue{Title: title, Caption: caption, View: view}}
}

func TestAPictureHasTheChosenPanelsAndNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "t=0.3")
		// Each panel's title, and an entry that only its legend has.
		marks := map[string][]string{
			"timeline": {"Timeline", "preemption"}, "pool": {"Block pool", "just evicted"}, "scheduler": {"Scheduler", "Seats"},
			"detail": {"Slowest to their first token"}, "requests": {"Lanes", "preempted"}, "log": {"Events"},
		}
		for _, chosen := range []string{"pool", "timeline,requests", "scheduler,detail", "log", "timeline,pool,scheduler,detail,requests,log"} {
			p.Type("t=0.3&panels=" + chosen)
			texts := savePNG(t, p).Texts
			for name, own := range marks {
				for _, mark := range own {
					if slices.Contains(texts, mark) != strings.Contains(chosen, name) {
						t.Errorf("with the panels %s, whether the picture says %q is wrong: %q", chosen, mark, texts)
					}
				}
			}
			if preview := p.Canvas("preview").Texts; !slices.Equal(preview, texts) {
				t.Errorf("the preview says %q, and the picture %q", preview, texts)
			}
		}
		p.Type("t=0.3&tab=cues")
		p.Do(action.Collapse{Panel: "scheduler", Collapsed: true})
		openShare(p)
		p.Shows("#left-out", "^Left out of the picture: Scheduler, Cues.$")
	})
}

func TestAPictureHasTheScreensBlocksTimesAndWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "t=0.3&order=id&zoom=2.5&x=0.7&y=0.6&span=0.4&left=0.1&from=0.2&to=0.35&req=5")
		texts := savePNG(t, p).Texts
		all := strings.Join(texts, " ")
		if blocks := p.Canvas("pool").Texts; len(blocks) < 10 || !strings.Contains(all, "zoomed in") || !strings.Contains(all, strings.Join(blocks, " ")) {
			t.Errorf("the screen's pool has %q, and the picture %q", blocks, all)
		}
		wanted := []string{p.Text("#answer"), p.Text("#stop b"), words.Stretch(0.2, 0.35), p.Text("#prompt h3")}
		for _, row := range p.All("#running button") {
			wanted = append(wanted, row.Text())
		}
		for _, want := range wanted {
			if !strings.Contains(all, want) {
				t.Errorf("the picture lacks %q: %q", want, all)
			}
		}
		ticks := 0
		for _, text := range texts {
			if seconds, isTick := strings.CutPrefix(text, "00:"); isTick {
				if at, err := strconv.ParseFloat(seconds, 64); err != nil || at < 0.1 || at > 0.5 {
					t.Errorf("the picture has the time %s, which is out of sight", text)
				}
				ticks++
			}
		}
		if ticks < 4 {
			t.Errorf("the picture has %d times on its rulers", ticks)
		}
		for tab, row := range map[string]string{"table": "#table td", "prefixes": "#prefixes button", "events": ".events button"} {
			p.Type("t=0.3&tab=" + tab)
			if want, got := p.Text(row), strings.Join(savePNG(t, p).Texts, " "); !strings.Contains(got, want) {
				t.Errorf("the picture of the %s lacks %q: %q", tab, want, got)
			}
		}
		p.Type("t=0.3&block=7")
		if want, got := p.Text("#status"), strings.Join(savePNG(t, p).Texts, " "); !strings.Contains(got, want) {
			t.Errorf("the picture of a block lacks %q: %q", want, got)
		}
	})
}

func TestAPictureHasTheWholeCaption(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "t=0.3")
		var long []string
		for i := range 900 {
			long = append(long, fmt.Sprint("word", i))
		}
		for _, mode := range []string{"workbench", "stage"} {
			for caption, grows := range map[string]bool{"Short.": false, strings.Join(long, " "): true, strings.Repeat("缓存命中", 300): true} {
				title := strings.Repeat("A long title. ", 12)
				p.Current().SetCues([]analysis.Cue{cueAt(0.3, title, caption, "")})
				p.Type("t=0.3&mode=" + mode)
				picture := savePNG(t, p)
				squeeze := func(text string) string { return strings.ReplaceAll(text, " ", "") }
				if !strings.Contains(squeeze(strings.Join(picture.Texts, "")), squeeze(title+caption)) || (picture.Area.H > paint.PosterHeight) != grows {
					t.Errorf("in the %s, a picture %g high lacks some of %.30q", mode, picture.Area.H, caption)
				}
			}
		}
	})
}

func TestAPictureWaitsForItsData(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for view, want := range map[string]string{"req=5": "Its prompt: ", "mode=stage&picture=time&req=5": "Its prompt: ", "tab=table": "TPOT"} {
			p := openBrief(t, "t=0.3")
			p.Hurried = true
			p.Type("t=0.3&" + view)
			openShare(p)
			p.Do(action.SavePicture{})
			for range 3 {
				p.Frame(0)
			}
			if len(p.Pictures) > 0 {
				t.Fatalf("with %s, a picture was saved before any answer came: %q", view, p.Pictures[0].Texts)
			}
			p.Shows("dialog", "Waiting for the analysis")
			p.Wait()
			if len(p.Pictures) != 1 || !strings.Contains(strings.Join(p.Pictures[0].Texts, " "), want) {
				t.Errorf("with %s, %d pictures were saved, and not one with %q", view, len(p.Pictures), want)
			}
		}
	})
}

// sparse has two short bursts of work, with a long wait between them.
var sparse = viewertest.Run{Workload: "gen:chat,sessions=1,turns=2,rate=20,think=60,output=5", Settings: "num_blocks=120 max_model_len=1800"}

func film(p *viewertest.Page, frames int) {
	for tries := 0; p.Filming != nil && p.Filming.Made < frames && tries < 5000; tries++ {
		p.Frame(0.01)
		time.Sleep(time.Millisecond)
		p.Deliver(1 << 20)
	}
}

func TestAClipLastsAsLongAsStatedWhateverIsPressed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, sparse, "mode=stage&t=0.01&speed=2")
		start, end := p.Extent()
		p.Current().SetCues([]analysis.Cue{cueAt(start, "One", "First.", ""), cueAt(end, "Two", "Last.", "picture=chart")})
		before := p.View
		openShare(p)
		stated := p.Shows("#clip-length", `lasts 00:(\S+)\. It plays .*, stops for 3.\d+ s at cues, and skips \S+ s of idle time`)[1]
		p.Hurried = true
		p.Click("dialog button", "^Record a clip$")
		p.Frame(0)
		film(p, 40)
		p.Frame(0)
		p.Shows("#filming", "^Making the clip: 00:01 of 00:0")
		for _, shortcut := range action.Shortcuts {
			for key := range shortcut.Keys {
				p.Key(key)
			}
		}
		p.Do(action.Seek{Time: end})
		film(p, clip.Longest*clip.Rate)
		p.Wait()
		if len(p.Clips) != 1 || p.View != before || p.Dialog != "" {
			t.Fatalf("%d clips were saved, and the view is %+v, not %+v", len(p.Clips), p.View, before)
		}
		frames := p.Clips[0]
		if got := words.Clock(float64(len(frames))/clip.Rate, 1); got != "00:"+stated || len(frames) > 8*clip.Rate {
			t.Errorf("the clip lasts %s, and was said to last %s s", got, stated)
		}
		if !slices.Contains(frames[0], "First.") || !slices.Contains(frames[len(frames)-1], "Last.") {
			t.Errorf("it goes from %q to %q", frames[0], frames[len(frames)-1])
		}
		// A hold of over a second has one time, and then the clock only goes on.
		var clocks []string
		for _, texts := range frames {
			clocks = append(clocks, texts[0])
		}
		if !slices.IsSorted(clocks) || clocks[0] != clocks[clip.Rate] || !strings.HasSuffix(clocks[len(clocks)-1], words.Clock(end, 2)) {
			t.Errorf("its clock reads %q", slices.Compact(clocks))
		}
	})
}

func TestAClipCanBeStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "t=0.3")
		for label, saved := range map[string]int{"Cancel": 0, "Stop and save": 1} {
			p.Clips = nil
			openShare(p)
			p.Hurried = true
			p.Click("dialog button", "^Record a clip$")
			p.Frame(0)
			film(p, 5)
			p.Hurried = false
			p.Click("#filming button", label)
			if len(p.Clips) != saved || (saved > 0 && len(p.Clips[0]) != 5) || p.View.Time != 0.3 || p.View.Playing {
				t.Errorf("%s saves %d clips, and leaves the view at %+v", label, len(p.Clips), p.View)
			}
		}
	})
}

func TestAPictureOfABusyEngineKeepsTheTilesAndWhyAdmissionStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, viewertest.Run{Workload: "gen:system-prompt,requests=90,output=50,rate=10000", Settings: "num_blocks=420 max_model_len=2000 max_num_seqs=40"}, "step=12")
		p.SaveCue(-1, "The cause", "A caption takes some of the room.", p.View.Time)
		if want, got := p.Text("#stop b"), strings.Join(savePNG(t, p).Texts, " "); !strings.Contains(got, want) {
			t.Errorf("the picture lacks %q: %q", want, got)
		}
		p.Type("mode=stage&picture=pool&step=12")
		if want, got := strings.Join(p.Canvas("stage").Texts, " "), strings.Join(savePNG(t, p).Texts, " "); !strings.Contains(want, "req-") || !strings.Contains(got, want) {
			t.Errorf("the stage has %q, and the picture %q", want, got)
		}
	})
}
