package panel_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/internal/convert"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// openTalk gives a recording a title, and cues that go back in time and have views of their own.
func openTalk(t *testing.T, fragment string) *viewertest.Page {
	t.Helper()
	p := openBrief(t, fragment)
	cues := []analysis.Cue{
		cueAt(0.4, "Symptom", "It is slow.", "colour=age&panels=requests&picture=pool&spot=cached"),
		cueAt(0.2, "Cause", "It waits.", "order=id&zoom=3&tab=table&picture=chart"),
	}
	cues[0].Notes, cues[1].Req = "Mention the customer.", 4
	p.Current().SetCues(cues)
	p.Current().OwnTitle = "Why it was slow"
	return p
}

func saveCopy(t *testing.T, p *viewertest.Page, toggles ...string) viewertest.Site {
	t.Helper()
	p.Copies = nil
	openShare(p)
	for _, label := range append(toggles, "one HTML file") {
		p.Click("dialog button", label)
	}
	if len(p.Copies) != 1 {
		t.Fatalf("%d copies were saved", len(p.Copies))
	}
	return p.Copies[0]
}

func TestASavedTalkOpensPausedOnItsFirstCue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, mode := range []string{"stage", "workbench"} {
			p := openTalk(t, "t=0&theme=light&speed=2&mode="+mode)
			p.Do(action.GoToCue{Index: 1})
			p.Do(action.ZoomTime{Factor: 2})
			site := saveCopy(t, p)
			talk := viewertest.Open(t, site, "")
			talk.PlayFor(1)
			talk.Shows("#caption", "Symptom It is slow")
			v := talk.View
			if v.Playing || v.Time != 0.4 || v.Mode != mode || v.Theme != "light" || v.Speed != 2 || v.Span != p.View.Span ||
				v.Picture != "pool" || v.Spot != "cached" || v.Colour != "age" || v.Zoom != 1 || v.Req != 0 {
				t.Errorf("saved from the %s, it opens with %+v", mode, v)
			}
			if r := talk.Current(); r.Title() != "Why it was slow" || r.Cues[0].Notes != "Mention the customer." {
				t.Errorf("it is called %q, and has the cues %+v", r.Title(), r.Cues)
			}

			// These are what `site --view` gives.
			site.Config.View = "mode=" + mode + "&colour=reuse"
			if v := viewertest.Open(t, site, "").View; v.Playing || v.Time != 0.4 || v.Colour != "reuse" {
				t.Errorf("with %s it opens with %+v", site.Config.View, v)
			}
			site.Config.View = "mode=" + mode + "&t=0.1"
			if v := viewertest.Open(t, site, "").View; v.Playing || v.Time != 0.1 {
				t.Errorf("with %s it opens with %+v", site.Config.View, v)
			}
			site.Config.View = "mode=" + mode + "&autoplay=1"
			if !viewertest.Open(t, site, "").View.Playing {
				t.Errorf("with %s it does not play", site.Config.View)
			}
		}
	})
}

func TestASavedPageWithNoCuesOpensOnWhatWasOnScreen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "t=0.3&req=5&order=id&zoom=2&tab=table&q=req-1&from=0.1&to=0.4&panels=pool,requests")
		if got := viewertest.Open(t, saveCopy(t, p), "").View; got != p.View {
			t.Errorf("it opens with %+v, not %+v", got, p.View)
		}
		if view := saveCopy(t, p, "Strip text").Config.View; strings.Contains(view, "req-1") {
			t.Errorf("a redacted page has the search in its view: %s", view)
		}
	})
}

// readBack returns a file's header and events, as plain lines.
func readBack(t *testing.T, path string) (lines []string) {
	t.Helper()
	r, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var text bytes.Buffer
	w, err := store.NewWriter(&text, r.Header, store.Options{Start: r.Start})
	if err == nil {
		err = r.Each(w.Write)
	}
	if err != nil || w.Close() != nil {
		t.Fatal("the copy cannot be read: ", err)
	}
	return strings.Split(text.String(), "\n")
}

