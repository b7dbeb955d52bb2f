package event

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var payloads = []Payload{
	new(Header), new(Keyframe), new(Request), new(Schedule), new(Complete), new(Change), new(Gap), new(Patch),
	new(Text), new(Cue), new(Client), new(Metrics), new(Forget), new(Edge), new(Life), new(End),
}

// walk returns numbers that often go up or down by one, as ranges on a line do.
func walk(random *rand.Rand) []int32 {
	var numbers []int32
	for range random.IntN(4) {
		n, step := random.Int32N(12), random.Int32N(3)-1
		for range random.IntN(6) {
			numbers, n = append(numbers, n), max(n+step, 0)
		}
	}
	return numbers
}

// fill sets every field by reflection, so that a new field which the hand-written code lacks fails the test.
func fill(v reflect.Value, random *rand.Rand) {
	if random.IntN(5) == 0 {
		return
	}
	switch p := v.Addr().Interface().(type) {
	case *Blocks:
		*p = walk(random)
		return
	case *IDs:
		for _, id := range walk(random) {
			*p = p.Append(int64(id))
		}
		return
	case *time.Time, *map[string]any, *map[string]float64:
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), random)
		}
	case reflect.Slice:
		n := random.IntN(4)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(v.Index(i), random)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random)
	case reflect.String:
		v.SetString([]string{"stop", "a b", `"\`, "é<&>\u2028", "\n\x01\x7f"}[random.IntN(5)])
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Float64:
		t := random.NormFloat64() * math.Pow10(random.IntN(12))
		v.SetFloat([]float64{t, Round(t), math.Round(t*100) / 100, math.Trunc(t)}[random.IntN(4)])
	default:
		v.SetInt(random.Int64N(1 << random.IntN(23)))
	}
}

func flat(ids IDs) (list []int64) {
	for _, id := range ids.All() {
		list = append(list, id)
	}
	return list
}

var sameValues = cmp.Options{cmpopts.EquateEmpty(), cmp.FilterValues(func(a, b IDs) bool { return len(a)+len(b) > 0 }, cmp.Transformer("flat", flat))}

func TestLinesEqualEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var d Decoder // shared, so that memory left over from a line would show
	for i := range 60 * len(payloads) {
		kind := reflect.TypeOf(payloads[i%len(payloads)]).Elem()
		e := &Event{Step: random.IntN(99) - 1, Payload: reflect.New(kind).Interface().(Payload)}
		fill(reflect.ValueOf(&e.Time).Elem(), random)
		fill(reflect.ValueOf(e.Payload).Elem(), random)
		line, err := e.AppendLine(nil)
		if err != nil {
			t.Fatal(err)
		}
		var plain bytes.Buffer
		enc := json.NewEncoder(&plain)
		enc.SetEscapeHTML(false)
		twin := struct {
			Type    string  `json:"type"`
			Step    int     `json:"step"`
			Time    float64 `json:"timestamp"`
			Payload Payload `json:"payload"`
		}{e.Payload.Type(), e.Step, e.Time, e.Payload}
		if err := enc.Encode(twin); err != nil || plain.String() != string(line) {
			t.Fatalf("wrote\n%sand encoding/json\n%s%v", line, &plain, err)
		}
		twin.Payload = reflect.New(kind).Interface().(Payload)
		if err := json.Unmarshal(line, &twin); err != nil || !cmp.Equal(e.Payload, twin.Payload, sameValues) {
			t.Fatalf("encoding/json reads %s otherwise: %v", line, err)
		}
		// Sorted keys, as from `jq -S`, put the payload before the type.
		sorted, _ := json.MarshalIndent(map[string]any{"type": twin.Type, "step": e.Step, "timestamp": e.Time, "payload": e.Payload, "new": []int{1}}, "", " ")
		for _, text := range [][]byte{line, sorted} {
			if got, err := d.Decode(text); err != nil || !cmp.Equal(e, got, sameValues) {
				t.Fatalf("%s\n%v\n%s", text, err, cmp.Diff(e, got, sameValues))
			}
		}
	}
}

func TestIDsEqualAPlainList(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var ids IDs
		var plain []int64
		for _, id := range walk(random) {
			ids, plain = ids.Append(int64(id)), append(plain, int64(id))
		}
		from := random.IntN(len(plain) + 1)
		to := from + random.IntN(9)
		ids, plain = slices.Clone(ids).AppendRange(ids, from, to), append(plain, plain[from:min(to, len(plain))]...)
		if at := random.IntN(len(plain) + 1); !slices.Equal(flat(ids), plain) || ids.Len() != len(plain) || ids.At(at) != append(plain, 0)[at] {
			t.Fatalf("%v is not %v", ids, plain)
		}
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		`{"payload":{}}`: `no "type"`,
		`{"type":"cue","payload":{},"type":"header"}`:                           "two types",
		`{"type":"end","timestamp":NaN}`:                                        `column 27, at "timestamp": expected a number`,
		`{"type":"end","timestamp":1e14}`:                                       "out of range",
		`{"type":"end","step":1.5}`:                                             "whole number",
		`{"type":"end"} x`:                                                      "unexpected text",
		`{"type":"request","payload":{"arrival":-1e308}}`:                       "out of range",
		`{"type":"request","payload":{"ids":[[1,9000000000]]}}`:                 "more than 33554432 identities",
		`{"type":"request","payload":{"ids":[[0,5]]}}`:                          "must be positive",
		`{"type":"keyframe","payload":{"free":[[0,9000000000]]}}`:               "from 0 to 8388607",
		`{"type":"keyframe","payload":{"free":[-1]}}`:                           "from 0 to 8388607",
		`{"type":"keyframe","payload":{"steps":[{"start":1e300}]}}`:             "out of range",
		`{"type":"schedule","payload":{"grants":[[1]]}}`:                        "array of 2 numbers, not 1",
		`{"type":"client","payload":{"token_times":[1e300]}}`:                   "out of range",
		`{"type":"client","payload":{"generated":-1}}`:                          "from 0 to 67108864",
		`{"payload":{"settings":{"num_blocks":"many"}},"type":"header"}`:        `"settings.num_blocks" cannot be string`,
		`{"type":"patch","payload":{"report":{"duration_ms":1e300},"gone":[]}}`: "out of range",
	} {
		if _, err := new(Decoder).Decode([]byte(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, not %s", line, err, want)
		}
	}
	for _, e := range []Event{{}, {Time: math.NaN(), Payload: &End{}}, {Payload: &Client{Sent: math.Inf(1)}}} {
		if line, err := e.AppendLine([]byte("kept")); err == nil || string(line) != "kept" {
			t.Errorf("%+v was written as %s", e, line)
		}
	}
}

// FuzzDecode requires any line that is accepted to be JSON, and to be written in a form that then stays the same.
func FuzzDecode(f *testing.F) {
	for _, name := range []string{"every", "imported"} {
		text, err := os.ReadFile("../store/testdata/v1/" + name + ".jsonl")
		if err != nil {
			f.Fatal(err)
		}
		for line := range bytes.Lines(text) {
			f.Add(line)
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var d Decoder
		sameAsAnyLine(t, &d, text)
		e, err := d.Decode(text)
		if err != nil {
			return
		}
		first, err := e.AppendLine(nil)
		if err != nil || !json.Valid(text) {
			t.Fatalf("%q was accepted: %v", text, err)
		}
		if e, err = d.Decode(first); err != nil {
			t.Fatalf("%s: %v", first, err)
		}
		if second, _ := e.AppendLine(nil); !bytes.Equal(first, second) {
			t.Fatalf("%sbecame\n%s", first, second)
		}
	})
}
