package scan

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var samples = []string{
	`{"a":[1,-2.5e3,true,false,null],"b\u00e9\n":{"c":"\ud83d\ude00 é"}}`, `[0, 1,2, 30,4,-5,2147483647]`, `[1,2147483648]`,
	`[true,false, true, false,true,null,false,true]`, `"a\"b"`, `-0`, `120`, `12.0`, `1e3`, `9007199254740992`, `0.1`, `1e999`, `null`, `[]`, ` true `,
	`6984.036175`, `1234567.7654321`, `0.00000001`, `1234567`, `"a plain string of some length"`, `{"short":1, "a_key_of_three_words_":{"":2}}`,
	"[" + strings.Repeat("true,", 30) + strings.Repeat("false, ", 20) + strings.Repeat("true, ", 9) + strings.Repeat("false,", 14) + "true]",
}

// agree requires each method to accept what encoding/json accepts, with the same value.
func agree(t *testing.T, text []byte) {
	t.Helper()
	read := func(f func(*Scanner)) bool {
		var s Scanner
		s.Reset(text)
		f(&s)
		return s.End() == nil
	}
	if deep := strings.Count(string(text), "[")+strings.Count(string(text), "{") > maxDepth; !deep && read(func(s *Scanner) { s.Skip() }) != json.Valid(text) {
		t.Fatalf("Skip disagrees on %q", text)
	}
	var gotText, wantText string
	if read(func(s *Scanner) { gotText = s.String() }) != (json.Unmarshal(text, &wantText) == nil) || (json.Valid(text) && gotText != wantText) {
		t.Fatalf("String of %q is %q", text, gotText)
	}
	whole := func(f, limit float64) bool { return f == math.Trunc(f) && f >= -limit && f <= limit }
	var got, want float64
	isNumber := json.Unmarshal(text, &want) == nil
	if read(func(s *Scanner) { got = s.Float() }) != isNumber || (isNumber && got != want) {
		t.Fatalf("Float of %q is %g", text, got)
	}
	if ok := read(func(s *Scanner) { got = float64(s.Int()) }); ok != (isNumber && whole(want, 1<<53)) || (ok && got != want) {
		t.Fatalf("Int of %q is %g", text, got)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(text, &fields) == nil {
		keys := map[string]bool{}
		read(func(s *Scanner) {
			for ok := s.Object(); ok; ok = s.NextField() {
				keys[string(s.Key())] = true
				s.Skip()
			}
		})
		if len(text) < maxDepth && !maps.EqualFunc(keys, fields, func(bool, json.RawMessage) bool { return true }) {
			t.Fatalf("the keys of %q are %v", text, keys)
		}
	}
	var gotBools, wantBools []bool
	if ok := read(func(s *Scanner) { gotBools = s.AppendBools(nil) }); ok != (json.Unmarshal(text, &wantBools) == nil) || (ok && !slices.Equal(gotBools, wantBools)) {
		t.Fatalf("AppendBools of %q is %v", text, gotBools)
	}
	var gotInts []int32
	var numbers []float64
	areInts := json.Unmarshal(text, &numbers) == nil && !slices.ContainsFunc(numbers, func(f float64) bool { return !whole(f, 1<<31) || f == 1<<31 })
	ok := read(func(s *Scanner) { gotInts = s.AppendInts(nil) })
	if ok != areInts || (ok && !slices.EqualFunc(gotInts, numbers, func(n int32, f float64) bool { return float64(n) == f })) {
		t.Fatalf("AppendInts of %q is %v", text, gotInts)
	}
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	const alphabet = "{}[]\",:\\ \n01-+.eEtfnu\x00\xff"
	random := rand.New(rand.NewPCG(1, 2))
	for range 30_000 {
		text := []byte(samples[random.IntN(len(samples))])
		for range random.IntN(3) {
			at := random.IntN(len(text) + 1)
			text = slices.Replace(text, at, min(at+random.IntN(2), len(text)), []byte{alphabet[random.IntN(len(alphabet))]}[:random.IntN(2)]...)
		}
		agree(t, text)
		agree(t, append(text, "                "...)) // the word-at-a-time paths keep away from the end
	}
}

func FuzzScanner(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	f.Fuzz(agree)
}

func TestFailuresGiveTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		`{"count": NaN}`:           `column 11, at "count": expected a JSON value`,
		strings.Repeat("[", 1<<20): "nested more than 200 deep",
	} {
		var s Scanner
		s.Reset([]byte(text))
		if s.Skip(); s.End() == nil || !strings.Contains(s.End().Error(), want) {
			t.Errorf("got %v, not %s", s.End(), want)
		}
	}
}

func TestShortFloatsRoundAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		text := strconv.FormatFloat(random.Float64()*math.Pow10(random.IntN(8)), 'f', 1+random.IntN(7), 64)
		var s Scanner
		s.Reset([]byte(text + `,"payload":{"ops"`))
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := s.shortFloat(); !ok || got != want {
			t.Fatalf("%s gives %v, %v", text, got, ok)
		}
	}
}
