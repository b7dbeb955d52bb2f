package panel_test

import (
	"bytes"
	"errors"
	"html"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/store"
)

// briefWith is viewertest.Brief with another pool, which starts some seconds later.
func briefWith(t *testing.T, blocks string, delay float64) viewertest.File {
	run := viewertest.Brief
	run.Settings, run.Delay = run.Settings+" num_blocks="+blocks, delay
	return run.File(t)
}

// siteOfFiles is what `kvreel site` makes of several files.
func siteOfFiles(files ...model.DiskFile) viewertest.Site {
	site := viewertest.Site{Files: map[string]work.File{}}
	for i, f := range files {
		address := strings.Repeat("x/", i) + f.Name
		site.Config.Recordings, site.Files[address] = append(site.Config.Recordings, shell.Recording{Name: f.Name, URL: address}), f.File
	}
	return site
}

func named(name string, file viewertest.File) model.DiskFile {
	return model.DiskFile{Name: name, File: file}
}

// figureRows returns the cells of the comparison's table, by figure.
func figureRows(p *viewertest.Page) map[string][]string {
	rows := map[string][]string{}
	for _, row := range p.All(".shifts tbody tr") {
		var cells []string
		for _, cell := range row.All("td") {
			cells = append(cells, cell.Text())
		}
		rows[cells[0]] = cells[1:]
	}
	return rows
}

// compares fails the test unless these are the names of A and B.
func compares(t *testing.T, p *viewertest.Page, a, b string) {
	t.Helper()
	want := "A" + a + "B" + b + "Swap"
	if got := strings.TrimPrefix(p.Text(".pair"), "Figures"); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(want, " ", "") {
		t.Fatalf("the pair is %q, not %s and %s", got, a, b)
	}
}

// analyseFile folds a file apart from the viewer.
func analyseFile(t *testing.T, file viewertest.File) *analysis.Analysis {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	f, err := input.NewReader("run.jsonl", bytes.NewReader(file.Contents))
	check(err)
	reader, err := store.NewReader(f)
	check(err)
	a, err := analysis.New(reader.Header)
	check(err)
	for e, err := reader.Next(); !errors.Is(err, io.EOF); e, err = reader.Next() {
		check(err)
		check(a.Apply(e))
	}
	return a
}

func TestAComparisonShowsEveryFigureWithItsVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// With a small budget, a miss costs enough steps to show in TTFT.
		small, large := briefWith(t, "120 max_num_batched_tokens=64", 0), briefWith(t, "2000 max_num_batched_tokens=64", 0)
		p := viewertest.Open(t, siteOfFiles(named("small.jsonl", small), named("large.jsonl", large)), "t=0")
		want, rows := analysis.Compare(analyseFile(t, small), analyseFile(t, large), analysis.Range{}), figureRows(p)
		if got := p.Text("#conclusion"); got != want.Conclusion || len(rows) != len(want.Figures) {
			t.Errorf("%d of %d figures are shown, under %q", len(rows), len(want.Figures), got)
		}
		for _, s := range want.Figures {
			if cells := []string{s.A.Format(s.Unit), s.B.Format(s.Unit), s.Change, s.Verdict}; !slices.Equal(rows[s.Label], cells) {
				t.Errorf("%s is %q, not %q", s.Label, rows[s.Label], cells)
			}
		}
		p.Shows(".shifts", `TTFT, mean [^%]+ [\d.]+% lower better .* Hit rate [\d.]+% [\d.]+% [\d.]+ points higher better`)
		if signed := regexp.MustCompile(` [-+]\d\S*`).FindString(p.Text("#comparison")); signed != "" {
			t.Errorf("a change has a sign: %s", signed)
		}
		p.Shows("#differences", `num_blocks 120 2,000`)
		p.Shows("#slowest", `slowest 5%, mean A \d.* B \d.* Cause A B \S`)
		p.Shows("#scope", `^Over the whole recordings\.$`)

		if legends := p.All(".sides .pool-legend"); len(legends) != 2 || !strings.Contains(legends[1].Text(), "evicted") {
			t.Errorf("two pools have %d legends", len(legends))
		}

		p.Click("button", "^Swap")
		compares(t, p, "large.jsonl", "small.jsonl")
		p.Shows(".shifts", `points lower worse`)
	})
}

