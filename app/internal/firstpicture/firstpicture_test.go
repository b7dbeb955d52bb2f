package firstpicture_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/firstpicture"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/sim/scene"
	"github.com/kvreel/kvreel/recorder/store"
)

// opening returns the tour's first file, and the config of its site without and with a first picture.
func opening(t *testing.T) (file []byte, plain, prepared shell.Config) {
	t.Helper()
	s, err := scene.Find(scene.Opening)
	if err != nil {
		t.Fatal(err)
	}
	var written bytes.Buffer
	w, err := store.NewWriter(&written, s.Header(), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	style, err := os.ReadFile("../../../web/assets/1-base.css")
	plain.TourRun = s.Header().RunID
	prepared = plain
	if err := errors.Join(err, s.Run(w.Write), w.Close(), firstpicture.Add(&prepared, written.Bytes(), string(style))); err != nil {
		t.Fatal(err)
	}
	return written.Bytes(), plain, prepared
}

func siteOf(config shell.Config, file work.File) viewertest.Site {
	return viewertest.Site{Config: config, Files: map[string]work.File{shell.DefaultFile: file}}
}

func TestThePictureIsTheStagesFirstFrame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, plain, prepared := opening(t)
		if _, _, again := opening(t); !reflect.DeepEqual(prepared, again) {
			t.Error("the same site came out differently")
		}
		if found := regexp.MustCompile(` (style|id|data-do|role)=`).FindString(prepared.FirstPicture); found != "" {
			t.Errorf("the picture has the attribute%s", found)
		}
		p := viewertest.Open(t, siteOf(plain, viewertest.File{Contents: file}), "")
		p.Canvas("stage").Resize(1314, 439)
		for theme, used := range map[string]string{"dark": "#4596e8", "light": "#3285dd"} {
			_, picture, _ := strings.Cut(prepared.FirstPicture, `<svg data-for-theme="`+theme+`" viewBox="0 0 1314 439">`)
			picture, _, _ = strings.Cut(picture, "</svg><svg data-for-theme")
			var drawn struct {
				Texts []string `xml:"text"`
			}
			if err := xml.Unmarshal([]byte("<svg>"+picture+"</svg>"), &drawn); err != nil {
				t.Fatal(err)
			}
			if want := p.Canvas("stage").Texts; !slices.Equal(drawn.Texts, want) || !strings.Contains(picture, used) {
				t.Errorf("the %s picture lacks %s, or has the texts\n%q, not\n%q", theme, used, drawn.Texts, want)
			}
		}
	})
}

// startBeforeWorker opens a site whose worker arrives when WorkerArrived is closed.
func startBeforeWorker(t *testing.T, site viewertest.Site) *viewertest.Page {
	return viewertest.Start(t, &viewertest.Window{Site: site, Entries: []viewertest.Entry{{}}, WorkerArrived: make(chan struct{})})
}

func TestTheOpeningPlaysWithoutTheWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, plain, prepared := opening(t)
		p := startBeforeWorker(t, siteOf(prepared, viewertest.File{Contents: file}))
		want := viewertest.Open(t, siteOf(plain, viewertest.File{Contents: file}), "")
		pages := []*viewertest.Page{p, want}
		play := func(seconds float64) {
			for _, page := range pages {
				for _, elapsed := range []float64{seconds, 0, 0} { // a painting may ask for more
					page.Deliver(1 << 20)
					page.Frame(elapsed)
				}
			}
		}
		play(0)
		for first := p.View.Time; p.View.Time >= first && p.Problem == ""; { // until it starts again
			if got, want := p.Canvas("stage").Texts, want.Canvas("stage").Texts; !slices.Equal(got, want) || len(p.All("[aria-busy=false]")) != 1 {
				t.Fatalf("at %v s the stage is busy, or has\n%q, not\n%q", p.View.Time, got, want)
			}
			before := p.View.Time
			if play(0.7); p.View.Time == before {
				t.Fatalf("it stands still at %v s", before)
			}
		}
		p.Shows("#progress", "absent")

		for _, page := range pages {
			page.Hurried = true
			page.Do(action.ToggleStage{})
			page.Do(action.SelectRequest(0))
		}
		play(0)
		p.Shows("#detail", "on the way")
		close(p.WorkerArrived)
		p.Wait()
		want.Wait()
		if got, want := p.Text("#detail"), want.Text("#detail"); got != want || !strings.Contains(got, "2 requests in the whole recording") {
			t.Errorf("once the worker has come, the inspector has %q, not %q", got, want)
		}
	})
}

func TestAReplacedFileGetsNoReadyMadeAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, _, prepared := opening(t)
		edited := bytes.Replace(file, []byte("A's prompt fills"), []byte("A's letter fills"), 1)
		p := startBeforeWorker(t, siteOf(prepared, viewertest.File{Contents: edited}))
		p.Deliver(1 << 20) // the comparison's result, which a prompt worker would overtake
		close(p.WorkerArrived)
		p.Wait()
		p.Shows(".tour-now", "^A's letter fills")
	})
}
