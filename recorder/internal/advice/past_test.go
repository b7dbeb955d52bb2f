package advice_test

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/internal/excerpt"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/internal/advice"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Each document is asked about once before the cut and once in it, so no pool helps in a simulation of the cut alone.
func TestThrashFromBeforeACutIsNotCalledBeyondHelp(t *testing.T) {
	const documents = 20
	w := &workload.Workload{Name: "twice", HashBlockSize: 4096}
	for i := range 2 * documents {
		w.Requests = append(w.Requests, workload.Request{
			ID: "q" + strings.Repeat("i", i), Row: i, Arrival: float64(i), InputLength: 4096, OutputLength: 2,
			HashIDs: []workload.HashID{workload.HashID(1 + i%documents)}, HashedTokens: 4096,
		})
	}
	whole, err := store.NewReader(open(t, recorded(t, simulation(t, w, settings("num_blocks=600 max_model_len=8192")), nil)))
	check(t, err)
	var cut bytes.Buffer
	writer, err := store.NewWriter(&cut, whole.Header, store.Options{})
	check(t, err)
	c, err := excerpt.New(whole.Header, excerpt.Options{From: documents - 0.5, To: math.Inf(1)}, writer.Write)
	check(t, err)
	check(t, errors.Join(whole.Each(c.Write), c.Close(), writer.Close()))

	result := advise(t, cut.Bytes())
	if f := find(t, result, analysis.CacheThrash); f.Status != advice.Untried || !strings.Contains(f.Advice, "before the recording") {
		t.Errorf("%s: %s", f.Status, f.Advice)
	}
	if basis := strings.Join(result.Basis, " "); !strings.Contains(basis, "No simulation has the prompts from before it") {
		t.Error(basis)
	}
}
