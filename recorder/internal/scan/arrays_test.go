package scan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestWordAtATimeEqualsEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30_000 {
		numbers, most := make([]int32, random.IntN(20)), []int32{2, 10, 1000, 10_000_000, 1 << 30}[random.IntN(5)]
		for i := range numbers {
			numbers[i] = random.Int32N(most)
		}
		text, _ := json.Marshal(numbers)
		if random.IntN(2) == 0 {
			const others = "0:/, *+-\xf9\xb1\xca"
			text[random.IntN(len(text))] = others[random.IntN(len(others))]
		}
		var s Scanner
		var want []int32
		s.Reset(text)
		got, err := s.AppendInts(nil), json.Unmarshal(text, &want)
		if (err == nil) != (s.End() == nil) || (err == nil && !slices.Equal(got, want)) {
			t.Fatalf("%q gives %v, %v and not %v, %v", text, got, s.End(), want, err)
		}
	}
}

func TestGrowingIntsEqualsAppendInts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var growing GrowingInts
	var numbers []string
	for range 30_000 {
		numbers = numbers[:len(numbers)-random.IntN(len(numbers)+1)*(random.IntN(8)/7)]
		for range random.IntN(3) {
			numbers = append(numbers, []string{"1", "12", " 123", "1234567", "7.0", "null"}[random.IntN(6)])
		}
		text := []byte("[" + strings.Join(numbers, ",") + "]        ")
		if random.IntN(10) == 0 {
			text[random.IntN(len(text))] = "1,]x"[random.IntN(4)]
		}
		var s, plain Scanner
		s.Reset(text)
		plain.Reset(text)
		if got, want := fmt.Sprint(growing.Read(&s), s.End()), fmt.Sprint(plain.AppendInts(nil), plain.End()); got != want {
			t.Fatalf("%s gives %s and not %s", text, got, want)
		}
	}
}

func TestShortArraysEqualEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const limit = 5_000_000
	quick := 0
	for range 20_000 {
		numbers := make([]int, random.IntN(4))
		for i := range numbers {
			numbers[i] = random.IntN(1 << random.IntN(30))
		}
		text, _ := json.Marshal(numbers)
		if random.IntN(2) == 0 {
			const others = "0:/,[] -.e"
			text[random.IntN(len(text))] = others[random.IntN(len(others))]
		}
		var s Scanner
		var got, want []int
		text = append(text, strings.Repeat(" ", random.IntN(24))...)
		s.Reset(text)
		if n := s.LoneInt(limit); n != 0 {
			got = []int{n}
		} else if first, second, ok := s.ShortPair(); ok {
			got = []int{first, second}
		}
		if got == nil && s.pos == 0 {
			continue
		}
		quick++
		if err := json.Unmarshal(text[:s.pos], &want); err != nil || !slices.Equal(got, want) || (len(got) == 1 && got[0] >= limit) {
			t.Fatalf("%q gives %v and not %v, %v", text, got, want, err)
		}
	}
	if quick < 2000 {
		t.Errorf("only %d arrays were read", quick)
	}
}
