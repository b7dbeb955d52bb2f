package panel_test

import (
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"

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
				!strings.Contains(strings.Join(pictures[0].Texts, " "), "italy") || len(pictures[1].Texts) > 0 || len(pictures[2].Texts) == 0 {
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
