package panel_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/event"
)

// withFleet runs a test on the page of a run's files.
func withFleet(t *testing.T, files func(*testing.T) []viewertest.File, fragment string, test func(*testing.T, *viewertest.Page)) {
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, viewertest.SiteOfRun(files(t)...), fragment)
		if p.Problem != "" {
			t.Fatal(p.Problem)
		}
		test(t, p)
	})
}

func cardsOf(p *viewertest.Page) (*viewertest.Canvas, *pane.Fleet) {
	canvas := p.Canvas("replica-cards")
	fleet, _ := canvas.Pane.(*pane.Fleet)
	return canvas, fleet
}

func middleOfCard(p *viewertest.Page, engine int) paint.Point {
	_, fleet := cardsOf(p)
	card := fleet.Picture.Card(engine)
	return paint.Point{X: card.X + card.W/2, Y: card.Y + card.H/2}
}

// cardTexts returns what is written on each card, between bars. A card's hit rate is drawn before its name.
func cardTexts(p *viewertest.Page) string {
	canvas, _ := cardsOf(p)
	return strings.Join(canvas.Texts, "|")
}

func TestARunOpensAsAFleet(t *testing.T) {
	withFleet(t, viewertest.Scattered.Files, "t=1.2", func(t *testing.T, p *viewertest.Page) {
		p.Shows(".engine", `^3 replicas · round_robin routing · .* · 900 blocks each$`)
		p.Shows("#name", `\(3 files\)$`)
		p.Shows("#run-tokens", `hit where they were sent .*% cached on another replica at that moment`)
		p.Shows("#detail", `40 requests in the whole run`)
		p.Find("[data-kind=scattered_routing]", "")
		for i, r := range p.Run().Files {
			if r.Player.Time != 1.2 {
				t.Errorf("replica %d is at %v", i, r.Player.Time)
			}
			load := fmt.Sprintf(`hit [\d.]+%%\|replica %d\|TTFT\|%d running, %d waiting`, i, len(r.State().Running), len(r.State().Waiting))
			if !regexp.MustCompile(load).MatchString(cardTexts(p)) {
				t.Errorf("the cards say %s, without %s", cardTexts(p), load)
			}
		}
		p.Key("ArrowRight")
		p.Shows("#time", `^00:01\.300$`)

		p.Click("button", "^Figures$")
		if rows := p.All("#replica-figures tbody tr"); len(rows) != 3 || !strings.HasPrefix(rows[0].Text(), "replica 0 14 35.0%") {
			t.Errorf("the figures are %s", p.Text("#replica-figures"))
		}
		p.Click("#replica-figures button", "^replica 2$")
		if p.Address() != "mode=workbench&file=2&t=1.3&tab=figures" {
			t.Errorf("the address is %s", p.Address())
		}
	})
}

// selectScattered selects the request of the routing finding, and returns the rank of the replica that had its prompt.
func selectScattered(p *viewertest.Page) (holder int) {
	p.Click("[data-kind=scattered_routing] button", "^Worst case")
	_, _ = fmt.Sscan(p.Shows("#elsewhere", `^[\d,]+ of its tokens were cached on replica (\d), which had`)[1], &holder)
	return holder
}

func TestTheSelectedPrefixIsFoundOnEveryReplica(t *testing.T) {
	withFleet(t, viewertest.Scattered.Files, "t=0", func(t *testing.T, p *viewertest.Page) {
		holder := selectScattered(p)
		sent, req := p.Selected()
		atFinding := p.View.Time
		p.Do(action.Seek{Time: atFinding + 0.001})
		prompt := sent.State().Request(req).Request
		p.Click("button", "^See all replicas then$")
		if p.View.Time != atFinding {
			t.Errorf("the finding leads to %v s, but the request found the caches as they were at %v s", atFinding, p.View.Time)
		}
		p.Shows("#sent-to", fmt.Sprintf("^sent to replica %d$", sent.Header().Rank))
		p.Shows("#fleet-legend", "’s prefix TTFT 0–")
		_, fleet := cardsOf(p)
		if there, here := fleet.Picture.PrefixBlocks(holder), fleet.Picture.PrefixBlocks(sent.Header().Rank); there <= here {
			t.Errorf("the replica that is said to have had more shows %d blocks, and the request's own %d", there, here)
		}
		for i, r := range p.Run().Files {
			want := 0
			for want < prompt.PromptLen/r.Header().Settings.BlockSize && slices.Contains(r.State().Pool.IDs, prompt.IDs.At(want)) {
				want++
			}
			if got := fleet.Picture.PrefixBlocks(i); got != want {
				t.Errorf("replica %d shows %d blocks of the prefix, and has %d", i, got, want)
			}
			if !strings.Contains(cardTexts(p), fmt.Sprint(want, " of ")) {
				t.Errorf("the cards say %s, without the %d blocks of replica %d", cardTexts(p), want, i)
			}
		}
	})
}

