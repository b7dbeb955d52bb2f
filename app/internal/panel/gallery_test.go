package panel_test

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/work"
)

// watchedFile counts its reads.
type watchedFile struct {
	work.File
	reads *int
}

func (f watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	*f.reads++
	return f.File.ReadAt(p, offset)
}

func (f watchedFile) Open() (io.ReadCloser, error) {
	*f.reads++
	return f.File.Open()
}

// gallerySite has a file of its own, and a gallery of the real chats, a file that is missing, and a scene.
func gallerySite(t *testing.T, reads *int) viewertest.Site {
	chats, err := os.ReadFile("../../../web/gallery/chats.jsonl.zst")
	if err != nil {
		t.Fatal(err)
	}
	site := viewertest.SiteOf("own.jsonl", viewertest.Brief.File(t))
	site.Files["chats.zst"], site.Files["brief"] = watchedFile{viewertest.File{Contents: chats}, reads}, site.Files["own.jsonl"]
	site.Config.Gallery = []shell.Exhibit{
		{Name: "chats", Title: "Chats", About: "Watch the hits.", Source: "recorded", URL: "chats.zst", Stage: true},
		{Name: "lost", Title: "Lost", Source: "recorded", URL: "lost.zst"},
		{Name: "brief", Title: "Brief", Source: "simulated", URL: "brief", Tour: true},
	}
	return site
}

func TestTheGalleryIsAPageWithPictures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := 0
		p := viewertest.Open(t, gallerySite(t, &reads), "t=0.5")
		p.Click("button", "^Open$")
		if p.Shows("dialog", "Open a file"); reads > 0 || len(p.All(".exhibit")) > 0 {
			t.Errorf("before the gallery is shown, its file has had %d reads", reads)
		}
		p.Click("dialog button", "^Gallery$")
		for _, page := range []*viewertest.Page{p, p.Reload()} {
			page.Shows("#examples", "Chats recorded Watch the hits.*No picture: .*Lost")
			page.Shows("#scenes", `The tour's scenes.*1\. Brief simulated`)
			pictures := page.Canvases("thumbnail")
			if page.Address() != "mode=gallery" || page.Title != "Gallery · kvreel" || page.Dialog != "" || page.Problem != "" ||
				!strings.Contains(strings.Join(pictures[0].Texts, " "), "volcano") || len(pictures[1].Texts) > 0 || len(pictures[2].Texts) == 0 {
				t.Errorf("at #%s, %q, the pictures have %q, %q and %q; problem: %q", page.Address(), page.Title, pictures[0].Texts, pictures[1].Texts, pictures[2].Texts, page.Problem)
			}
		}
		painted := p.Canvas("thumbnail").Clears
		if p.PlayFor(1); p.Canvas("thumbnail").Clears != painted || p.Board.Key("PageDown", nil) {
			t.Error("a still picture is painted again, or a key that scrolls the page is taken")
		}

		p.Click(".exhibit button", "^Lost$")
		p.Shows("#problem", "lost.zst")
		p.Click(".exhibit button", "^Chats$")
		p.Shows("#caption", "^A real chat request")
		p.Travel(-1)
		p.Shows("h1", "Gallery")
		p.Travel(-1)
		if p.Shows("#name", "^own"); p.View.Time != 0.5 {
			t.Errorf("Back leads to %v s", p.View.Time)
		}
		p.Type("mode=gallery")
		p.Shows("h1", "Gallery")
	})
}

func TestTheRealChatsShowTheirTextAndTheirCaptionsNumbers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, gallerySite(t, new(int)), "mode=gallery")
		p.Click(".exhibit button", "^Chats$")
		numbers := regexp.MustCompile(`\d\d+`)
		for i, word := range []string{"France", "Paris", "Japan", "Italy", "volcano", "volcano", "France"} {
			p.Do(action.GoToCue{Index: i})
			p.PlayFor(1)
			texts := p.Canvas("stage").Texts
			if !slices.ContainsFunc(texts, func(text string) bool { return strings.TrimSpace(text) == word }) {
				t.Errorf("cue %d does not show the token %q: %q", i+1, word, texts)
			}
			for _, n := range numbers.FindAllString(p.Current().Cues[i].Caption, -1) {
				if !slices.Contains(numbers.FindAllString(strings.Join(texts, " "), -1), n) {
					t.Errorf("cue %d does not show its caption's %s: %q", i+1, n, texts)
				}
			}
		}
		p.Type("scene=chats&req=6&t=30")
		p.Shows("#detail", "evicted.* for (desert|volcano)") // as the last caption says
		p.Type("scene=chats&req=3&t=9")
		p.Click("#detail button", "^Text")
		p.Shows("#detail", "And of Italy.*The capital of Italy is Rome")
	})
}
