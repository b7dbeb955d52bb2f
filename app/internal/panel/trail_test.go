package panel_test

import (
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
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
