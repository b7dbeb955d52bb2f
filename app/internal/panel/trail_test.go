package panel_test

import (
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func TestTheTrailAndBackRetraceEveryJump(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "step=60")
		p.Do(action.Go{Link: analysis.Link{Time: 0.3, Req: 5}, Via: "Cache thrash"})
		p.Key(".", ".") // where a jump was left is where Back returns
		left := p.Text("#step")
		p.Do(action.Go{Link: analysis.Link{Time: 0.6, Block: new(int32(7))}})
		p.Do(action.Go{Link: analysis.Link{Time: 0.9, Block: new(int32(7))}})
		p.Shows("#trail", `^Findings Cache thrash: req-4 Block 7 00:00\.9$`)

		p = p.Reload()
		p.Click("#trail button", "req-4")
		p.Shows("#trail", `^Findings Cache thrash: req-4$`)
		p.Shows("#step", "^"+left+"$")
		p.Travel(1)
		p.Shows("#trail", `req-4 Block 7$`)
		p.Shows("#time", `^00:00\.600`)
		p.Travel(-2)
		p.Shows("#trail", `^Findings$`)
		p.Shows("#step", "^step 60 ")
		if p.Left {
			t.Error("Back has left the site")
		}
	})
}

func TestTheFindingsAreOneClickAwayHoweverLongTheTrail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "step=60&req=1")
		for req := 2; req < 20; req++ {
			p.Do(action.SelectRequest(req))
		}
		p.Click("#detail button", "Clear the selection")
		p.Shows("#trail", `req-18 Findings$`)
		p.Shows("#detail", "TTFT")
	})
}

func TestTheTrailNamesTheFileThatIsShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, siteOfFiles(named("a.jsonl", briefWith(t, "150", 0)), named("b.jsonl", briefWith(t, "600", 0))), "t=0.5")
		p.Do(action.SelectIn{File: 0, Select: action.SelectRequest(2)})
		p.Do(action.ShowFile{Ref: p.Recordings[1].Ref})
		p.Shows("#trail", `^Side by side a\.jsonl b\.jsonl: Findings$`)
	})
}

func TestALinkToABlockThatIsNotThereSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { openBrief(t, "step=60&block=99999").Shows("#detail", "no such block") })
}

func TestAWhatIfOpensOnTheMomentAndRangeThatWereInQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openBrief(t, "t=0.5&from=0.2&to=0.8&req=3")
		p.Do(action.RunWhatIf{Settings: map[string]string{"max_num_seqs": "2"}})
		if v := p.View; !p.Comparing() || v.Time != 0.5 || v.From != 0.2 || v.To != 0.8 || v.Req != 3 || v.Playing {
			t.Errorf("it opens on %s", p.Address())
		}
	})
}