func TestTheBrowserAndConvertRedactAlike(t *testing.T) {
	copies := map[string][]byte{}
	synctest.Test(t, func(t *testing.T) {
		p := openTalk(t, "t=0")
		for _, step := range []struct{ name, press, says string }{
			{"whole", "", "The title, captions and speaker's notes stay as written"},
			{"kept", "Strip text and ids", "notes stay as written, and may quote any of those"},
			{"dropped", "Keep the cues", "The cues and the title are left out"},
		} {
			openShare(p)
			if step.press != "" {
				p.Click("dialog button", step.press)
			}
			p.Shows("#copy-contents", step.says)
			for _, file := range saveCopy(t, p).Files {
				copies[step.name] = file.(viewertest.File).Contents
			}
		}
	})
	path := func(name string) string { return filepath.Join(t.TempDir(), name+".jsonl.zst") }
	write := func(name string) string {
		to := path(name)
		if err := os.WriteFile(to, copies[name], 0o666); err != nil {
			t.Fatal(err)
		}
		return to
	}
	for name, keep := range map[string]bool{"kept": true, "dropped": false} {
		whole := write("whole")
		job := convert.Job{Output: path("converted"), Format: convert.Events, From: math.Inf(-1), To: math.Inf(1), Redact: true, KeepCues: keep}
		if _, err := job.Run([]string{whole}, func(string, func() (int64, int64)) func() { return func() {} }); err != nil {
			t.Fatal(err)
		}
		got, want := readBack(t, write(name)), readBack(t, job.Output)
		if !reflect.DeepEqual(got, want) || len(got) < 100 {
			t.Errorf("with the cues %s, the browser writes %d lines and convert %d, which differ", name, len(got), len(want))
		}
		all := strings.Join(got, "\n")
		for _, text := range []string{"Why it was slow", "It waits.", "Mention the customer.", `"place":2`, `"type":"` + new(event.Cue).Type()} {
			if strings.Contains(all, text) != keep {
				t.Errorf("with the cues %s, whether the copy has %q is wrong", name, text)
			}
		}
		if strings.Contains(all, `"req-1"`) {
			t.Errorf("with the cues %s, the copy has a request's id", name)
		}
	}
}

func TestShareSaysWhatALinkLacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "t=0.3")
		openShare(p)
		for address, want := range map[string]string{
			"https://example.org/localhost/": "^$", "http://127.0.0.1.example.org/": "^$", "http://10.0.0.7:8000/": "^$",
			"http://127.0.0.1:8731/": "^Only this machine .* save one HTML file", "http://localhost:80/": "^Only this machine", "http://[::1]:1/": "^Only this machine",
			"file:///home/me/talk.html": "^This address is a file on your disk",
		} {
			p.Site.Address = address
			p.Wait()
			p.Shows("#link-warnings", want)
		}
		p = openTalk(t, "t=0.3")
		p.Current().CuesSaved = true // to another file, which the link does not open
		openShare(p)
		p.Shows("#link-warnings", "^The link and the embed lack your changes to the cues and the title. To share those, save one HTML file")
	})
}

func TestAnEmbedKeepsItsViewAndFollowsItsCues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openTalk(t, "t=0")
		cues := slices.Clone(p.Current().Cues)
		slices.Reverse(cues)
		p.Current().SetCues(cues)
		site := saveCopy(t, p)
		site.Config.View = ""
		for _, mode := range []string{"workbench", "stage"} {
			for _, panels := range []string{"", "pool,scheduler"} {
				embed := viewertest.Open(t, site, "embed=1&autoplay=1&speed=0.2&colour=reuse&mode="+mode+"&panels="+panels)
				seen := map[string]bool{}
				for range 60 {
					embed.Frame(0.1)
					v := embed.View
					seen[v.Picture] = true
					if v.Panels != panels || v.Colour != "reuse" || (v.Picture == "chart" && (v.Zoom != 3 || v.Req != 4)) {
						t.Fatalf("an embed of the %s with the panels %q has the view %+v", mode, panels, v)
					}
				}
				if !seen["chart"] || !seen["pool"] {
					t.Errorf("an embed of the %s has come to the pictures %v", mode, seen)
				}
				embed.Click("button", "^Pause$")
				if embed.View.Playing {
					t.Errorf("an embed of the %s with the panels %q cannot be paused", mode, panels)
				}
			}
		}

		// What a cue has set is not written into the embed's address, where it would overrule all the others.
		talk := viewertest.Open(t, site, "mode=stage&theme=light")
		openShare(talk)
		talk.Click("dialog button", "^Embed$")
		talk.Click("dialog button", "^360 × 400$")
		const fragment = "mode=stage&loop=1&embed=1&theme=light&autoplay=1"
		if got := talk.All("iframe")[0].Attrs["src"]; talk.View.Picture != "chart" || !strings.HasSuffix(got, "#"+fragment) {
			t.Errorf("from %+v the preview is of %s", talk.View, got)
		}
		if code := talk.All("#copy-embed")[0].Attrs["data-value"]; !strings.Contains(code, strings.ReplaceAll(fragment, "&", "&amp;")+`" title="kvreel" width="360" height="400"`) {
			t.Errorf("the embed is %s", code)
		}
	})
}

func TestAStrippedPageDoesNotNameItsFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openTalk(t, "t=0")
		p.Do(action.ToggleRedact{})
		if name := saveCopy(t, p).Config.Recordings[0].Name; name != "recording.jsonl.zst" {
			t.Errorf("it holds the name %q", name)
		}
	})
}
