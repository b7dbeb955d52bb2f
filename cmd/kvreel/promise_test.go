package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

var extendPromise = flag.Bool("promise", false, "add new flags and JSON keys to testdata/promised.txt")

// promisedCalls print JSON; URL stands for a server. Between them they reach the keys that only some inputs bring out.
var promisedCalls = []string{
	"demo --list --json",
	"demo preemption -o scene.jsonl",
	"simulate gen:bursts,size=20,every=10 --num-blocks 2000 -o run.jsonl --json",
	"check faulty.jsonl --json", "check --simulate scene.jsonl --json",
	"report scene.jsonl --json", "report every.jsonl --json", "report scene.jsonl run.jsonl --json",
	"report every.jsonl --request secret-2 --json", "report every.jsonl --block 1 --json",
	"simulate gen:bursts,size=40 --num-blocks 2000 --max-num-seqs 2 -o tight.jsonl", "report tight.jsonl --json",
	"report run.jsonl tight.jsonl --json", // like for like, so with verdicts
	"simulate gen:chat,sessions=8 --num-blocks 200 --max-model-len 3000 --num-speculative-tokens 2 --kv-offloading-size 0.2 -o features.jsonl",
	"report features.jsonl --json",
	"demo mamba -o mamba.jsonl", "report mamba.jsonl --request B --json",
	"demo drafts -o drafts.jsonl", "report drafts.jsonl --request A --json",
	"simulate gen:chat,sessions=4,output=10 --replicas 3 --num-blocks 200 --max-model-len 3000 -o replicas",
	"report replicas --no-trials --json", "report replicas --request req-5 --json",
	"calibrate run.jsonl --json",
	"sweep scene.jsonl --max-num-seqs 2,8 --slo ttft=1s --json",
	"profile gen:chat,sessions=5 --json",
	"calibrate run.jsonl -o -", // the timing file
	"replay sent -o replayed --vocab-size 32000 --base-url URL",
	"replay failing -o failed --vocab-size 32000 --base-url URL",
	"longbench data.json --chain-followups 1 --chain-append-tokens 5 --base-url URL --json",
	"normalize --base-public-csv base.csv --base-private-jsonl base.jsonl --tp 2 --output-root tp2",
}

// addKeys adds the path of every key. Those that are data and not names, such as numbers, become *.
func addKeys(offered map[string]bool, path string, value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			addKeys(offered, path+"[]", element)
		}
	case map[string]any:
		for key, field := range value {
			if !jsonKeyName.MatchString(key) {
				key = "*"
			}
			offered[path+"."+key] = true
			addKeys(offered, path+"."+key, field)
		}
	}
}

var jsonKeyName = regexp.MustCompile(`^[a-z]\w*$`)

// preparePromisedCalls writes the calls' inputs, and returns the URL of a server that fails one request.
func preparePromisedCalls(d *desk) string {
	every, err := os.ReadFile("../../recorder/store/testdata/v1/every.jsonl")
	d.must(err)
	d.write("every.jsonl", string(every))
	d.write("faulty.jsonl", strings.NewReplacer(`"max_num_seqs":2`, `"max_num_seqs":1`, `"op":"reset"`, `"op":"other"`).Replace(string(every)))
	d.write("sent/sidecar.jsonl", sidecarRow(1, 0, 3, 1, 2)+sidecarRow(2, 0, 3, 1, 3))
	d.write("failing/sidecar.jsonl", sidecarRow(1, 0, 3, 1, 2)+sidecarRow("refused", 0, 3, 1, 3))
	d.write("data.json", longbenchData(2, 50))
	d.write("base.csv", normalizeCSV)
	d.write("base.jsonl", normalizeJSONL)
	lastArrived := make(chan struct{})
	server := &clienttest.Server{MaxModelLen: 1000, Intercept: func(w http.ResponseWriter, r *clienttest.Request) bool {
		switch r.ID {
		case "replay-refused":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "bench-0": // so that its follow-up is sent early, which has a key of its own
			w.(http.Flusher).Flush()
			<-lastArrived
		case "bench-3":
			close(lastArrived)
		}
		return r.ID == "replay-refused"
	}}
	return server.Start(d.T)
}

// TestPromise fails when a command, flag or JSON key that was released has gone. New ones pass;
// `go test -run Promise -promise` adds them to the list, from which nothing is ever removed.
func TestPromise(t *testing.T) {
	offered := map[string]bool{}
	for _, cmd := range newRoot(new(bool)).Commands() {
		if offered[cmd.Name()] = true; cmd.Example == "" {
			t.Errorf("%s --help has no example", cmd.Name())
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if offered[cmd.Name()+" --"+f.Name] = true; f.Shorthand != "" {
				offered[cmd.Name()+" -"+f.Shorthand] = true
			}
		})
	}
	d := newDesk(t)
	url := preparePromisedCalls(d)
	for _, call := range promisedCalls {
		name, _, _ := strings.Cut(call, " ")
		failure := d.command(strings.Replace(call, "URL", url, 1)).Run()
		out := d.stdout.Bytes()
		if name == "longbench" { // its JSON is the last line
			out = out[bytes.LastIndex(out, []byte("\n{"))+1:]
		}
		var value any
		if err := json.Unmarshal(out, &value); err != nil && (failure != nil || len(out) > 0 || strings.Contains(call, "--json")) {
			t.Fatalf("%s: %v, %v\n%s", call, failure, err, &d.stderr)
		}
		addKeys(offered, name+" ", value)
	}
	const list = "testdata/promised.txt"
	promised, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(promised)) {
		if line = strings.TrimSpace(line); !offered[line] {
			t.Errorf("%q was promised, and has gone", line)
		}
	}
	if *extendPromise && !t.Failed() {
		if err := os.WriteFile(list, fmt.Appendln(nil, strings.Join(slices.Sorted(maps.Keys(offered)), "\n")), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}