func TestButtonsFromBeforeAFileWasClosedStillMeanTheirOwnFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var files []model.DiskFile
		for _, name := range []string{"one", "two", "three", "four", "five"} {
			files = append(files, named(name, viewertest.Brief.File(t)))
		}
		p := viewertest.Open(t, siteOfFiles(files...), "t=0")
		p.Click("button", "^5 files")
		var clicks []action.Action
		for _, label := range []string{"^Close one$", "^Close one$", "^Close three$", "^Make four A$", "^Make two B$"} {
			clicks = append(clicks, p.ActionOf(p.Find("button", label)))
		}
		show := p.ActionOf(p.Find(".chips .show", "^four$"))
		for _, a := range clicks {
			p.Do(a)
		}
		compares(t, p, "four", "two")
		p.Do(show)
		if len(p.Recordings) != 3 || p.Comparing() || p.Current().Name != "four" {
			t.Errorf("%s is shown, of %d files", p.Current().Name, len(p.Recordings))
		}
	})
}

func TestTimelinesSideBySideShareTheScaleOfTheirQueues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		burst := viewertest.Run{Workload: "gen:chat,sessions=30,turns=1,rate=200,output=20", Settings: "num_blocks=2000 max_num_seqs=1", Delay: 100}
		queued, free := named("queued.jsonl", burst.File(t)), named("free.jsonl", briefWith(t, "2000", 0))
		top := func(c *viewertest.Canvas) (most int) { // of the labels, only the queue's are bare numbers
			for _, text := range c.Texts {
				if n, err := strconv.Atoi(text); err == nil {
					most = max(most, n)
				}
			}
			return most
		}
		alone := func(f model.DiskFile) int { return top(viewertest.Open(t, siteOfFiles(f), "t=0").Canvas("overview")) }
		want := alone(queued)
		if alone(free) >= want {
			t.Fatalf("alone, the scales reach %d and %d", want, alone(free))
		}
		sides := viewertest.Open(t, siteOfFiles(queued, free), "t=0").Canvases("overview")
		if a, b := top(sides[0]), top(sides[1]); a != want || b != want {
			t.Errorf("the scales reach %d and %d, not both %d", a, b, want)
		}
	})
}

func TestAComparisonHasTheFiguresOfTheSelectedRange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		early, late := briefWith(t, "120", 0), briefWith(t, "120", 100)
		p := viewertest.Open(t, siteOfFiles(named("early.jsonl", early), named("late.jsonl", late)), "t=0")
		whole := figureRows(p)["TTFT, mean"]
		p.Do(action.SelectRange{From: 0.2, To: 0.8})
		part := analyseFile(t, early).Summary(analysis.Range{From: 0.2, To: 0.8}).TTFT.Mean.Format(analysis.UnitSeconds)
		check := func() {
			t.Helper()
			if got := figureRows(p)["TTFT, mean"]; got[0] != part || got[1] != part || part == whole[0] {
				t.Errorf("the mean TTFT is %q; the range's is %s, and the whole's %s", got, part, whole[0])
			}
		}
		check()
		p.Shows("#scope", `^Only the selected range, 00:00.20 to 00:00.80 \(01:40.20 to 01:40.80 on B's clock\)`)
		p.Click("button", "^Swap")
		check()
		p.Shows("#scope", `01:40.20 to 01:40.80 \(00:00.20 to 00:00.80 on B's clock\)`)
		p.Click("button", "^Clear the range$")
		if got := figureRows(p)["TTFT, mean"]; !slices.Equal(got, whole) {
			t.Errorf("with no range, the mean TTFT is %q and not %q", got, whole)
		}
	})
}

func TestAComparisonGivesNoVerdictOnAFileThatIsHalfRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quick := briefWith(t, "120", 0)
		slow := viewertest.File{Contents: quick.Contents, NoRange: true, Piece: len(quick.Contents) / 10, Delay: time.Second}
		p := viewertest.Start(t, &viewertest.Window{Site: siteOfFiles(named("quick.jsonl", quick), named("slow.jsonl", slow)), Entries: []viewertest.Entry{{Fragment: "t=0"}}})
		p.Hurried = true
		p.PlayFor(6)
		p.Shows("#comparison", `Reading slow.jsonl. The figures follow when that has finished\.$`)
		p.Wait()
		p.Shows("#conclusion", `^B is within 2% of A`)
	})
}

