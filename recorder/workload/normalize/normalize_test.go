package normalize

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/internal/parity"
	"github.com/kvreel/kvreel/recorder/workload/internal/provenance"
)

func readFile(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func newJob(t testing.TB, csv, jsonl string) *Job {
	t.Helper()
	dir := provenance.Path(t.TempDir())
	j := &Job{
		PublicCSV: filepath.Join(dir, "base.csv"), PrivateJSONL: filepath.Join(dir, "base.jsonl"),
		OutputRoot: filepath.Join(dir, "out"), TP: 2, WindowSeconds: 600, BlockSize: 16,
	}
	for path, text := range map[string]string{j.PublicCSV: csv, j.PrivateJSONL: jsonl} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return j
}

func TestGolden(t *testing.T) { parity.Each(t, testGolden) }

func testGolden(t *testing.T, root string) {
	privacy := regexp.MustCompile(`"privacy": "[^"]+"`)
	for _, path := range parity.Glob(t, root+"golden/normalize/*/args.json") {
		dir := filepath.Dir(path)
		var calls map[string][]string
		if err := json.Unmarshal([]byte(readFile(t, dir, "args.json")), &calls); err != nil || len(calls) == 0 {
			t.Fatal(err)
		}
		for output, args := range calls {
			j := newJob(t, readFile(t, dir, "base.csv"), readFile(t, dir, "base.jsonl"))
			base := filepath.Dir(j.PublicCSV)
			j.OutputRoot = filepath.Join(base, output)
			for i := 0; i < len(args); i += 2 {
				switch number, _ := strconv.ParseFloat(args[i+1], 64); args[i] {
				case "--tp":
					j.TP = int(number)
				case "--base-window-seconds":
					j.WindowSeconds = number
				}
			}
			printed, err := j.Run()
			if err != nil {
				t.Fatal(err)
			}
			got := map[string]string{"stdout.txt": string(printed) + "\n"}
			for _, file := range []string{"public/frontier.csv", "public/manifest.json", "private/real_requests.jsonl"} {
				got[file] = readFile(t, j.OutputRoot, file)
			}
			for file, text := range got {
				text = privacy.ReplaceAllString(strings.ReplaceAll(text, base+"/", ""), "")
				if want := privacy.ReplaceAllString(readFile(t, dir, output, file), ""); text != want {
					t.Errorf("%s/%s/%s:\n%s\nwant\n%s", dir, output, file, text, want)
				}
			}
		}
	}
}

func checkRefused(t *testing.T, j *Job, want string) {
	t.Helper()
	if _, err := j.Run(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
	if _, err := os.Stat(j.OutputRoot); err == nil {
		t.Errorf("%q: something was written", want)
	}
}

func TestGoldenRefusals(t *testing.T) { parity.Each(t, testGoldenRefusals) }

func testGoldenRefusals(t *testing.T, root string) {
	ours := map[string]string{
		"short_prompt": "csv:3: the prompt has 15", "block_count": "2 block ids, but 33", "not_monotonic": "goes back",
		"negative_arrival": "0 or more", "arrival_mismatch": "1.0 here but 1.00000001", "payload_mismatch": "session_id is 2 here",
		"row_count": "the same requests", "schema": "the columns must be", "zero_input": "the prompt has 0",
	}
	for line := range strings.Lines(readFile(t, root, "golden/normalize/rejected.jsonl")) {
		var c map[string]string
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		checkRefused(t, newJob(t, c["base_csv"], c["base_jsonl"]), ours[c["name"]])
	}
}

const (
	publicText = "session_id,arrived_at,num_prefill_tokens,num_decode_tokens,block_hash_ids\r\n" +
		"7,0.5,20,+03,1|2\r\n\r\n8,3,32,1,\"1|18446744073709551615\""
	privateText = `{"prompt": "é", "source_index": 4, "arrived_at": 0.5000000001, "input_length": 20.9, "output_length": "3", "session_id": 7, "runtime_block_ids": [1, 2.0]}

{"source_index": 5, "arrived_at": 3, "input_length": 32, "output_length": 1, "session_id": 8, "runtime_block_ids": [1, 18446744073709551615]}
`
)

func TestExport(t *testing.T) {
	j := newJob(t, publicText, privateText)
	if err := os.MkdirAll(filepath.Join(j.OutputRoot, "private"), 0o755); err != nil {
		t.Fatal(err)
	}
	manifest, err := j.Run()
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Join(columns, ",") + "\n0.250000000000,20,+03,7,1\n1.500000000000,32,1,8,1|18446744073709551615\n"
	if got := readFile(t, j.OutputRoot, "public/frontier.csv"); got != want {
		t.Errorf("got %s", got)
	}
	want = `{"prompt":"\u00e9","source_index":4,"arrived_at":0.25,"input_length":20.9,"output_length":"3","session_id":7,"runtime_block_ids":[1,2.0]}`
	if got := readFile(t, j.OutputRoot, "private/real_requests.jsonl"); !strings.HasPrefix(got, want+"\n") {
		t.Errorf("got %s", got)
	}
	// printf '[4,20,3,7,[1,2]]\n[5,32,1,8,[1,18446744073709551615]]\n' | sha256sum
	for _, want := range []string{`"semantic_vector_sha256": "1c2c03f9a2c71a127cbe815d122e3a02ed08a812974b732038e8a0d4c75d488b"`, `"partial_prompt_count": 1`, `"frontier_full_block_count": 3`} {
		if !bytes.Contains(manifest, []byte(want)) {
			t.Errorf("%s is not in %s", want, manifest)
		}
	}
	for _, path := range []string{"private", "private/real_requests.jsonl"} {
		if info, err := os.Stat(filepath.Join(j.OutputRoot, path)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to others: %v", path, err)
		}
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"session_id,", "\ufeffsession_id,", "byte order mark"},
		{"session_id,", "Session_ID,", "base.csv:1: the columns must be exactly"},
		{"7,0.5,20,+03,1|2\r\n", "", "has 1 rows and"},
		{"+03,1|2", "+03", "base.csv:2: 4 cells under 5"},
		{"7,0.5,20", "7,0.5,20.0", "it must be an integer"},
		{"7,0.5,", "7,nan,", "finite number"},
		{"7,0.5,", "7,0.500001,", "base.csv:2: arrived_at is 0.500001 here"},
		{"8,3,32,1", "8,3,32,2", "base.csv:4: num_decode_tokens is 2 here but 1 in"},
		{"+03,1|2", "+03,1|02", "block_hash_ids is not"},
		{`"arrived_at": 3,`, `"arrived_at": Infinity,`, "3.0 here but inf"},
		{`"source_index": 5,`, "", "base.jsonl:3: source_index is missing"},
		{"[1, 2.0]", "[1, null]", "not a list of integers"},
		{"615]}", "615]", "base.jsonl:3: invalid JSON"},
	} {
		checkRefused(t, newJob(t, strings.Replace(publicText, c.from, c.to, 1), strings.Replace(privateText, c.from, c.to, 1)), c.want)
	}
	checkRefused(t, newJob(t, strings.Replace(publicText, "8,3,", "8,0,", 1), strings.Replace(privateText, ": 3,", ": 0,", 1)), "goes back")
	checkRefused(t, newJob(t, strings.Join(columns, ","), "\n\n"), "at least one")
	for size, want := range map[int]string{0: "at least 1", 8: "need 3", 21: "need 1"} {
		j := newJob(t, publicText, privateText)
		j.BlockSize = size
		checkRefused(t, j, want)
	}
}

func TestOutputNeverReplacesItsInput(t *testing.T) {
	j := newJob(t, publicText, privateText)
	if _, err := j.Run(); err != nil {
		t.Fatal(err)
	}
	j.PublicCSV = filepath.Join(j.OutputRoot, "public/frontier.csv")
	if err := os.WriteFile(j.PublicCSV, []byte(publicText), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := j.Run(); err == nil || readFile(t, j.PublicCSV) != publicText {
		t.Errorf("the input was replaced: %v", err)
	}
}

func FuzzRequest(f *testing.F) {
	line, _, _ := strings.Cut(privateText, "\n")
	f.Add(line, "0.5", "20", "1|2")
	f.Fuzz(func(t *testing.T, line, arrival, tokens, ids string) {
		r, err := parsePrivate([]byte(line))
		row := map[string]string{"arrived_at": arrival, "num_prefill_tokens": tokens, "num_decode_tokens": "3", "session_id": "7", "block_hash_ids": ids}
		if err != nil || r.join(row, "") != nil || r.project(16) != nil {
			return
		}
		written := r.privateLine(r.arrival)
		if again, err := parsePrivate(written); err != nil || !bytes.Equal(again.privateLine(again.arrival), written) {
			t.Errorf("%s does not read back: %v", written, err)
		}
	})
}

func BenchmarkNormalize(b *testing.B) {
	const rows = 2000
	ids, prompt := strings.Repeat("123456|", 99)+"7", strings.Repeat("some words ", 600)
	private := `{"source_index": 1, "arrived_at": 1.5, "input_length": 1600, "output_length": 9, "session_id": 1, "runtime_block_ids": [` +
		strings.ReplaceAll(ids, "|", ", ") + `], "prompt": "` + prompt + "\"}\n"
	j := newJob(b, strings.Join(columns, ",")+"\n"+strings.Repeat("1.5,1600,9,1,"+ids+"\n", rows), strings.Repeat(private, rows))
	b.SetBytes(int64(rows * len(private)))
	for b.Loop() {
		if _, err := j.Run(); err != nil {
			b.Fatal(err)
		}
	}
}