func TestAReplicaOpensAtTheSameMomentAndSelection(t *testing.T) {
	withFleet(t, viewertest.Scattered.Files, "t=0", func(t *testing.T, p *viewertest.Page) {
		holder := selectScattered(p)
		inFleet, answer := p.View, p.Text("#elsewhere")
		p.Canvas("replica-cards").Click(middleOfCard(p, holder))
		for _, page := range []*viewertest.Page{p, p.Reload()} {
			r, req := page.Selected()
			if v := page.View; v.Mode != view.Workbench || v.File != holder || v.Time != inFleet.Time || r != page.Recordings[inFleet.File] || req != inFleet.Req {
				t.Fatalf("#%s has the view %+v, after %+v", page.Address(), v, inFleet)
			}
			page.Shows("#elsewhere", "^"+regexp.QuoteMeta(answer)+"$")
			if texts := page.Canvas("pool").Texts; !slices.ContainsFunc(texts, func(text string) bool { return strings.HasSuffix(text, fmt.Sprintf("@%d’s prefix", inFleet.File)) }) {
				t.Errorf("the pool says %q", texts)
			}
		}
		p.Click("button", "^Open it on replica")
		p.Shows("#elsewhere", "^"+regexp.QuoteMeta(answer)+"$")
		p.Shows("#answer", "first token")
		p.Click("#to-fleet", "")
		inFleet.Step = view.None
		if p.View != inFleet {
			t.Errorf("the way back leads to\n%+v, not\n%+v", p.View, inFleet)
		}
		p.Travel(-2)
		if p.View.Mode != view.Workbench || p.View.File != holder {
			t.Errorf("Back leads to #%s", p.Address())
		}

		p.Key("g")
		for _, key := range []string{"ArrowRight", "ArrowRight", "Enter"} {
			p.Canvas("replica-cards").Key(key)
		}
		if p.View.Mode != view.Workbench || p.View.File != 1 || p.View.Time != inFleet.Time {
			t.Errorf("the keyboard leads to #%s", p.Address())
		}
	})
}

func TestTheTableCoversTheRun(t *testing.T) {
	withFleet(t, viewertest.Scattered.Files, "t=0&tab=table", func(t *testing.T, p *viewertest.Page) {
		p.Shows("#table-count", "of 40$")
		name := p.All("#table tbody tr")[4].All("button")[0].Text()
		p.Fill("^search$", name+"@1")
		p.Shows("#table-count", "^1–1 of 1$")
		p.Click("#table tbody tr", "replica 1")
		if r, _ := p.Selected(); r != p.Run().Files[1] || !p.ShowsFleet() {
			t.Errorf("the row leads to #%s", p.Address())
		}
		p.Shows("#detail", name+" sent to replica 1")
		p.Fill("^search$", "")
		p.Click("button", "^CSV$")
		if csv := p.Saved["run-requests.csv"]; strings.Count(csv, "\n") != 41 || !strings.Contains(csv, "cached_elsewhere_tokens") {
			t.Errorf("the CSV is %.300s", csv)
		}
	})
}

const hostileName = `<img src=x onerror="alert(1)"> of a deployment with a very long name, pod 7f9c-x2k4z`

