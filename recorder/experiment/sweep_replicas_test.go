package experiment

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/sim"
)

func TestFewestFindsEveryThreshold(t *testing.T) {
	for _, most := range []int{1, 16, 17, 100, 256} {
		for need := 1; need <= most+1; need++ {
			tries := 0
			got := orFatal(fewest(most, func(n int) (bool, error) { tries++; return n >= need, nil }))(t)
			if want := need % (most + 1); got != want || tries > 27 {
				t.Fatalf("up to %d: got %d in %d tries, want %d", most, got, tries, want)
			}
		}
	}
	if got := orFatal(fewest(256, func(n int) (bool, error) { return n == 3 || n > 8, nil }))(t); got != 3 {
		t.Errorf("where more replicas hurt: got %d", got)
	}
}

const fleetTraffic = "gen:chat,sessions=24,turns=2,rate=60,think=0.2,output=20"

var smallReplica = map[string]string{"num_blocks": "200", "max_num_seqs": "4"}

func TestSearchForReplicasAgreesWithAGrid(t *testing.T) {
	w, slo := generatedWhatIf(t, fleetTraffic, smallReplica), &SLO{TTFT: 0.05, Attainment: 0.9}
	routings := Axis{"routing", []string{"round_robin", "consistent_hash"}}
	found := swept(t, w, slo, routings, Axis{"replicas", []string{"auto"}})
	for _, row := range found.Rows {
		counts := Axis{Setting: "replicas"}
		for n := 1; n <= row.GPUs; n++ {
			counts.Values = append(counts.Values, strconv.Itoa(n))
		}
		grid := swept(t, w, slo, Axis{"routing", []string{row.Routing}}, counts)
		if last := grid.Rows[len(grid.Rows)-1]; row.GPUs < 3 || row.TooFew || grid.Fewest != last || last.HitRate != row.HitRate || last.Attainment != row.Attainment {
			t.Errorf("the search found\n%sand a grid\n%s", found.Table(), grid.Table())
		}
		most := 0
		for _, replica := range row.Replicas {
			most = max(most, replica.Requests)
		}
		if float64(row.BusiestShare) != float64(most)/48 || row.GPUs < found.Best.GPUs {
			t.Errorf("got\n%s", found.Table())
		}
		want := fmt.Sprintf("With routing=%s it takes %d replicas", row.Routing, row.GPUs)
		if said := strings.Join(found.Conclusions(), "\n"); !strings.Contains(said, want) {
			t.Errorf("got %s, want %s", said, want)
		}
	}
}

func TestNoNumberOfReplicasIsEnough(t *testing.T) {
	s := swept(t, generatedWhatIf(t, fleetTraffic, smallReplica), &SLO{TTFT: 0.001, Attainment: 0.9, FindRate: true}, Axis{"replicas", []string{"auto"}})
	if said := s.Conclusions()[0]; !s.Rows[0].TooFew || s.Best != nil || s.Fewest != nil || !strings.Contains(said, "no number of replicas is enough") {
		t.Errorf("got\n%s%s", s.Table(), said)
	}
}

func TestFiguresOfReplicasAreThoseOfTheReport(t *testing.T) {
	trial := orFatal(generatedWhatIf(t, fleetTraffic, smallReplica).Trial(map[string]string{"replicas": "3", "routing": "power_of_two"}))(t)
	var files []*analysis.Analysis
	var emits []sim.Emit
	for _, h := range trial.simulation().Headers() {
		a := orFatal(analysis.New(h))(t)
		files, emits = append(files, a), append(emits, a.Apply)
	}
	figures, _, err := SimulateReplicas(t.Context(), trial.simulation(), emits, nil)
	if err != nil {
		t.Fatal(err)
	}
	report := orFatal(analysis.NewRun(files))(t).Summary(analysis.Range{})
	checkNear(t, "the busiest share", figures.BusiestShare, report.BusiestShare, 1e-9)
	for rank, replica := range figures.Replicas {
		own := files[rank].Summary(analysis.Range{})
		checkNear(t, replica.Name+"'s hit rate", replica.HitRate, own.HitRate, 1e-9)
		checkNear(t, replica.Name+"'s TTFT", replica.TTFT.Mean, own.TTFT.Mean, 1e-6)
	}
	figures.Replicas, figures.BusiestShare = nil, 0
	checkSame(t, "the run", figures, report.Summary)
}
