package experiment

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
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