func TestRanksHaveABalanceAndNoAOrB(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ranks []model.DiskFile
		for _, rank := range []string{"0", "1", "2"} {
			file := briefWith(t, "120", 0)
			file.Contents = regexp.MustCompile(`"run_id":"[^"]*","rank":0`).ReplaceAll(file.Contents, []byte(`"run_id":"run","ranks":3,"rank":`+rank))
			ranks = append(ranks, named("run.rank"+rank+".jsonl", file))
		}
		p := viewertest.Open(t, siteOfFiles(ranks...), "t=0")
		p.Shows("#comparison", `^Balance of the ranks .* Rank 0 Rank 1 Rank 2 Highest / mean .* Requests 24 24 24 1 `)
		if sides, roles := len(p.All(".sides section")), len(p.All("header .role")); sides != 3 || roles != 0 {
			t.Errorf("there are %d engines, and %d buttons for A and B", sides, roles)
		}
	})
}

func TestAnyOpenFileCanBeShownComparedOrClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, siteOfFiles(named("run.jsonl", briefWith(t, "120", 0)), named("run.jsonl", briefWith(t, "200", 0)),
			named("third.jsonl", briefWith(t, "300", 0))), "t=0")
		compares(t, p, "run.jsonl", "run.jsonl (2)")
		p.Click("header button", "^Make third.jsonl B$")
		p.Shows("#differences", `num_blocks 120 300`)
		p.Click("header button", `^Make run.jsonl \(2\) A$`)
		p.Shows("#differences", `num_blocks 200 300`)
		p.Reload().Shows("#differences", `num_blocks 200 300`)

		p.Click("header button", "^third.jsonl$")
		p.Shows("header", `300 blocks`)
		p.Click("header button", "^Side by side$")
		p.Click("header button", "^Close run.jsonl$")
		p.Shows("#differences", `num_blocks 200 300`)
		p.Click("header button", "^Close third.jsonl$")
		p.Shows("header", `200 blocks`)
		p.Click("header button", "^Close ")
		p.Shows(".welcome", "Open a file")
		p.Travel(-1)
		p.Shows("header", `200 blocks`)
	})
}

func TestManyFilesKeepWhatTellsThemApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var files []model.DiskFile
		for _, name := range []string{"chat-on-monday.jsonl", "chat-on-monday.jsonl", "chat-on-friday-é.jsonl", "chat-on-friday-è.jsonl", "other.jsonl"} {
			files = append(files, named(name, briefWith(t, "120", 0)))
		}
		p := viewertest.Open(t, siteOfFiles(files...), "t=0")
		var own []string
		for _, e := range p.All("header .own") {
			own = append(own, e.Text())
		}
		if want := []string{"monday.jsonl", "(2)", "é.jsonl", "è.jsonl", "other.jsonl"}; !slices.Equal(own, want) {
			t.Errorf("the parts that stay in sight are %q", own)
		}
		p.Click("header button", "^5 files")
		p.Click("dialog button", "^Make other.jsonl A$")
		compares(t, p, "other.jsonl", "chat-on-monday.jsonl (2)")
		p.Click("dialog button", "^chat-on-friday-é.jsonl$")
		if p.Dialog != "" || p.Comparing() || p.Current().Name != "chat-on-friday-é.jsonl" {
			t.Errorf("%s is shown, under the dialog %q", p.Current().Name, p.Dialog)
		}
	})
}

func TestAComparisonIsSharedByLinkWhereItsFilesCanBe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := viewertest.SiteOf("run.jsonl", briefWith(t, "120", 0))
		p := viewertest.Open(t, site, "t=0")
		p.Drop(true, named("mine.jsonl", briefWith(t, "200", 0)))
		p.Click("button", "^Share$")
		p.Shows("dialog", `only in your browser`)
		if n := len(p.All("dialog input")) + len(p.All("dialog button")); n != 1 {
			t.Errorf("besides Close, the dialog offers %q", p.Text("dialog"))
		}
		p.Click("dialog button", "^Close$")

		p.Do(action.RunWhatIf{Settings: map[string]string{"num_blocks": "500"}})
		p.Click("button", "^Swap")
		p.Do(action.SelectRange{From: 0.2, To: 0.8})
		p.Click("button", "^Share$")
		_, link, _ := strings.Cut(p.All("#copy-link")[0].Attrs["data-value"], "#")
		embed := regexp.MustCompile(`#([^"]*)`).FindStringSubmatch(p.All("#copy-embed")[0].Attrs["data-value"])[1]
		for _, fragment := range []string{link, html.UnescapeString(embed)} {
			other := viewertest.Open(t, site, fragment)
			other.Shows("#differences", `num_blocks 500 120`)
			if got, want := other.Text("#comparison"), p.Text("#comparison"); got != want {
				t.Errorf("#%s shows\n%s\nand not\n%s", fragment, got, want)
			}
		}
	})
}
