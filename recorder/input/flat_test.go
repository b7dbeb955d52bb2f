package input

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestFlatRowsAreWhatThePlainWayGives(t *testing.T) {
	lines := []string{
		`{"timestamp": 0, "input_length": 6758, "hash_ids": [0, 10, -2]}`,
		"{\"a\":-0.5,\"id\":\"é, [x]\",\"none\":[],\"\":[1.25]}\r",
	}
	const alphabet = "{}[]\",: \t\r\\-+.e019x\x00\xff"
	var l locale
	random, taken := rand.New(rand.NewPCG(1, 0)), 0
	for i := range 20_000 {
		line := []byte(lines[i%len(lines)])
		for range i / len(lines) % 4 {
			at, c := 1+random.IntN(len(line)-1), alphabet[random.IntN(len(alphabet))]
			line = slices.Replace(line, at, at+random.IntN(2), []byte{c}[:random.IntN(2)]...)
		}
		got, ok := flatRow(string(line), &l)
		if !ok && i < len(lines) {
			t.Fatalf("%q was not taken", line)
		} else if !ok {
			continue
		}
		taken++
		if want, err := objectRow(line, &l); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q gave %v, want %v, %v", line, got, want, err)
		}
	}
	if taken > 19_000 {
		t.Errorf("%d lines were taken, so few were damaged", taken)
	}
}
