package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/input"
)

func TestPlainIDsAreWhatAnyListGives(t *testing.T) {
	pieces := []string{"7", "7", "0", "120", "999999999999999999", ",", ",", ", ", ", ", " ", "-", ".", "[", "]", "x"}
	random, text := rand.New(rand.NewPCG(1, 0)), []byte(nil)
	for range 3000 {
		list := ""
		for range random.IntN(6) {
			list += pieces[random.IntN(len(pieces))]
		}
		text = fmt.Appendf(text, "{\"ids\": [%s]}\n{\"ids\": \"[%[1]s]\"}\n", list)
	}
	f, err := input.NewReader("t", strings.NewReader("{\"ids\": [1]}\n"+string(text)))
	if err != nil {
		t.Fatal(err)
	}
	table, err := f.Table(func(input.Row) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	rd, taken := &reader{w: &Workload{}}, 0
	for row, err := table.Next(); err == nil || isRowFault(err); row, err = table.Next() {
		cell := row.Get("ids")
		if got, plain := appendPlainIDs(nil, cell.Text()); plain {
			taken++
			if err := rd.readAnyIDs(cell); err != nil || !slices.Equal(got, rd.scratch) {
				t.Fatalf("%s gave %v, want %v, %v", cell.JSON(), got, rd.scratch, err)
			}
		}
	}
	if taken < 300 {
		t.Errorf("only %d lists were plain", taken)
	}
}
