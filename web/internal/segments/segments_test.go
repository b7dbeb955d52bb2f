package segments

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// Sections that are no concern of Join's.
const before, after = preamble + "\x05\x03\x01\x00\x01", "\x00\x02\x01x"

func moduleOf(all []segment) []byte {
	return append(appendSized(append([]byte(before), dataSection), encode(all)), after...)
}

func memoryOf(all []segment) (memory []byte) {
	for _, s := range all {
		memory = append(append(memory, make([]byte, s.address-len(memory))...), s.data...)
	}
	return memory
}

func TestTheMemoryIsTheSame(t *testing.T) {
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
	module, err := Join(moduleOf(all))
	if err != nil {
		t.Fatal(err)
	}
	section, rest, _ := cutSized(module[len(before)+1:])
	few, ok := parse(section)
	if !ok || len(few) != want || !bytes.Equal(memoryOf(few), memoryOf(all)) || !bytes.HasPrefix(module, []byte(before)) || string(rest) != after {
		t.Errorf("%d segments, in place of %d, have other contents or surroundings", len(few), want)
	}
}

func TestAnAddressIsWrittenWithItsSign(t *testing.T) {
	if got := encode([]segment{{64, []byte("a")}}); string(got) != "\x01\x00\x41\xc0\x00\x0b\x01a" {
		t.Errorf("got % x", got)
	}
}

func TestOtherModulesAreRefused(t *testing.T) {
	whole := moduleOf([]segment{{8, []byte("data")}})
	for name, module := range map[string][]byte{
		"text":        []byte("text"),
		"cut short":   whole[:len(before)+5],
		"overlapping": moduleOf([]segment{{8, []byte("data")}, {10, []byte("more")}}),
	} {
		if _, err := Join(module); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
