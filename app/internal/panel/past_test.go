package panel_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/internal/excerpt"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// excerptOf returns a file from some time on, with its past, and the requests that are in it.
func excerptOf(t *testing.T, whole viewertest.File, from float64) (viewertest.File, []analysis.Row) {
	path := filepath.Join(t.TempDir(), "whole.jsonl")
	err := os.WriteFile(path, whole.Contents, 0o666)
	r, err2 := store.Open(path)
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var cut bytes.Buffer
	w, err := store.NewWriter(&cut, r.Header, store.Options{})
	a, err2 := analysis.New(r.Header)
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	c, err := excerpt.New(r.Header, excerpt.Options{From: from, To: math.Inf(1)}, func(e *event.Event) error { return errors.Join(w.Write(e), a.Apply(e)) })
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(r.Each(c.Write), c.Close(), w.Close()); err != nil {
		t.Fatal(err)
	}
	return viewertest.File{Contents: cut.Bytes()}, a.Requests(analysis.TableQuery{Limit: 100}).Rows
}

// expectLinksToLead checks that each link on the page is to a request of the excerpts, or to a moment within them. A link
// to the earlier life of a request that they begin with leads to their start.
func expectLinksToLead(t *testing.T, p *viewertest.Page, from float64, requests [][]analysis.Row) {
	t.Helper()
	for _, button := range p.All("main button") {
		to, isLink := p.ActionOf(button).(action.Go)
		if !isLink {
			continue
		}
		file := p.View.File
		if to.In != "" {
			file = library.Index(p.Recordings, to.In)
		}
		i := slices.IndexFunc(requests[file], func(r analysis.Row) bool { return r.Req == to.Link.Req })
		if (i < 0 && to.Link.Req != 0) || (to.Link.Time < from && (i < 0 || requests[file][i].Start > from)) {
			t.Errorf("at #%s, %q leads to %+v", p.Address(), button.Text(), to.Link)
		}
	}
}

func TestAnEvictionBeforeAnExcerptIsToldWithNoLink(t *testing.T) {
	const from = 1.0
	for _, settings := range []string{"num_blocks=45", "num_blocks=36 replicas=2 routing=round_robin"} {
		synctest.Test(t, func(t *testing.T) {
			run := viewertest.Run{Workload: "gen:chat,sessions=9,turns=2,rate=20,think=1,output=20", Settings: "max_model_len=550 " + settings}
			var files []viewertest.File
			var requests [][]analysis.Row
			for _, whole := range run.Files(t) {
				file, rows := excerptOf(t, whole, from)
				files, requests = append(files, file), append(requests, rows)
			}
			p := viewertest.Open(t, viewertest.SiteOfRun(files...), "t=1&tab=prefixes")
			p.Do(action.Unfold{Name: "life", Open: true})
			expectLinksToLead(t, p, from, requests)
			told := false
			for file, rows := range requests {
				for _, r := range rows {
					p.Do(action.Go{Link: analysis.Link{Time: from, Req: r.Req}, In: p.Recordings[file].Ref})
					expectLinksToLead(t, p, from, requests)
					for _, text := range p.All("#prompt .muted") {
						told = told || regexp.MustCompile(`evicted.* for req-\d+ \(before the recording\)`).MatchString(text.Text())
					}
				}
			}
			if !told {
				t.Errorf("with %s, no request tells of an eviction from before the excerpt", settings)
			}
			p.Do(action.ShowTab{Name: "events"})
			for block := 1; block < 36; block += 7 {
				p.Do(action.Go{Link: analysis.Link{Time: p.Whole().To, Block: new(int32(block))}})
				expectLinksToLead(t, p, from, requests)
			}
		})
	}
}

func TestAnExcerptSaysWhatItsFiguresAndWhatIfsLack(t *testing.T) {
	for _, replicas := range []int{1, 2} {
		synctest.Test(t, func(t *testing.T) {
			const from = 0.14
			run := viewertest.Run{Workload: "gen:chat,sessions=8,turns=1,rate=30,output=40",
				Settings: fmt.Sprint("num_blocks=200 max_model_len=1800 routing=round_robin replicas=", replicas)}
			wholes := run.Files(t)
			var files []viewertest.File
			var earlier, within []analysis.Row
			for _, whole := range wholes {
				file, rows := excerptOf(t, whole, from)
				files = append(files, file)
				for _, r := range rows {
					if r.Start < from {
						earlier = append(earlier, r)
					} else {
						within = append(within, r)
					}
				}
			}
			if len(earlier) < 2 || len(within) == 0 {
				t.Fatalf("%d requests arrive before the excerpt, and %d in it", len(earlier), len(within))
			}
			p := viewertest.Open(t, viewertest.SiteOfRun(files...), "t=0.25&tab=table")
			p.Shows("#summary", fmt.Sprintf("Requests %d ", len(within)))
			p.Shows("#table-count", fmt.Sprintf("of %d$", len(within)+len(earlier)))
			p.Shows("#table-note", "^Some of these arrived before the recording")
			p.Shows("#slow-note", "arrived before the recording")
			p.Type("t=0.25&tab=table&q=" + earlier[0].ID)
			p.Shows("#table-note", "^"+earlier[0].Name+`\S* arrived before the recording, and is not counted`)
			p.Type("t=0.25&tab=table&q=" + within[0].ID)
			p.Shows("#table-note", `^\(absent\)$`)

			for want, of := range map[bool][]viewertest.File{true: files, false: wholes} {
				p = viewertest.Open(t, viewertest.SiteOfRun(of...), "t=0.25")
				p.Do(action.RunWhatIf{Settings: map[string]string{"num_blocks": "400"}})
				if scope := p.Shows("#scope", "^Over the whole.*")[0]; strings.Contains(scope, "lacks the prompts from before") != want {
					t.Errorf("a what-if says %q; of an excerpt: %v", scope, want)
				}
			}
		})
	}
}
