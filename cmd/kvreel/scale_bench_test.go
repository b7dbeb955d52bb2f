//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// scaleCalls are timed at two sizes. A number such as $400 grows with the size, and any other $name is an input.
// The deep ones send all their requests at once, so that the queue grows in place of the time.
var scaleCalls = [][2]string{
	{"simulate/trace", "simulate $trace $pool -o $out.jsonl.zst"},
	{"simulate/generator", "simulate gen:documents,requests=$600,documents=$60 $pool -o $out.jsonl.zst"},
	{"simulate/recording", "simulate $long -o $out.jsonl.zst"},
	{"simulate/replicas", "simulate $trace $pool --replicas 4 --routing cache_aware --max-tree-size 100000 -o $out"},
	{"simulate/more-replicas", "simulate gen:chat,sessions=$300,rate=$40 --num-blocks 2000 --replicas $4 --routing cache_aware -o $out"},
	{"simulate/closed-loop", "simulate gen:chat,sessions=$500 --max-concurrency 64 --follow-turns -o $out.jsonl.zst"},
	{"simulate/hybrid", "simulate $trace $pool $hybrid -o $out.jsonl.zst"},
	{"simulate/speculation", "simulate $trace $pool --num-speculative-tokens 3 -o $out.jsonl.zst"},
	{"simulate/offloading", "simulate $trace $pool --kv-offloading-size 50 -o $out.jsonl.zst"},
	{"simulate/deep", "simulate $crowd $pool -o $out.jsonl.zst"},
	{"simulate/deep-priority", "simulate $urgent $pool --scheduling-policy priority -o $out.jsonl.zst"},
	{"simulate/deep-aborts", "simulate $impatient $pool -o $out.jsonl.zst"},
	{"simulate/deep-replicas", "simulate $crowd $pool --replicas 4 --routing vllm_dp -o $out"},
	{"simulate/deep-features", "simulate $crowd $pool $hybrid --num-speculative-tokens 3 --kv-offloading-size 50 -o $out.jsonl.zst"},
	{"sweep/trace", "sweep $trace $pool --load 1,2,3"},
	{"sweep/recording", "sweep $long"},
	{"sweep/searches", "sweep gen:chat,sessions=$150,rate=30 --replicas auto --routing consistent_hash --slo tpot=15ms"},
	{"sweep/deep", "sweep $crowd $pool --max-concurrency 0,$2000"},
	{"check/long", "check $long"},
	{"check/deep", "check $deep"},
	{"check/simulate", "check --simulate $long"},
	{"check/simulate-deep", "check --simulate $deep"},
	{"convert/cut", "convert $long --from $150 --to $300 -o $out.jsonl.zst"},
	{"convert/cut-deep", "convert $deep --from $5 -o $out.jsonl.zst"},
	{"convert/redact", "convert $long --redact -o $out.jsonl.zst"},
	{"convert/perfetto", "convert $long --format perfetto -o $out.json"},
	{"convert/perfetto-deep", "convert $deep --format perfetto -o $out.json"},
	{"report/long", "report $long --no-trials"},
	{"report/deep", "report $deep --no-trials"},
	{"report/trials", "report $short"},
	{"report/comparison", "report $short $deep --no-trials"},
	{"report/run", "report $run --no-trials"},
	{"report/run-deep", "report $deepRun --no-trials"},
	{"calibrate", "calibrate $short"},
	{"profile", "profile $trace --cohort-output $out.jsonl"},
	{"profile/generator", "profile gen:chat,sessions=$2000"},
	{"normalize", "normalize --base-public-csv $public --base-private-jsonl $private --tp 4 --output-root $out"},
	{"longbench", "longbench $questions --tokenizer words --debug-specs"},
	{"site", "site $long -o $out"},
	{"site/single-file", "site $long --single-file -o $out.html"},
}

// BenchmarkTenTimes runs each command that has an input, and needs no server, on one size and then on ten times that.
func BenchmarkTenTimes(b *testing.B) {
	small, large := scaleInputs{1, b.TempDir()}, scaleInputs{10, b.TempDir()}
	for _, call := range scaleCalls {
		b.Run(call[0], func(b *testing.B) {
			small.cost(b, call[1]) // not timed, since site may first have to compile the viewer
			reportRounds(b, func() figures {
				one, ten := small.cost(b, call[1]), large.cost(b, call[1])
				return figures{
					"x-wall": ten.wall / one.wall, "x-cpu": ten.cpu / one.cpu, "large-s": ten.wall,
					"small-MB": one.megabytes, "large-MB": ten.megabytes,
				}
			})
		})
	}
}

// scaleInputs makes the inputs of one size, each when it is first named.
type scaleInputs struct {
	size   int
	folder string
}

