package panel_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/event"
)

// comparesRuns fails the test unless A and B have so many files, and returns the hit rate of each.
func comparesRuns(t *testing.T, p *viewertest.Page, a, b int) (hitRates []string) {
	t.Helper()
	if p.Problem != "" || !p.Comparing() {
		t.Fatalf("nothing is compared: %s %s", p.Problem, p.WhatIf.Problem)
	}
	if sides := p.Sides(); len(sides[0]) != a || len(sides[1]) != b {
		t.Fatalf("the sides have %d and %d files", len(sides[0]), len(sides[1]))
	}
	return figureRows(p)["Hit rate"][:2]
}

func TestARunsAdviceLeadsToTheSimulatedRun(t *testing.T) {
	withFleet(t, viewertest.Scattered.Files, "t=1", func(t *testing.T, p *viewertest.Page) {
		p.Shows("[data-kind=scattered_routing]", `Try vllm-router --policy \w+`)
		predicted := p.Shows("#advice", `Hit rate (\S+) → (\S+) TTFT, p99 .* Busiest replica's share .* reproduce this run's`)[1:]

		p.Click("[data-kind=scattered_routing] button", "^Worst case")
		p.Shows("#effect", `^With vllm-router --policy .* This request's TTFT .* All: Hit rate `+predicted[0]+" → "+predicted[1])

		of, req := p.Selected()
		p.Click("#effect button", "^Compare$")
		if now, kept := p.Selected(); now != of || kept != req || of == p.Recordings[0] {
			t.Errorf("request %d of %s was selected, and now it is %d", req, of.Name, kept)
		}
		if got := comparesRuns(t, p, 3, 3); !slices.Equal(got, predicted) {
			t.Errorf("the comparison has %v, and the advice had %v", got, predicted)
		}
		if address := p.Address(); strings.Count(address, "what-if") != 1 {
			t.Errorf("the address names the what-if for each replica: %s", address)
		}
		p.StopWorker()
		p.Do(action.Retry{})
		for _, again := range []*viewertest.Page{p, p.Reload()} {
			if got := comparesRuns(t, again, 3, 3); !slices.Equal(got, predicted) {
				t.Errorf("opened again, it has %v and not %v", got, predicted)
			}
		}
	})
}

func TestTheWhatIfDialogVariesTheReplicas(t *testing.T) {
	recorded := viewertest.Scattered
	recorded.Edit = func(h *event.Header) { h.Source, h.Timing, h.Tap, h.Replica.Routing = event.Recorded, "", 4, "" }
	withFleet(t, recorded.Files, "t=1", func(t *testing.T, p *viewertest.Page) {
		p.Do(action.OpenEngine{Rank: 1})
		p.Click("button", "^What if")
		p.Shows("dialog", `40 requests of .* Replicas .*now 3 .*now recorded`)
		p.Do(action.SetKnob{Setting: "replicas", Value: "300"})
		simulateDialog(p)
		p.Shows("dialog [role=alert]", "from 1 to 256")

		p.Do(action.SetKnob{Setting: "replicas", Value: "1"})
		simulateDialog(p)
		comparesRuns(t, p, 3, 1)
		p.Shows("#scope", "against a simulation of A's unchanged settings.*reproduce this run's")

		p.Click("button", "^What if")
		p.Do(action.SetKnob{Setting: "replicas", Value: "2"})
		simulateDialog(p)
		comparesRuns(t, p, 3, 2)
	})
}

func TestOneRecordingOrATraceIsTriedOnReplicas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, viewertest.SiteOf("run.jsonl", viewertest.Brief.File(t)), "t=0")
		p.Do(action.RunWhatIf{Settings: map[string]string{"replicas": "2", "routing": "power_of_two"}})
		comparesRuns(t, p, 1, 2)

		p = dropTrace(t)
		p.Do(action.SetKnob{Setting: "replicas", Value: "2"})
		simulateDialog(p)
		if p.View.Mode != view.Fleet || p.Run() == nil {
			t.Fatalf("it opens as %s: %s", p.View.Mode, p.WhatIf.Problem)
		}
		p.Shows("#detail", "2 requests in the whole run")
	})
}
