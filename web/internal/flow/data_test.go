package flow

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func memoryOf(all []segment) (memory []byte) {
	for _, s := range all {
		memory = append(append(memory, make([]byte, s.address-len(memory))...), s.data...)
	}
	return memory
}

func TestJoinedSegmentsGiveTheSameMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var all []segment
	want := 1
	for address := 100; len(all) < 2000; {
		s := segment{address, bytes.Repeat([]byte{byte(1 + random.IntN(255))}, 1+random.IntN(200))}
		all, address = append(all, s), address+len(s.data)+random.IntN(50)
		if len(all)%300 == 0 {
			address, want = address+longestGap+1, want+1
		}
	}
	few, known := parseSegments(joinSegments(encodeSegments(slices.Concat(all[1000:], all[:1000]))))
	if same := bytes.Equal(memoryOf(few), memoryOf(all)); !known || len(few) != want || !same {
		t.Errorf("there are %d segments, and should be %d; the memory is the same: %t", len(few), want, same)
	}
}

func TestOtherSegmentsAreUnchanged(t *testing.T) {
	for name, section := range map[string][]byte{
		"cut short":   encodeSegments([]segment{{8, []byte("data")}, {20, []byte("more")}})[:16],
		"overlapping": encodeSegments([]segment{{8, []byte("data")}, {10, []byte("more")}}),
		"passive":     []byte("\x01\x01\x04data"),
	} {
		if got := joinSegments(section); !bytes.Equal(got, section) {
			t.Errorf("%s: % x becomes % x", name, section, got)
		}
	}
}