// troubledRun has an engine that stays, one that joins at 2 s and hashes otherwise, and one that dies at 0.5 s and comes
// back at 3 s with another pool.
func troubledRun(t *testing.T) (files []viewertest.File) {
	for _, e := range []struct {
		rank, restart, scheme, blocks int
		from, dies                    float64
	}{{0, 0, 1, 120, 0, 0}, {1, 0, 2, 120, 2, 0}, {2, 0, 1, 120, 0, 0.5}, {2, 1, 1, 118, 3, 0}} {
		run := viewertest.Brief
		run.Settings += fmt.Sprint(" num_blocks=", e.blocks)
		run.Delay, run.Options.Start, run.Dies = e.from, e.from, e.dies
		run.Edit = func(h *event.Header) {
			h.RunID, h.Rank, h.Ranks, h.Source = "troubled", e.rank, 3, event.Recorded
			h.Replica = &event.Replica{Restart: e.restart, Hashing: event.Hashing{Scheme: e.scheme, RandomSeed: true}}
			if e.rank == 0 {
				h.Replica.Name = hostileName
			}
		}
		files = append(files, run.File(t))
	}
	return files
}

func TestEnginesJoinDieAndRestart(t *testing.T) {
	withFleet(t, troubledRun, "t=1", func(t *testing.T, p *viewertest.Page) {
		p.Shows(".engine", `^3 replicas · .* 118 to 120 blocks each$`)
		p.Shows(".apart", `do not seed their hashes alike.*PYTHONHASHSEED=0`)
		if len(p.All("img")) > 0 || !strings.Contains(p.Text(".apart"), hostileName) {
			t.Errorf("the name has become markup: %s", p.Text(".apart"))
		}
		for moment, want := range map[float64]string{
			0.3: `^hit [^|]*\|<img[^|]*…[^|]*x2k4z\|TTFT[^|]*\|\d+ running.*replica 1\|TTFT[^|]*\|not joined yet\|.*replica 2\|TTFT[^|]*\|\d+ running`,
			2.2: `replica 1\|TTFT[^|]*\|\d+ running.*replica 2\|TTFT[^|]*\|unseen since 00:01: the engine shut.down$`,
			3.2: `replica 2\|TTFT[^|]*\|\d+ running`,
		} {
			p.Do(action.Seek{Time: moment})
			if !regexp.MustCompile(want).MatchString(cardTexts(p)) {
				t.Errorf("at %v s the cards say %s", moment, cardTexts(p))
			}
		}
		p.Do(action.Seek{Time: 1})
		timeline := p.Canvas("overview")
		playhead, _ := timeline.Lines()
		if tip := timeline.Hover(paint.Point{X: playhead, Y: 20}).Text; !strings.Contains(tip, "cached") || !strings.Contains(tip, "A replica is unseen") {
			t.Errorf("while one engine is dead, the timeline says %q", tip)
		}
		p.Do(action.Seek{Time: 3.2})
		p.Do(action.SelectInRun{Ref: p.Recordings[3].Ref, Req: 1})
		if tip := p.Canvas("replica-cards").Hover(middleOfCard(p, 1)).Text; !strings.Contains(tip, "prefix is unknown") {
			t.Errorf("the engine that hashes otherwise says %q", tip)
		}
		p.Canvas("replica-cards").Click(middleOfCard(p, 2))
		if p.View.File != 3 || p.View.Req != 1 {
			t.Errorf("the restarted engine opens as #%s", p.Address())
		}

		p.Type("mode=fleet&file=2&t=0.4")
		p.Key(" ")
		p.PlayFor(2)
		if math.Abs(p.View.Time-2.4) > 1e-6 {
			t.Errorf("with the dead engine's file as the current one, playing has come to %v s", p.View.Time)
		}
	})
}

