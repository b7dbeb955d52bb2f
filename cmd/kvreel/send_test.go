package main

// What the tests of replay and longbench share.

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

// Under the name vllm, the test binary is an engine without a tap. It prints its arguments, as vLLM does,
// and dies at the request replay-fatal.
func init() {
	if filepath.Base(os.Args[0]) != "vllm" {
		return
	}
	fmt.Println("engine arguments:", strings.Join(os.Args[1:], " "))
	mock := &clienttest.Server{Intercept: func(_ http.ResponseWriter, r *clienttest.Request) bool {
		if r.ID == "replay-fatal" {
			os.Exit(3)
		}
		return false
	}}
	if i := slices.Index(os.Args, "--api-key"); i > 0 {
		mock.Key = os.Args[i+1]
	}
	panic(http.ListenAndServe("127.0.0.1:"+os.Args[slices.Index(os.Args, "--port")+1], mock))
}

// desk is a folder in which kvreel is run.
type desk struct {
	*testing.T
	dir            string
	env            []string
	stdout, stderr bytes.Buffer // of the latest run
}

func newDesk(t *testing.T) *desk {
	d := &desk{T: t, dir: t.TempDir()}
	d.env = []string{"OPENAI_API_KEY=", "VLLM_API_KEY=", "CUDA_VISIBLE_DEVICES=", "PATH=" + d.path("bin") + string(os.PathListSeparator) + os.Getenv("PATH")}
	return d
}

func (d *desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) write(name, text string) {
	d.Helper()
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	d.must(os.WriteFile(d.path(name), []byte(text), 0o755))
}

func (d *desk) read(name string) string {
	d.Helper()
	text, err := os.ReadFile(d.path(name))
	d.must(err)
	return string(text)
}

func (d *desk) installMockEngine() {
	self, err := os.Executable()
	d.must(errors.Join(err, os.Mkdir(d.path("bin"), 0o755), os.Symlink(self, d.path("bin/vllm"))))
}

// command splits line at spaces, and adds args as they are.
func (d *desk) command(line string, args ...string) *exec.Cmd {
	d.stdout.Reset()
	d.stderr.Reset()
	cmd := exec.Command("kvreel", append(strings.Fields(line), args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = d.dir, append(os.Environ(), d.env...), &d.stdout, &d.stderr
	return cmd
}

func (d *desk) run(status int, line string, args ...string) {
	d.Helper()
	cmd := d.command(line, args...)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		d.Fatalf("kvreel %s: %v, want status %d\n%s", line, err, status, &d.stderr)
	}
}

func (d *desk) contains(text string, wanted ...string) {
	d.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			d.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func (d *desk) object(name string) (object map[string]any) {
	d.Helper()
	d.must(json.Unmarshal([]byte(d.read(name)), &object))
	return object
}

func (d *desk) rows(name string) (rows []map[string]string) {
	d.Helper()
	table, err := csv.NewReader(strings.NewReader(d.read(name))).ReadAll()
	d.must(err)
	for _, cells := range table[1:] {
		row := map[string]string{}
		for i, column := range table[0] {
			row[column] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

// sentRun is what a recording says of a run.
type sentRun struct {
	header    *event.Header
	clients   map[string]*event.Client
	metrics   []map[string]float64
	engineIDs map[int]string
	cached    map[int]int // at first admission
	finishes  map[int]string
	evictions int
	times     map[int]float64 // at which requests reached the scheduler
}

// recording checks a recording and reads it.
func (d *desk) recording(name string) *sentRun {
	d.Helper()
	if report, err := exec.Command("kvreel", "check", d.path(name)).CombinedOutput(); err != nil || bytes.Contains(report, []byte("warning")) {
		d.Fatalf("check: %v\n%s", err, report)
	}
	reader, err := store.Open(d.path(name))
	d.must(err)
	defer reader.Close()
	run := &sentRun{header: reader.Header, clients: map[string]*event.Client{}, engineIDs: map[int]string{},
		cached: map[int]int{}, finishes: map[int]string{}, times: map[int]float64{}}
	s, err := state.New(reader.Header)
	d.must(err)
	s.OnOp = func(op *event.Op, _ *state.Request, _ []int32) {
		if _, again := run.cached[op.Req]; op.Kind == event.OpAdmit && !again {
			run.cached[op.Req] = op.Tokens
		} else if op.Kind == event.OpFinish {
			run.finishes[op.Req] = op.Reason
		}
	}
	d.must(reader.Each(func(e *event.Event) error {
		switch p := e.Payload.(type) {
		case *event.Client:
			c := *p
			c.IDs, c.TokenTimes = slices.Clone(p.IDs), slices.Clone(p.TokenTimes)
			if run.clients[c.ID] != nil {
				d.Errorf("%s is recorded twice", c.ID)
			}
			run.clients[c.ID] = &c
		case *event.Metrics:
			run.metrics = append(run.metrics, maps.Clone(p.Values))
		case *event.Request:
			run.engineIDs[p.Req], run.times[p.Req] = p.ID, e.Time
		}
		return s.Apply(e)
	}))
	run.evictions = s.Totals.Evictions
	return run
}

// sidecarRow is a fixture's row with blocks of 16 tokens, the last of them one short.
func sidecarRow(id any, at float64, output int, hashes ...int) string {
	counts := append(slices.Repeat([]int{16}, len(hashes)-1), 15)
	row, _ := json.Marshal(map[string]any{"request_id": id, "timestamp": at, "input_length": 16*len(hashes) - 1,
		"output_length": output, "hash_ids": hashes, "block_token_counts": counts})
	return string(row) + "\n"
}

// longbenchData has documents of that many characters, which differ from the first.
func longbenchData(count, chars int) string {
	var items []map[string]string
	for i := range count {
		items = append(items, map[string]string{"domain": "=domain", "difficulty": "easy", "question": "q",
			"choice_A": "a", "choice_B": "b", "choice_C": "c", "choice_D": "d",
			"context": strings.Repeat(string(rune('a'+i))+"text ", chars)[:chars]})
	}
	text, _ := json.MarshalIndent(items, "", " ")
	return string(text)
}
