package workload

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/input"
)

func read(text string, options Options) (*Workload, error) {
	f, err := input.NewReader("t", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(f, options)
}

// dump writes each request as id@arrival:input+output, then its session and its prompt's pieces if it has them.
func dump(w *Workload) string {
	var requests []string
	for i := range w.Requests {
		r := &w.Requests[i]
		text := fmt.Sprintf("%s@%v:%d+%d", r.ID, r.Arrival+float64(r.ArrivalStep), r.InputLength, r.OutputLength)
		if r.Session != "" {
			text += " s" + r.Session
		}
		for name, tokens := range w.PromptBlocks(r) {
			if len(r.HashIDs) > 0 {
				text += fmt.Sprintf(" %s*%d", name, tokens)
			}
		}
		requests = append(requests, text)
	}
	return strings.Join(requests, "; ")
}

var samples = []struct{ format, text, unit, want string }{
	{"mooncake", `{"timestamp": 500, "input_length": 600, "output_length": 3, "hash_ids": [0, 1]}
{"timestamp": 1501, "input_length": 512, "output_length": 4, "hash_ids": [0]}`, "ms", "0@0:600+3 0*512 1*88; 1@1.001:512+4 0*512"},
	{"bailian", `{"chat_id": 5, "parent_chat_id": -1, "timestamp": 1.5, "input_length": 20, "output_length": 3, "turn": 1, "hash_ids": [7, 7]}
{"chat_id": 6, "parent_chat_id": 2, "timestamp": 2, "input_length": 3, "output_length": 1, "turn": 4, "hash_ids": [1]}
{"chat_id": 9, "parent_chat_id": 5, "timestamp": 4, "input_length": 32, "output_length": 3, "turn": 2, "hash_ids": [7, 8]}
{"chat_id": 11, "parent_chat_id": 9, "timestamp": 5, "input_length": 1, "output_length": 3, "turn": 3, "hash_ids": [2]}`,
		"s", "5@0:20+3 s5 7*16 7*4; 6@0.5:3+1 s2 1*3; 9@2.5:32+3 s5 7*16 8*16; 11@3.5:1+3 s5 2*1"},
	{"sidecar", `{"request_id": 3, "timestamp": 2, "input_length": 9, "output_length": 2, "hash_ids": [-1, 18446744073709551615, 4], "block_token_counts": [4, 1, 4]}`,
		"s", "3@0:9+2 -1*4 18446744073709551615*1 4*4"},
	{"frontier", "arrived_at,num_prefill_tokens,num_decode_tokens,session_id,block_hash_ids\n0.0,40,0,7,11|22\n2.5,32,2,8,\"[11, 23]\"\n",
		"s", "0@0:40+1 s7 11*16 22*16 request 0*8; 1@2.5:32+2 s8 11*16 23*16"},
	{"private", `{"source_index": 0, "arrived_at": 1, "input_length": 17, "output_length": 2, "session_id": 0, "runtime_block_ids": [1, 2], "prompt": "x"}`,
		"s", "0@0:17+2 s0 1*16 2*1"},
	{"cohort", `{"arrival_s": 3.0, "hash_ids": [1], "input_tokens": 5, "output_tokens": 2, "row_id": "8"}`, "s", "8@0:5+2 1*5"},
	{"vidur", "arrived_at,num_prefill_tokens,num_decode_tokens\n0.0,374,44\n4.25,396,109\n", "s", "0@0:374+44; 1@4.25:396+109"},
	{"vidur", "num_prefill_tokens,num_decode_tokens,num_total_tokens,pd_ratio\n30,10,40,3.0\n8,2,10,4.0\n", "", "0@0:30+10; 1@0:8+2"},
	{"azure", "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2023-12-31 23:59:59.2500000,374,44\r\n2024-01-01 00:00:01.0000001,5,6",
		"date", "0@0:374+44; 1@1.7500001:5+6"},
	{"azure", "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-12 00:00:00.001163+00:00,1,2\n2024-05-12 02:00:01.001163+02:00,3,4\n", "date", "0@0:1+2; 1@1:3+4"},
	{"burstgpt", "Timestamp,Session ID,Elapsed time,Model,Request tokens,Response tokens,Total tokens,Log Type\n" +
		"19440028.0,ab-1,50,GPT-4,17,5,22,Conversation log\n19440096.0,,7,GPT-4,12,1,13,API log\n", "s", "0@0:17+5 sab-1; 1@68:12+1"},
	{"scenario", `{"config": {"block_size": 4}, "requests": [{"id": "B", "arrival_step": 3, "input_length": 2, "output_length": 1},
		{"id": "A", "arrival_step": 1, "input_length": 6, "output_length": 2, "hash_ids": [1, 2]}]}`, "step", "A@1:6+2 1*4 2*2; B@3:2+1"},
}

func TestFormatsAreRecognised(t *testing.T) {
	for _, s := range samples {
		for _, named := range []string{"", s.format} {
			w, err := read(s.text, Options{Format: named})
			if err != nil {
				t.Errorf("%s: %v", s.format, err)
			} else if w.Format != s.format || w.TimeUnit != s.unit || dump(w) != s.want {
				t.Errorf("got %s in %q: %s\nwant %s in %q: %s", w.Format, w.TimeUnit, dump(w), s.format, s.unit, s.want)
			}
		}
	}
}

const vidurHeader = "arrived_at,num_prefill_tokens,num_decode_tokens\n"

func TestOptions(t *testing.T) {
	const unsorted = vidurHeader + "4,1,1\n2,2,2\n8,3,3\n2,4,4\n"
	const ids = `{"timestamp": 0, "input_length": 100, "output_length": 1, "hash_ids": [1, 2]}`
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{unsorted, Options{}, "0@0:2+2; 1@0:4+4; 2@2:1+1; 3@6:3+3"},
		{unsorted, Options{Limit: 2}, "0@0:2+2; 1@0:4+4"},
		{unsorted, Options{Limit: 2, FileOrder: true}, "0@0:1+1; 1@-2:2+2"},
		{unsorted, Options{TimeScale: 0.5, TimeUnit: "ms"}, "0@0:2+2; 1@0:4+4; 2@0.001:1+1; 3@0.003:3+3"},
		{unsorted, Options{AsWritten: true, Limit: 1}, "0@2:2+2"},
		{ids, Options{}, "0@0:100+1 1*64 2*36"},
		{ids, Options{HashBlockSize: 16}, "0@0:100+1 1*16 2*16 request 0*68"},
		{vidurHeader + "1700000000000,1,1\n1700000000250,1,1\n", Options{}, "0@0:1+1; 1@0.25:1+1"},
		{vidurHeader + "1700000000000001,1,1\n1700000004314580,1,1\n", Options{}, "0@0:1+1; 1@4.314579:1+1"},
		{"chat_id;parent_chat_id;input_length;output_length\n1,0000;-1,0000;5;6\n2,0000;1,0000;7;8\n", Options{}, "1@0:5+6 s1; 2@0:7+8 s1"},
	} {
		if w, err := read(c.text, c.options); err != nil {
			t.Errorf("%+v: %v", c.options, err)
		} else if dump(w) != c.want {
			t.Errorf("%+v: got %s, want %s", c.options, dump(w), c.want)
		}
	}
}

