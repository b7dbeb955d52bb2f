package panel_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
)

// cellsUnder returns the texts of one of the request table's columns.
func cellsUnder(p *viewertest.Page, title string) (cells []string) {
	column := slices.Index(textsOf(p.All("#table th")), title)
	for _, row := range p.All("#table tbody tr") {
		cells = append(cells, row.All("td")[column].Text())
	}
	return cells
}

func TestTheTableSortsByStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, "recorder/testdata/figures/aborted.jsonl", "t=0&tab=table")
		want := cellsUnder(p, "Status")
		if slices.IsSorted(want) {
			t.Fatalf("arrival already sorts %q", want)
		}
		slices.Sort(want)
		for range 2 {
			p.Click("#table button", "^Status$")
			if got := cellsUnder(p, "Status"); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			slices.Reverse(want)
		}
	})
}

func TestTheTableNamesRequestsAndTheirMainCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, realRecording, "t=0")
		p.Click("button", "^Worst TTFTs")
		p.Shows("#table tbody tr", `^r-25 cmpl-93ed\S+ 00:03.2 92 0 3\.71 s behind another request 69 `)
		p.Click("#table button", "^Mostly$")
		causes := cellsUnder(p, "Mostly")
		for i := range causes {
			causes[i] = strings.TrimPrefix(causes[i], "partly ")
		}
		if !slices.IsSorted(causes) || causes[0] == causes[len(causes)-1] {
			t.Errorf("sorted by cause, it has %q", causes)
		}
	})
}

func TestAnotherRangeStartsOnTheFirstPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, viewertest.SiteOf("run.jsonl", namedByID.File(t)), "t=0&tab=table")
		p.Click("button", "Next page")
		p.Shows("#table-count", "^51–60 of 60$")
		p.Do(action.SelectRange{From: 0, To: 0.2})
		p.Shows("#table-count", `^1–\d\d of \d\d$`)
		p.Do(action.SelectRange{})
		p.Shows("#table-count", "^1–50 of 60$")
	})
}

func TestASearchSaysWhyItShowsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, realRecording, "t=0&tab=table&from=9&to=12")
		p.Fill("search", "nosuch")
		p.Shows("#table-note", "^No request has “nosuch” in its name, id or label, or as its whole trace id.$")
		p.Fill("search", "93ED0382")
		p.Shows("#table-note", "^1 matching request arrived outside the selected range")
		p.Click("#table-note button", "Clear the range")
		p.Shows("#table tbody", "^r-25 ")
		p.Shows("#table-count", "^1–1 of 1$")
	})
}

func TestEventsAndPrefixesLeadToWhatTheyName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, realRecording, "t=6&tab=events")
		p.Shows(".events button", `^00:06\.\d\d Next: `)
		p.Click(".events button", "r-24 is preempted")
		p.Shows("#detail h2", "^r-24$")
		p.Shows("#status", "^preempted")

		p.Do(action.ShowTab{Name: "prefixes"})
		filler := p.Shows("#prefixes button", `filled by (r-\d+), hit`)[1]
		p.Click("#prefixes button", "")
		p.Shows("#block-life", "^The life of its contents \\S+ filled by "+filler+",")
	})
}
