package py

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestRepr(t *testing.T) {
	for want, f := range map[string]float64{
		"0.0": 0, "-0.0": math.Copysign(0, -1), "12.0": 12, "0.0001": 1e-4, "9.9e-05": 9.9e-5, "1e+16": 1e16, "1.5e+300": 1.5e300,
		"9999999999999998.0": 9999999999999998, "0.3333333333333333": 1.0 / 3, "inf": math.Inf(1), "-inf": math.Inf(-1), "nan": math.NaN(),
	} {
		if got := Repr(f); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// The expected texts are Python 3's.
func TestLoadsThenDumps(t *testing.T) {
	const mixed = `{"k":1, "e":[], "o":{"z":{}, "a":[1,2]}, "k":3}`
	for _, c := range []struct {
		in    string
		style Style
		want  string
	}{
		{mixed, Style{}, `{"k": 3, "e": [], "o": {"z": {}, "a": [1, 2]}}`},
		{mixed, Style{Compact: true, SortKeys: true}, `{"e":[],"k":3,"o":{"a":[1,2],"z":{}}}`},
		{`{"b":[1,[]],"a":{}}`, Style{Indent: 2, SortKeys: true}, "{\n  \"a\": {},\n  \"b\": [\n    1,\n    []\n  ]\n}"},
		{`[1E2,-0,-0.0,1.50,1e999,NaN,-Infinity,99999999999999999999999]`, Style{Compact: true},
			`[100.0,0,-0.0,1.5,Infinity,NaN,-Infinity,99999999999999999999999]`},
		{`"<é🙂>&\/\u007F\u0001\t\"\\"`, Style{}, `"<\u00e9\ud83d\ude42>&/\u007f\u0001\t\"\\"`},
		{`"\uD83D x \ude42\ud83d\ud83d\ude42"`, Style{}, `"\ud83d x \ude42\ud83d\ud83d\ude42"`},
	} {
		v, err := Loads([]byte(c.in))
		if got := string(Dumps(v, c.style)); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.in, got, err, c.want)
		}
	}
}

// FuzzLoads holds Loads to encoding/json's idea of what is valid, and Dumps to writing what it reads back.
func FuzzLoads(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2.5,"\ud800\n"],"a":null}`, `[1,]`, `{"a" 1}`, `01`, `1.`, `"\x"`, "\"\n\"", `{} x`, `"\u12"`, ``} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := Loads([]byte(text))
		comparable := utf8.ValidString(text) && len(text) < 400 && !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity")
		if comparable && json.Valid([]byte(text)) != (err == nil) {
			t.Fatalf("Loads: %v", err)
		}
		if err != nil {
			return
		}
		once := Dumps(v, Style{})
		if v, err = Loads(once); err != nil || string(Dumps(v, Style{})) != string(once) {
			t.Errorf("%s does not read back: %v", once, err)
		}
	})
}