func TestRequestRateKeepsOrderAndMeetsTheRate(t *testing.T) {
	w := mustLoad(t, "gen:bursts,size=2000", Options{RequestRate: 50})
	if rate := 6000 / w.Requests[5999].Arrival; math.Abs(rate-50) > 2.5 {
		t.Errorf("the rate is %v", rate)
	}
	for i, r := range mustLoad(t, "gen:bursts,size=2000", Options{}).Requests {
		if r.InputLength != w.Requests[i].InputLength {
			t.Fatalf("request %d changed", i)
		}
	}
}

func TestUnusableRowsAreCountedWithTheirPlace(t *testing.T) {
	w, err := read(vidurHeader+"0,1,1\n1,NaN,1\n2,-4,1\n3,1,0\n4,1,0\nsoon,1,1\n5,1,1,9\n6,1.5,1\n7,2,2\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	warnings := strings.Join(w.Warnings(), "\n")
	if dump(w) != "0@0:1+1; 1@7:2+2" || w.SkippedRows() != 7 {
		t.Errorf("got %s\n%s", dump(w), warnings)
	}
	for _, want := range []string{`t:3: num_prefill_tokens "NaN" is not a number`, `t:4: num_prefill_tokens "-4" is negative`,
		"skipped 2 rows; the first is t:5: num_decode_tokens is 0", "t:7: arrived_at", "t:8: malformed", "t:9:"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("%q is not in\n%s", want, warnings)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		vidurHeader:                                         "has no requests",
		vidurHeader + "0,0,0\n":                             "no row of this vidur file can be used",
		vidurHeader + "0,1e12,1\n":                          "t:2: num_prefill_tokens \"1e12\" is over the limit",
		vidurHeader + "0,1,1\n9e9,1,1":                      "over the limit: request \"1\" (row 2)",
		`{"input_length": [1, 2], "output_length": [1, 2]}`: `orient="records"`,
		`{"data": [{"timestamp": 0, "input_length": 1, "output_length": 1}]}`: `inside the key "data"`,
		"a,b\n1,2\n": "input_length and output_length",
		`{"input_length": {"0": 1}, "output_length": {"0": 1}}`:                               `orient="records"`,
		`{"config": {}, "requests": [{"input_length": 4, "output_length": 0}]}`:               "requests[0]: output_length \"0\" must be at least 1",
		"TIMESTAMP,ContextTokens,GeneratedTokens\n01/02/2024 10:00,1,1\n01/03/2024 10:00,1,1": "t:3: TIMESTAMP \"01/03/2024 10:00\" is ambiguous",
		`{"config": {"watermark": NaN}, "requests": []}`:                                      `config: watermark "NaN" is not a finite number`,
		`{"columns": ["input_length"], "index": [0], "data": [[1]]}`:                          `orient="records"`,
		`[{"_id": "1", "question": "?", "choice_A": "a", "context": "text"}]`:                 "kvreel longbench",
	} {
		if _, err := read(text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhatWouldNotFitInMemoryIsRefused(t *testing.T) {
	if found := memory(); !(found > 0) {
		t.Errorf("the memory is taken to be %v", found)
	}
	defer func(found func() float64) { memory = found }(memory)
	memory = func() float64 { return 1e8 }
	long := ""
	for req := 1; req < 9; req++ {
		long += line("request", 0, fmt.Sprintf(`{"req":%d,"prompt_len":16000000,"ids":[[1,4000000]]}`, req))
	}
	_, rows := read(vidurHeader+strings.Repeat("0,1,1\n", 340_000), Options{})
	_, blocks := read(recordedHeader+long, Options{})
	_, generated := Load("gen:documents,requests=10000", Options{})
	for _, err := range []error{rows, blocks, generated} {
		if !errors.Is(err, input.ErrLimit) || !strings.Contains(err.Error(), "0.1 GB of memory") {
			t.Errorf("got %v", err)
		}
	}
	if w := mustRead(t, vidurHeader+strings.Repeat("0,1,1\n", 340_000), Options{Limit: 5}); len(w.Requests) != 5 {
		t.Errorf("a limit left %d requests", len(w.Requests))
	}
}

func TestFixtureFolder(t *testing.T) {
	dir := t.TempDir()
	if _, err := Load(dir, Options{}); err == nil || !strings.Contains(err.Error(), SidecarFile) {
		t.Errorf("an empty folder: %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, SidecarFile), []byte(samples[2].text), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := dump(mustLoad(t, dir, Options{})); got != samples[2].want {
		t.Errorf("got %s", got)
	}
	if err := os.WriteFile(filepath.Join(dir, "engine.json"), []byte("\ufeff{\n\"block_size\": 16.0, \"gpu\": null}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := string(mustLoad(t, dir, Options{}).Config); got != `{"block_size":16,"gpu":null}` {
		t.Errorf("got %s", got)
	}
}

// checkUsable fails unless w keeps the promises that the simulator and the replay driver rely on.
func checkUsable(t *testing.T, w *Workload) {
	t.Helper()
	ids, index := map[string]bool{}, w.Index(16)
	for i := range w.Requests {
		r, tokens := &w.Requests[i], 0
		for _, n := range w.PromptBlocks(r) {
			tokens += n
		}
		if ids[r.ID] || r.InputLength < 1 || r.OutputLength < 1 || tokens != r.InputLength || !(r.Arrival >= w.Requests[max(i-1, 0)].Arrival) ||
			r.Arrival < 0 || index.Requests[i].Len() != (r.InputLength+r.OutputLength)/16 {
			t.Fatalf("request %d is not usable: %+v", i, r)
		}
		ids[r.ID] = true
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range samples {
		f.Add(s.text)
	}
	f.Add("Title\n\nTIMESTAMP;ContextTokens;GeneratedTokens\n16.11.2023 6:15:46,68 PM;1.234;\"5\"\n")
	f.Add(observedRecording)
	f.Fuzz(func(t *testing.T, text string) {
		w, err := read(text, Options{})
		if err == nil {
			checkUsable(t, w)
		} else if _, placed := errors.AsType[*input.Error](err); !placed {
			t.Errorf("the error names no file: %v", err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	var azure, mooncake strings.Builder
	azure.WriteString("TIMESTAMP,ContextTokens,GeneratedTokens\n")
	for i := range 50_000 {
		fmt.Fprintf(&azure, "2024-05-12 00:%02d:%02d.%06d+00:00,%d,%d\n", i/1000, i%1000/20, i%20, i%4000+1, i%300+1)
		fmt.Fprintf(&mooncake, `{"timestamp": %d, "input_length": 12288, "output_length": 343, "hash_ids": [%s%d]}`+"\n", i, strings.Repeat("182790, ", 23), i)
	}
	for name, text := range map[string]string{"azure": azure.String(), "mooncake": mooncake.String()} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := read(text, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
