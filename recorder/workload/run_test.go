package workload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const sharedNumbers = `"replica":{"hashing":{"scheme":1}}`

// engineHeader begins a file of the run "r". Keys in more take the place of the usual ones.
func engineHeader(rank int, more string) string {
	return line("header", 0, fmt.Sprintf(`{"version":1,"source":"recorded","engine":"vllm","engine_version":"0.35.0","tap":4,"model":"m","run_id":"r",`+
		`"rank":%d,"ranks":2,"null_block":0,"groups":[{"kind":"full_attention","block_size":4}],"settings":{"block_size":4,"num_blocks":%d},%s}`, rank, 9+rank, more)) + line("keyframe", 0, `{"sync":true}`)
}

// asked is a request that is aborted at once, and so wanted one token.
func asked(at float64, handle int, id string, prompt int, more string) string {
	return line("request", at, fmt.Sprintf(`{"req":%d,"id":%q,"prompt_len":%d,%s}`, handle, id, prompt, more)) +
		line("change", at, fmt.Sprintf(`{"ops":[{"op":"finish","req":%d,"reason":"abort"}]}`, handle))
}

func folderOf(t *testing.T, files ...string) (folder string, paths []string) {
	folder = t.TempDir()
	for i, text := range files {
		paths = append(paths, filepath.Join(folder, fmt.Sprintf("%d.jsonl", i)))
		if err := os.WriteFile(paths[i], []byte(text+line("end", 99, `{}`)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder, paths
}

func mustLoadRun(t *testing.T, files ...string) *Workload {
	t.Helper()
	folder, _ := folderOf(t, files...)
	w, err := Load(folder, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func routesOf(w *Workload) (routes []int) {
	for _, r := range w.Requests {
		routes = append(routes, r.Route)
	}
	return routes
}

func twoEngines(first, second string) []string {
	return []string{
		engineHeader(0, first) + asked(1, 1, "a", 8, `"ids":[[1,2]]`) + asked(3, 2, "c", 4, `"ids":[4]`),
		engineHeader(1, second) + asked(2, 1, "b", 12, `"ids":[[1,3]]`),
	}
}

func TestARunIsOneWorkloadInAnyOrder(t *testing.T) {
	folder, paths := folderOf(t, twoEngines(sharedNumbers, `"replica":{"name":"east","hashing":{"scheme":1}}`)...)
	for _, names := range [][]string{{folder}, paths, {paths[1], paths[0]}} {
		w, err := LoadRun(names, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := dump(w), "a@0:8+1 1*4 2*4; b@1:12+1 1*4 2*4 3*4; c@2:4+1 4*4"; got != want || !slices.Equal(routesOf(w), []int{0, 1, 0}) {
			t.Errorf("%v: got %s by %v", names, got, routesOf(w))
		}
		if r := w.Replicas[1]; r.Name != "east" || !strings.Contains(string(r.Config), `"num_blocks":10`) || w.Header.Rank != 0 {
			t.Errorf("%v: got %+v", names, w.Replicas)
		}
		if w.Refusal(true) != nil || len(w.Notes) > 0 || !slices.Contains(Files(names...), paths[1]) {
			t.Errorf("%v: got %v, %q and the files %v", names, w.Refusal(true), w.Notes, Files(names...))
		}
	}
}

func TestRankFilesShareNothingAndKeepTheirRoutes(t *testing.T) {
	w := mustLoadRun(t, twoEngines(`"title":""`, `"title":""`)...)
	if index := w.Index(4); index.Count != 6 {
		t.Errorf("the files' own numbers were taken for each other's: %d identities", index.Count)
	}
	if err := w.Refusal(true); w.Refusal(false) != nil || !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), "Record them again") {
		t.Errorf("got %v, and with other routes %v", w.Refusal(false), err)
	}
}

func TestRunsThatCannotBeSimulatedSaySo(t *testing.T) {
	split := twoEngines(sharedNumbers, sharedNumbers)
	split[1] += asked(4, 2, "d", 4, `"half":{"decode":true}`)
	for want, files := range map[string][]string{
		"different models (m on replica 0, n on replica 1)": twoEngines(sharedNumbers, sharedNumbers+`,"model":"n"`),
		"different block sizes (4 on replica 0, 2 on":       twoEngines(sharedNumbers, sharedNumbers+`,"settings":{"block_size":2,"num_blocks":9}`),
		"prefill and decode on separate engines":            split,
		"decode on separate engines is not simulated":       split[1:],
	} {
		w := mustLoadRun(t, files...)
		if err := w.Refusal(false); !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		checkUsable(t, w) // it can still be profiled and replayed
	}
	w := mustLoadRun(t, twoEngines(sharedNumbers, `"replica":{"hashing":{"scheme":2,"random_seed":true}}`)...)
	if err := w.Refusal(true); w.Refusal(false) != nil || err == nil || !strings.Contains(err.Error(), "PYTHONHASHSEED=0") {
		t.Errorf("got %v", err)
	}
}

func TestAnEngineThatWasAwayIsNamed(t *testing.T) {
	died := twoEngines(sharedNumbers, sharedNumbers)
	died[1] += line("gap", 2.5, `{}`)
	late := twoEngines(sharedNumbers, sharedNumbers)
	late[1] = strings.ReplaceAll(engineHeader(1, sharedNumbers), `"timestamp":0`, `"timestamp":5`) + asked(6, 1, "b", 4, `"ids":[1]`)
	restarted := append(slices.Clone(died), engineHeader(1, `"replica":{"restart":1,"hashing":{"scheme":1}}`)+asked(7, 1, "d", 4, `"ids":[1]`))
	for want, files := range map[string][]string{
		"replica 1 was away or not recorded while 1 request went":  died,
		"replica 1 was away or not recorded while 2 requests went": late,
		"replica 1 restarted with other settings":                  restarted,
	} {
		w := mustLoadRun(t, files...)
		if len(w.Replicas) != 2 || len(w.Notes) != 1 || !strings.Contains(w.Notes[0], want) || w.Replicas[0].Caveat != "" {
			t.Errorf("got %q, want %s", w.Notes, want)
		}
	}
	if routes := routesOf(mustLoadRun(t, restarted...)); !slices.Equal(routes, []int{0, 1, 0, 1}) {
		t.Errorf("the routes are %v", routes)
	}
}

func TestATurnFollowsOneOnAnotherEngine(t *testing.T) {
	reacting := sharedNumbers + `,"clients":{"follow_turns":true}`
	w := mustLoadRun(t,
		engineHeader(0, reacting)+asked(5, 1, "second", 8, `"cause":{"number":1,"after":[7],"think_s":2}`),
		engineHeader(1, reacting)+asked(1, 1, "first", 4, `"cause":{"number":7}`))
	if after := w.Requests[1].After; !w.Clients.FollowTurns || after == nil || !slices.Equal(after.Rows, []int{0}) || after.Think != 2 {
		t.Errorf("got %+v after %+v; %q", w.Clients, after, w.Notes)
	}
}

func TestFilesThatAreNotOneRunAreRefused(t *testing.T) {
	run := twoEngines(sharedNumbers, sharedNumbers)
	for want, second := range map[string]string{
		"1.jsonl: this is not of the run of":  strings.Replace(run[1], `"run_id":"r"`, `"run_id":"s"`, 1),
		"1.jsonl: this is the same recording": run[0],
		"1.jsonl: this is no recording":       `{"timestamp":0,"input_length":4,"output_length":1}` + "\n",
	} {
		_, paths := folderOf(t, run[0], second)
		if _, err := LoadRun(paths, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestInferredSessionsAreTheConversations(t *testing.T) {
	for _, spec := range []string{"gen:chat,sessions=40,rate=5", "gen:chat,sessions=40,system=0", "gen:system-prompt,prompts=3"} {
		w, err := Generate(spec, Options{Seed: 3})
		if err != nil {
			t.Fatal(err)
		}
		own, _ := w.Sessions()
		for i := range w.Requests {
			w.Requests[i].Session = ""
		}
		keys, inferred := w.Sessions()
		wrong := 0
		for i := range keys {
			if slices.Index(keys, keys[i]) != slices.Index(own, own[i]) {
				wrong++
			}
		}
		if !inferred || wrong > 0 {
			t.Errorf("%s: %d of %d requests are in the wrong session", spec, wrong, len(keys))
		}
	}
}
