package model_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/recorder/store"
)

// TestRandomFleetSessions is TestRandomSessions on the files of a run. It plays a twelfth as many.
func TestRandomFleetSessions(t *testing.T) {
	for seed := range max(*seeds/12, 1) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &session{Rand: rand.New(rand.NewPCG(uint64(seed), 15)), t: t, stock: stockedFleet(t), sum: new(tally)}
				const fleet = "open=scene:left&open=scene:middle&open=scene:right&mode=fleet&t=0.6"
				s.page = viewertest.Start(t, &viewertest.Window{Site: s.stock.site(s.slowly), Entries: []viewertest.Entry{{Fragment: fleet}}})
				s.page.Hurried = true
				s.page.Frame(0)
				inFleet := 0
				for range actionsASeed / 2 {
					switch {
					case s.page.Run() == nil && s.IntN(3) == 0:
						s.note("type #%s, and wait", fleet)
						s.page.Type(fleet)
						s.page.Wait()
					case s.IntN(4) == 0:
						s.do(pick[action.Action](s, action.ShowFleet{}, action.OpenReplica{Ref: s.someRef()}, action.SelectInRun{Ref: s.someRef(), Req: s.IntN(5)}))
					default:
						s.act()
					}
					s.page.Frame(0)
					s.check()
					if s.page.ShowsFleet() {
						inFleet++
					}
				}
				if seed == 0 && inFleet < actionsASeed/10 {
					t.Errorf("only %d checks were of the fleet", inFleet)
				}
			})
		})
	}
}

// stockedFleet has the three files of a run, and one other.
func stockedFleet(t *testing.T) *stock {
	s := &stock{names: []string{"left", "middle", "right", "plain"}, files: map[string]viewertest.File{"plain": stocked(t).files["plain"]}, folds: map[string]folds{}}
	run := viewertest.Run{
		Workload: "gen:chat,sessions=4,turns=3,rate=8,think=0.4,output=8,system=48,input=40",
		Settings: "num_blocks=40 max_num_seqs=2 max_model_len=600 replicas=3 routing=round_robin",
		Options:  store.Options{Compression: store.Zstd}, Frame: 25,
	}
	for i, file := range run.Files(t) {
		s.files[s.names[i]] = file
	}
	return s
}
