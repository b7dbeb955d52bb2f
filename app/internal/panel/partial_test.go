package panel_test

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
)

// inPieces makes a file take ten seconds to read.
func inPieces(f viewertest.File) viewertest.File {
	f.Piece, f.Delay = len(f.Contents)/10+1, time.Second
	return f
}

// startReading opens a site and leaves the waiting to readOn.
func startReading(t *testing.T, site viewertest.Site, fragment string) *viewertest.Page {
	p := viewertest.Start(t, &viewertest.Window{Site: site, Entries: []viewertest.Entry{{Fragment: fragment}}})
	p.Hurried = true
	return p
}

// readOn lets time pass until an element shows.
func readOn(t *testing.T, p *viewertest.Page, selector string, least time.Duration) {
	t.Helper()
	const tick = 100 * time.Millisecond // an answer takes one, and its query then rests for a multiple of that
	for waited := time.Duration(0); waited < least || len(p.All(selector)) == 0; waited += tick {
		if waited > time.Minute {
			t.Fatalf("%s does not show", selector)
		}
		time.Sleep(tick)
		p.Deliver(1 << 20)
		p.Frame(0)
	}
}

func TestRowsAndFiguresGrowWhileAFileIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := viewertest.Run{Workload: "gen:chat,sessions=40,turns=1,rate=2,output=30", Settings: "num_blocks=400 max_num_seqs=1 max_model_len=3000"}.File(t)
		p := startReading(t, viewertest.SiteOf("run.jsonl", inPieces(file)), "t=0&tab=table")
		readOn(t, p, "#table", 3*time.Second)
		count := func() int {
			n, _ := strconv.Atoi(p.Shows("#table-count", `of (\d+) so far$`)[1])
			return n
		}
		first, reach := count(), p.Shows("#requests .partial", `^Partial: analysed up to 00:\d\d\.$`)[0]
		p.Shows("#detail .partial", `^Partial: analysed up to `)
		p.Shows("#detail .subject", `requests so far$`)
		p.Shows("#summary", `^TTFT \d`)
		p.Shows("#findings", `^Findings and advice follow`)
		p.Shows("#detail", `\d requests? still in progress at that point`)
		if statuses := cellsUnder(p, "Status"); !slices.Contains(statuses, "…") || slices.Contains(statuses, "running") || strings.Contains(p.Text("#detail"), "unfinished") {
			t.Errorf("requests in progress are listed as %q, and summed up as %q", statuses, p.Text("#detail"))
		}

		p.Do(action.SaveCSV{})
		if len(p.Saved) > 0 || !strings.Contains(p.Problem, "still being read") {
			t.Errorf("part of the table was saved; problem: %q", p.Problem)
		}

		const view = "t=0&tab=table&sort=-ttft_s&q=1&req=1"
		p.Do(action.SortTable{By: "-ttft_s"})
		p.Do(action.SelectRequest(1))
		readOn(t, p, "#answer", 3*time.Second)
		if later := count(); later <= first || p.Text("#requests .partial") <= reach {
			t.Errorf("%d requests and %q became %d and %q", first, reach, later, p.Text("#requests .partial"))
		}
		p.Fill("Search", "1")
		p.Wait()
		whole := viewertest.Open(t, viewertest.SiteOf("run.jsonl", file), view)
		for _, part := range []string{"#requests", "#answer", "#table .current"} {
			if got, want := p.Text(part), whole.Text(part); got != want {
				t.Errorf("at the end %s has %q, not %q", part, got, want)
			}
		}
		p.Shows(".partial", "absent")
	})
}

func TestAPartialAnswerStaysMarkedUntilTheWholeOneComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startReading(t, viewertest.SiteOf("run.jsonl", inPieces(viewertest.Brief.File(t))), "t=0&tab=table")
		readOn(t, p, "#summary", 0)
		for !p.Current().Done {
			time.Sleep(100 * time.Millisecond)
			p.Deliver(1)
		}
		p.Frame(0)
		p.Shows("#detail .subject", "so far$")
		p.Shows("#detail .partial", "^Partial")
		p.Wait()
		p.Shows("#detail .subject", "^24 requests in the whole recording$")
	})
}

func TestARunsFiguresArePartialAndItsComparisonsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := viewertest.Scattered.Files(t)
		files[1] = inPieces(files[1])
		p := startReading(t, viewertest.SiteOfRun(files...), "t=0&tab=table")
		readOn(t, p, "#table", 4*time.Second)
		p.Shows("#replicas .partial", "^Partial")
		p.Shows("#detail .partial", "^Partial")
		p.Shows("#findings", "follow once all of the run")
		p.Shows("#run-tokens", "absent")
		if elsewhere := slices.Compact(cellsUnder(p, "Elsewhere")); !slices.Equal(elsewhere, []string{"…"}) {
			t.Errorf("the tokens cached elsewhere are %q before the other files have been read", elsewhere)
		}
		p.Wait()
		p.Shows(".partial", "absent")
		p.Shows("#run-tokens", "All prompt tokens of the run")
	})
}

func TestTheStagesChartIsMarkedWhileAFileIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startReading(t, viewertest.SiteOf("run.jsonl", inPieces(viewertest.Brief.File(t))), "t=0&mode=stage&picture=chart&chart=ttft")
		readOn(t, p, ".theatre .partial", 4*time.Second)
		p.Shows(".theatre .partial", `^Partial: analysed up to 00:\d\d\.$`)
		for !p.Current().Done {
			time.Sleep(100 * time.Millisecond)
			p.Deliver(1)
		}
		p.Frame(0)
		p.Shows(".theatre .partial", "^Partial")
		if !posedCast(p).Incomplete {
			t.Error("a partial chart counts as complete")
		}
		p.Wait()
		p.Shows(".partial", "absent")
	})
}

func TestFiguresAreNotOfTheWholeIfReadingFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := viewertest.Brief.File(t)
		lines := bytes.SplitAfter(file.Contents, []byte("\n"))
		lines[len(lines)/2] = []byte("not an event\n")
		file.Contents = bytes.Join(lines, nil)
		p := viewertest.Open(t, viewertest.SiteOf("run.jsonl", inPieces(file)), "t=0&tab=charts")
		p.Shows("#problem", "run.jsonl")
		p.Shows("#detail .subject", `^\d+ requests until reading failed$`)
		p.Shows("#requests", "Distributions, until reading failed")
	})
}
