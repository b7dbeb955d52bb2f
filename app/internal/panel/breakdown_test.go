package panel_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/recorder/event"
)

const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"

// tenants returns the files of 12 requests. Each file's first has a trace id, a salt and an adapter, and its second a salt.
func tenants(t *testing.T, replicas int) []viewertest.File {
	run := viewertest.Run{Workload: "gen:chat,sessions=12,turns=1,rate=20,output=4", Settings: "num_blocks=400 max_model_len=1800 routing=round_robin replicas=" + strconv.Itoa(replicas)}
	run.Change = func(e *event.Event) {
		if r, arrives := e.Payload.(*event.Request); arrives {
			r.Sketch = &event.Sketch{Width: 8}
			switch r.Req {
			case 1:
				r.TraceID, r.Priority, r.Sketch = traceID, 5, &event.Sketch{Width: 8, Salt: 3, LoRA: 1, LoRAName: "<sql>"}
			case 2:
				r.Sketch.Salt = 3
			}
		}
	}
	return run.Files(t)
}

func TestABreakdownLeadsToItsRequests(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			p := viewertest.Open(t, viewertest.SiteOfRun(tenants(t, replicas)...), "t=0&tab=breakdown")
			n := strconv.Itoa
			p.Shows(".breakdown tbody", `^<sql> `+n(replicas)+` .* `+n(12-replicas)+` \d+`)
			p.Click(".tools button", "salt")
			p.Reload().Shows(".breakdown tbody", `^salt 3 `+n(2*replicas)+` `)
			if texts := savePNG(t, p).Texts; !slices.Contains(texts, "salt 3") {
				t.Errorf("a saved picture has %q", texts)
			}
			p.Click(".breakdown button", "salt 3")
			p.Reload().Shows("#table-count", " of "+n(2*replicas)+"$")
			p.Travel(-1)
			p.Shows(".breakdown tbody", "^salt 3")

			p.Do(action.SelectRange{From: p.Whole().To - 0.01, To: p.Whole().To})
			p.Shows("#breakdown-note", "of the selected range are not known to differ")
			p.Click("#breakdown-note button", "Clear")

			p.Do(action.ShowTab{Name: "table"})
			p.Fill("^search$", strings.ToUpper(traceID))
			p.Shows("#table-count", " of "+n(replicas)+"$")
			p.Click("#table td button", "")
			p.Shows("#properties", "^adapter <sql> · salt 3 · priority 5 · trace "+traceID+"$")
			p.Do(action.SelectRequest(3))
			p.Shows("#properties", `^\(absent\)$`)
		})
	}
}

func TestASearchForATraceSaysWhyThereAreNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRecorded(t, realRecording, "t=0&tab=table")
		p.Fill("^search$", traceID)
		p.Shows("#table-note", "^No request here has a trace id")
	})
}