func TestTwoRunsAreComparedWhole(t *testing.T) {
	withFleet(t, viewertest.Scattered.Files, "t=1", func(t *testing.T, p *viewertest.Page) {
		better := viewertest.Scattered
		better.Settings += " replicas=2 routing=consistent_hash"
		var files []model.DiskFile
		for i, file := range better.Files(t) {
			files = append(files, model.DiskFile{Name: fmt.Sprintf("sticky.rank%d.jsonl", i), File: file})
		}
		p.Drop(true, files...)
		p.Shows("#differences", `replicas 3 2 routing round_robin consistent_hash`)
		p.Shows(".shifts", `Cached on another replica`)
		if chips, sides := p.All(".chips .file"), p.Canvases("replica-cards"); len(chips) != 2 || len(sides) != 2 || len(p.Shown()) != 5 {
			t.Fatalf("there are %d entries, %d fleets and %d files on screen", len(chips), len(sides), len(p.Shown()))
		}
		p.Click("button", "^Swap A and B$")
		p.Shows("#differences", `replicas 2 3 `)
		p.Click("button", `^Close .*\(3 files\)$`)
		p.Shows(".engine", `^2 replicas · consistent_hash`)
		if len(p.Recordings) != 2 || p.View.Mode != view.Fleet {
			t.Errorf("closing a run leads to #%s", p.Address())
		}
	})
}

func TestReleasedRankFilesStillOpenSideBySide(t *testing.T) {
	ranks := viewertest.Scattered
	ranks.Edit = func(h *event.Header) { h.Replica = nil }
	withFleet(t, ranks.Files, "t=1", func(t *testing.T, p *viewertest.Page) {
		p.Shows("#comparison", "^Balance of the ranks")
		p.Click("button", "^Fleet$")
		p.Shows("#run-tokens", "cached on another replica is unknown.* number their blocks' contents separately")
		if p.Address() != "mode=fleet&t=1" || !strings.Contains(cardTexts(p), "|rank 2|") {
			t.Errorf("#%s shows %s", p.Address(), cardTexts(p))
		}
	})
}

func TestADroppedFolderOpensItsRecordings(t *testing.T) {
	withFleet(t, viewertest.Scattered.Files, "t=1", func(t *testing.T, p *viewertest.Page) {
		other := []model.DiskFile{{Name: "summary.json", File: viewertest.File{}}, {Name: "._replica-0.jsonl", File: viewertest.File{}}}
		p.OpenFolder("notes", other)
		p.Wait()
		p.Shows("#problem", "The folder notes holds no recording")
		p.OpenFolder("run", append(other, model.DiskFile{Name: "a.jsonl.zst"}))
		p.Wait()
		p.Shows("#problem", "could not read a.jsonl.zst")
		for i, file := range troubledRun(t) {
			other = append(other, model.DiskFile{Name: fmt.Sprintf("prod.rank%d.jsonl", 9-i), File: file})
		}
		p.OpenFolder("run", other)
		p.Wait()
		p.Shows("#name", `\(4 files\)$`)
		p.Shows(".engine", "^3 replicas")
	})
}

func TestRunsWithTheUsualFileNamesAreNamedByTheirFolders(t *testing.T) {
	untitled := viewertest.Scattered
	untitled.Edit = func(h *event.Header) { h.Title = "" }
	synctest.Test(t, func(t *testing.T) {
		files := untitled.Files(t)
		site := viewertest.SiteOfRun(files...)
		var dropped []model.DiskFile
		for i, file := range files {
			listed := &site.Config.Recordings[i]
			listed.Name, listed.Folder = fmt.Sprintf("events.rank%d.jsonl", i), "before"
			dropped = append(dropped, model.DiskFile{Name: listed.Name, File: file})
		}
		p := viewertest.Open(t, site, "t=1")
		p.Shows("#name", `^before \(3 files\)$`)
		p.OpenFolder("after", dropped)
		p.Wait()
		p.Shows("#name", `^after \(3 files\)$`)
	})
}

func TestAGapHidesThePoolOfASimulatedReplicaToo(t *testing.T) {
	dying := viewertest.Scattered
	dying.Dies = 0.5
	withFleet(t, dying.Files, "t=0.7", func(t *testing.T, p *viewertest.Page) {
		draws(t, cardTexts(p), `replica 0\|TTFT[^|]*\|unseen since`)
	})
}
