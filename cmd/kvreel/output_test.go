package main

import (
	"bytes"
	"cmp"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

// The least that normalize takes.
const (
	normalizeCSV   = "arrived_at,num_prefill_tokens,num_decode_tokens,session_id,block_hash_ids\n1.0,16,4,1,1\n"
	normalizeJSONL = `{"source_index":0,"arrived_at":1.0,"input_length":16,"output_length":4,"session_id":1,"runtime_block_ids":[1]}`
)

// outputCall is a call in which OUT stands for the value of one output flag, and URL for a server.
type outputCall struct {
	line    string
	inside  string // if OUT is a folder: a file that the command writes there
	starts  string // how the file starts once unpacked; "" where the command needs a tap or the compiled viewer, or refuses zstd
	refusal string // what the command says of a recording at OUT, if not the usual
}

var outputCalls = map[string][]outputCall{
	"calibrate --output":      {{line: "calibrate demo.jsonl -o OUT", starts: "{"}},
	"convert --output":        {{line: "convert demo.jsonl -o OUT", starts: "{"}, {line: "convert demo.jsonl --format perfetto -o OUT"}},
	"demo --output":           {{line: "demo paging -o OUT", starts: "{"}},
	"longbench --csv-output":  {{line: "longbench data.json --base-url URL --chain-append-tokens 5 --csv-output OUT", starts: "req"}},
	"longbench --output":      {{line: "longbench data.json --base-url URL --chain-append-tokens 5 -o OUT", starts: "{"}},
	"normalize --output-root": {{line: "normalize --base-public-csv base.csv --base-private-jsonl base.jsonl --tp 2 --output-root OUT", inside: "public/manifest.json"}},
	"profile --cohort-output": {{line: "profile demo.jsonl --cohort-output OUT", starts: "{"}},
	"profile --output":        {{line: "profile demo.jsonl -o OUT", starts: "{"}},
	"record --output":         {{line: "record -o OUT -- true"}},
	"record --save-dir":       {{line: "record --keep 10s --save-on death --save-dir OUT -- true", refusal: "cannot write in real.zst: not a directory"}},
	"replay --output-dir":     {{line: "replay gen:chat,sessions=1 --base-url URL --vocab-size 1000 -o OUT", inside: "summary.json"}},
	"report --csv":            {{line: "report demo.jsonl --csv OUT", starts: "id,"}},
	"simulate --output":       {{line: "simulate gen:chat,sessions=1 -o OUT", starts: "{"}},
	"site --output":           {{line: "site demo.jsonl --single-file -o OUT"}},
	"sweep --output":          {{line: "sweep gen:chat,sessions=1 -o OUT", starts: "Simulated"}},
}

// namesOutput recognises an output flag, by its name or by its help.
var namesOutput = regexp.MustCompile(`^(.*-output |output |output-(dir|root|file) )|\b(write|record|save)\b.*` + "`(file|folder)`|`(file|folder)`" + `.* to (write|record|save)\b`)

// TestEveryOutputFlag walks the commands, so that a new output cannot go untested: each must leave a real recording
// alone, and compress by extension.
func TestEveryOutputFlag(t *testing.T) {
	t.Parallel()
	found := 0
	for _, cmd := range newRoot(new(bool)).Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Value.Type() != "string" || f.Shorthand != "o" && !namesOutput.MatchString(f.Name+" "+f.Usage) {
				return
			}
			found++
			name := cmd.Name() + " --" + f.Name
			if len(outputCalls[name]) == 0 {
				t.Errorf("%s names an output: write it through outfile.Create, and add a call to outputCalls", name)
			}
			for _, call := range outputCalls[name] {
				t.Run(name, func(t *testing.T) { call.check(newDesk(t)) })
			}
		})
	}
	if found != len(outputCalls) {
		t.Errorf("found %d output flags, and have calls for %d", found, len(outputCalls))
	}
}

func (c outputCall) check(d *desk) {
	d.run(0, "demo paging -o demo.jsonl")
	d.write("data.json", longbenchData(1, 50))
	d.write("base.csv", normalizeCSV)
	d.write("base.jsonl", normalizeJSONL)
	url := new(clienttest.Server).Start(d.T)
	line := func(out string) string { return strings.NewReplacer("OUT", out, "URL", url).Replace(c.line) }

	recording, err := os.ReadFile("../../web/gallery/vllm.jsonl.zst")
	d.must(err)
	victim := strings.TrimSuffix("real.zst/"+c.inside, "/")
	d.write(victim, string(recording))
	d.run(1, line("real.zst"))
	if !regexp.MustCompile(cmp.Or(c.refusal, "holds a recorded run|file already exists")).Match(d.stderr.Bytes()) || d.read(victim) != string(recording) {
		d.Errorf("a real recording was not protected: %s", &d.stderr)
	}
	if c.starts == "" {
		return
	}
	for name, compression := range map[string]string{"out.gz": "gzip", "out.zst": "zstd"} {
		d.run(0, line(name))
		file, err := input.Open(d.path(name))
		d.must(err)
		var text bytes.Buffer
		_, err = text.ReadFrom(file)
		d.must(err)
		d.must(file.Close())
		if file.Compression != compression || !strings.HasPrefix(text.String(), c.starts) {
			d.Errorf("%s starts with %.8q, and unpacks to %.40q", name, d.read(name), &text)
		}
	}
}
