package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

var extendPromise = flag.Bool("promise", false, "add new flags and JSON keys to testdata/promised.txt")

// promisedCalls print JSON. Between them they reach the keys that only some inputs bring out.
var promisedCalls = []string{
	"demo --list --json",
	"demo preemption -o scene.jsonl",
	"simulate gen:bursts,size=20,every=10 --num-blocks 2000 -o run.jsonl --json",
	"check faulty.jsonl --json", "check --simulate scene.jsonl --json",
	"report scene.jsonl --json", "report every.jsonl --json", "report scene.jsonl run.jsonl --json",
	"report every.jsonl --request secret-2 --json", "report every.jsonl --block 1 --json",
	"simulate gen:bursts,size=40 --num-blocks 2000 --max-num-seqs 2 -o tight.jsonl", "report tight.jsonl --json",
	"calibrate run.jsonl --json",
	"sweep scene.jsonl --max-num-seqs 2,8 --slo ttft=1s --json",
	"profile gen:chat,sessions=5 --json",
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
	folder := t.TempDir()
	every, err := os.ReadFile("../../recorder/store/testdata/v1/every.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	faulty := strings.NewReplacer(`"max_num_seqs":2`, `"max_num_seqs":1`, `"op":"reset"`, `"op":"other"`).Replace(string(every))
	for name, text := range map[string]string{"every.jsonl": string(every), "faulty.jsonl": faulty} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, call := range promisedCalls {
		args := strings.Fields(call)
		cmd := exec.Command("kvreel", args...)
		cmd.Dir = folder
		out, failure := cmd.Output()
		var value any
		if err := json.Unmarshal(out, &value); err != nil && (failure != nil || slices.Contains(args, "--json")) {
			t.Fatalf("%s: %v, %v", call, failure, err)
		}
		addKeys(offered, args[0]+" ", value)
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