var (
	scaleWords = map[string]string{
		"pool":   "--num-blocks 8000 --max-num-seqs 128",
		"hybrid": "--model gpt-oss-20b",
		"crowd":  "gen:chat,sessions=$2000,turns=2,system=64,input=60,output=30,rate=1e6,think=0",
	}
	// scaleRecordings are calls that lack their -o.
	scaleRecordings = map[string]string{
		"long": "simulate $trace $pool", "short": "simulate $trace --limit $300 --num-blocks 1500", "deep": "simulate $crowd $pool",
		"run": "simulate $trace $pool --replicas 4", "deepRun": "simulate $crowd $pool --replicas 4",
	}
	// scaleFiles give the lines of a file, from how many there are to be at size 1.
	scaleFiles = map[string]struct {
		lines int
		line  func(i, count int) string
	}{
		"trace":     {1000, traceLine},
		"urgent":    {4000, urgentLine},
		"impatient": {4000, impatientLine},
		"public":    {5000, publicLine},
		"private":   {5000, privateLine},
		"questions": {100, questionLine},
	}
)

func (in scaleInputs) cost(b *testing.B, call string) processCost {
	b.Helper()
	out := b.TempDir()
	defer os.RemoveAll(out)
	return costOfKvreel(b, strings.Fields(in.expand(b, strings.ReplaceAll(call, "$out", filepath.Join(out, "out"))))...)
}

func (in scaleInputs) expand(b *testing.B, call string) string {
	return regexp.MustCompile(`\$\w+`).ReplaceAllStringFunc(call, func(word string) string {
		name := word[1:]
		if n, err := strconv.Atoi(name); err == nil {
			return strconv.Itoa(n * in.size)
		}
		if words, ok := scaleWords[name]; ok {
			return in.expand(b, words)
		}
		return in.file(b, name)
	})
}

func (in scaleInputs) file(b *testing.B, name string) string {
	path := filepath.Join(in.folder, name)
	call, recorded := scaleRecordings[name]
	if recorded && !strings.Contains(call, "--replicas") {
		path += ".jsonl.zst"
	}
	switch _, err := os.Stat(path); {
	case err == nil:
	case recorded:
		in.cost(b, call+" -o "+path)
	default:
		writeLines(b, path, scaleFiles[name].lines*in.size, scaleFiles[name].line)
	}
	return path
}

// writeLines holds one line at a time, because Linux gives a child a peak of memory no lower than its parent's.
func writeLines(b *testing.B, path string, count int, line func(i, count int) string) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	for i := range count {
		if _, err := fmt.Fprintln(file, line(i, count)); err != nil {
			b.Fatal(err)
		}
	}
}

// traceLine is a turn in Mooncake's format. Two come each second, from 50 conversations at a time of four turns each.
func traceLine(i, _ int) string {
	session, turn := i/200*50+i%50, i/50%4
	ids := []int{0}
	for k := range (turn + 1) * (1 + session%5) {
		ids = append(ids, 1+100*session+k)
	}
	list, _ := json.Marshal(ids) // numbers always encode
	return fmt.Sprintf(`{"timestamp": %d, "input_length": %d, "output_length": %d, "hash_ids": %s}`, 500*i, 512*len(ids), 50+drawn(i, 400), list)
}

func urgentLine(i, _ int) string {
	return fmt.Sprintf(`{"timestamp": 0, "input_length": 200, "output_length": 30, "priority": %d}`, drawn(i, 100))
}

// impatientLine is part of a scenario, whose clients give up wherever they are in the queue.
func impatientLine(i, count int) string {
	before, after := "", ","
	switch i {
	case 0:
		before = `{"config": {}, "requests": [`
	case count - 1:
		after = "]}"
	}
	return fmt.Sprintf(`%s {"arrival_step": 0, "abort_step": %d, "input_length": 200, "output_length": 30} %s`, before, drawn(i, count/4), after)
}

func publicLine(i, _ int) string {
	line := fmt.Sprintf("%d.0,32,4,%[1]d,0|%[1]d", i)
	if i == 0 {
		return "arrived_at,num_prefill_tokens,num_decode_tokens,session_id,block_hash_ids\n" + line
	}
	return line
}

func privateLine(i, _ int) string {
	return fmt.Sprintf(`{"source_index": %d, "arrived_at": %[1]d.0, "input_length": 32, "output_length": 4, "session_id": %[1]d, "runtime_block_ids": [0, %[1]d]}`, i)
}

func questionLine(i, _ int) string {
	return fmt.Sprintf(`{"context": "%d%s", "question": "Why?", "choice_A": "a", "choice_B": "b", "choice_C": "c", "choice_D": "d"}`,
		i/2, strings.Repeat(" word", 5000))
}

// drawn returns a number below n, which is the same for the same line.
func drawn(line, n int) int { return rand.New(rand.NewPCG(uint64(line), 0)).IntN(n) }
