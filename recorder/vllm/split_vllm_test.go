//go:build vllm

package vllm_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

var keepSplit = flag.Bool("keep-split", false, "replace "+splitFixture+" with the run of TestVLLMSplit")

// TestVLLMSplit records a prefill and a decode engine behind vllm-router.
func TestVLLMSplit(t *testing.T) {
	watchListeners(t)
	witness, dir := filepath.Join(t.TempDir(), "witness"), t.TempDir()
	prefillTap, prefillEnv := installTap(t, "")
	decodeTap, decodeEnv := installTap(t, "")
	router, prefill, decode := lab.StartSplit(t,
		append(prefillEnv, "NOGPU_WITNESS="+witness+"-prefill", "NOGPU_TOKEN_US=300"),
		append(decodeEnv, "NOGPU_WITNESS="+witness+"-decode", fmt.Sprint("NOGPU_TRANSFER_MS=", 1e3*splitTransfer)),
		"--max-num-seqs", "1")
	r, err := vllm.Attach([]string{"prefill=" + prefillTap, "decode=" + decodeTap}, vllm.Options{Output: filepath.Join(dir, "events.jsonl")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	recordings, err := r.Ready(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	var seen []streamed
	for _, length := range splitPrompts {
		seen = append(seen, stream(t, router.URL, strings.Repeat("a", length), recordings[0].Header.Epoch))
	}
	for _, other := range []struct {
		url, prompt string
		more        settings
	}{
		{router.URL, strings.Repeat("b", twinsPrompt), settings{"n": 2, "temperature": 1, "max_tokens": twinsTokens}},
		{prefill.URL, strings.Repeat("c", unreadPrompt), settings{"max_tokens": 1, "kv_transfer_params": settings{"do_remote_decode": true}}},
		{decode.URL, strings.Repeat("d", wholePrompt), nil},
	} {
		if _, err := complete(t.Context(), other.url, other.prompt, splitTokens, other.more); err != nil {
			t.Fatal(err)
		}
	}
	awaitRest(t, r)
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	data, _ := json.Marshal(seen)
	if err := os.WriteFile(filepath.Join(dir, splitClient), data, 0o666); err != nil {
		t.Fatal(err)
	}
	if *keepSplit {
		keepSplitRun(t, dir)
	}
	for i, name := range []string{"prefill", "decode"} {
		compareWithWitness(t, recordings[i].Path, witness+"-"+name+".0.0.jsonl", true).wantNoFaults(t)
	}
	checkSplitRun(t, dir)
}

// keepSplitRun copies a run to the fixture, compressed and without this machine's paths.
func keepSplitRun(t *testing.T, dir string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err := errors.Join(err, os.RemoveAll(splitFixture), os.Mkdir(splitFixture, 0o777)); err != nil {
		t.Fatal(err)
	}
	encoder, _ := zstd.NewWriter(nil)
	for _, entry := range entries {
		name := entry.Name()
		data, err := os.ReadFile(filepath.Join(dir, name))
		if name != splitClient {
			data = bytes.ReplaceAll(data, []byte(lab.ModelDir(lab.Versions[len(lab.Versions)-1])), []byte(lab.Model))
			name, data = name+".zst", encoder.EncodeAll(data, nil)
		}
		if err := errors.Join(err, os.WriteFile(filepath.Join(splitFixture, name), data, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

// stream sends a prompt, and times its answer in seconds from epoch.
func stream(t *testing.T, url, prompt string, epoch time.Time) streamed {
	t.Helper()
	body, _ := json.Marshal(settings{"model": lab.Model, "prompt": prompt, "max_tokens": splitTokens, "temperature": 0, "stream": true})
	s := streamed{Sent: time.Since(epoch).Seconds()}
	reply, err := http.Post(url+"/v1/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	for lines := bufio.NewScanner(reply.Body); lines.Scan(); {
		var chunk struct{ ID string }
		if data, found := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); found && json.Unmarshal(data, &chunk) == nil && s.ID == "" {
			s.ID, s.FirstToken = chunk.ID, time.Since(epoch).Seconds()
		}
	}
	if s.End = time.Since(epoch).Seconds(); s.ID == "" {
		t.Fatalf("the router answered %s, with no token", reply.Status)
	}
	return s
}

// TestVLLMHalves gives the tap the parameters of the connectors that the lab cannot run, as vllm-router writes them.
func TestVLLMHalves(t *testing.T) {
	const script = `
import json, runpy, sys
half = runpy.run_path("tap/plugin/kvreel_tap/half.py")["half"]
for params in json.loads(sys.argv[1]):
    print(json.dumps(half("cmpl-x-0-0123abcd", params), separators=(",", ":")))`
	const byID, byTransfer = `"ids":["cmpl-x-0-0123abcd","cmpl-x-0"]}`, `"ids":["t"]}`
	var params, want []string
	for _, c := range [][2]string{
		{`{"do_remote_decode":true,"do_remote_prefill":false,"transfer_id":"t"}`, `{"decode":false,` + byTransfer},
		{`{"do_remote_decode":false,"do_remote_prefill":true,"transfer_id":"t","remote_bootstrap_addr":"h"}`, `{"decode":true,` + byTransfer},
		{`{"do_remote_decode":false,"do_remote_prefill":false,"transfer_id":"t"}`, `{"decode":true,` + byTransfer}, // seen late
		{`{"do_remote_decode":true,"remote_engine_id":null}`, `{"decode":false,` + byID},
		{`{"do_remote_prefill":true,"remote_engine_id":"e","remote_request_id":"x"}`, `{"decode":true,` + byID}, // NIXL's push
		{`{"do_remote_prefill":true,"remote_block_ids":[1],"remote_request_id":"p"}`, `{"decode":true,"ids":["p","cmpl-x-0"]}`},
		{`{"do_remote_prefill":true,"remote_block_ids":[1],"remote_request_id":7,"transfer_id":[]}`, `{"decode":true,` + byID},
		{`{"do_remote_decode":true,"transfer_id":"\ud800"}`, `{"decode":false,"ids":["?"]}`},
		{`{"do_remote_decode":false,"do_remote_prefill":false}`, "null"},
		{`{"max_offload_tokens":16}`, "null"},
		{`"text"`, "null"},
	} {
		params, want = append(params, c[0]), append(want, c[1])
	}
	output, err := lab.Python(lab.Versions[len(lab.Versions)-1], "-c", script, "["+strings.Join(params, ",")+"]").CombinedOutput()
	if diff := cmp.Diff(want, strings.Fields(string(output))); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}
