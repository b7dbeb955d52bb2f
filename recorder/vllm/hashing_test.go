//go:build vllm

package vllm_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

// hasher is how an engine of testdata/hashing.py is started.
type hasher struct {
	version, seed, algorithm, path, serves string
	cachingOff                             bool
}

// TestVLLMHashing holds what WhyApart says of two real schedulers against the identities that one prompt gets in each.
func TestVLLMHashing(t *testing.T) {
	const old, recent = "0.10.2", "0.35.0"
	pairs := []struct {
		a, b hasher
		mend string // empty if they can be compared
	}{
		{hasher{version: old}, hasher{version: old}, "PYTHONHASHSEED=0"},
		{hasher{version: old, seed: "0"}, hasher{version: old, seed: "0", path: "/copy"}, ""},
		{hasher{version: old, seed: "0"}, hasher{version: old, seed: "1"}, "the same PYTHONHASHSEED"},
		{hasher{version: recent}, hasher{version: recent}, ""},
		{hasher{version: recent}, hasher{version: recent, seed: "0"}, "the same PYTHONHASHSEED"},
		{hasher{version: recent}, hasher{version: recent, algorithm: "sha256_cbor"}, "--prefix-caching-hash-algo"},
		{hasher{version: recent}, hasher{version: recent, serves: "other"}, "--served-model-name"},
		{hasher{version: recent}, hasher{version: recent, cachingOff: true}, "--enable-prefix-caching"},
		{hasher{version: recent}, hasher{version: old, seed: "0"}, "one release"},
		{hasher{version: recent, cachingOff: true}, hasher{version: recent, cachingOff: true}, "PYTHONHASHSEED=0"},
		{hasher{version: recent, cachingOff: true, seed: "0"}, hasher{version: recent, cachingOff: true, seed: "0"}, ""},
	}
	first, env := installTap(t, "")
	var addrs []string
	engines := map[string][]settings{}
	for _, pair := range pairs {
		for _, h := range []hasher{pair.a, pair.b} {
			addrs = append(addrs, fmt.Sprint(first, len(addrs)))
			variables := settings{"KVREEL_TAP": addrs[len(addrs)-1], "KVREEL_TAP_WAIT": "60"}
			if h.seed != "" {
				variables["PYTHONHASHSEED"] = h.seed
			}
			engines[h.version] = append(engines[h.version], settings{
				"env": variables, "algorithm": cmp.Or(h.algorithm, "sha256"), "path": h.path, "serves": cmp.Or(h.serves, lab.Model), "caching": !h.cachingOff,
			})
		}
	}
	r, err := vllm.Attach(addrs, vllm.Options{Output: filepath.Join(t.TempDir(), "events.jsonl")})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	for version, list := range engines {
		argument, _ := json.Marshal(list) // of strings and booleans
		cmd := lab.Python(version, "testdata/hashing.py", string(argument))
		cmd.Env = append(os.Environ(), env...)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", version, err, output)
		}
	}
	if err := r.Close(); err != nil || len(r.Recordings()) != len(addrs) {
		t.Fatal(err, r.Absent())
	}
	for i, pair := range pairs {
		a, b := r.Recordings()[2*i], r.Recordings()[2*i+1]
		x, y, apart := firstPrompt(t, a.Path), firstPrompt(t, b.Path), fleet.WhyApart(a.Header, b.Header)
		alike := pair.mend == ""
		if (apart == nil) != alike || (fmt.Sprint(x) == fmt.Sprint(y)) != alike || x.Len() != 3 || (!alike && !strings.Contains(apart.Mend, pair.mend)) {
			t.Errorf("%+v: the identities are %v and %v, and they are apart for %+v", pair, x, y, apart)
		}
		if clock := a.Header.Replica.Clock; clock == nil || clock.Offset != 0 || clock.Error <= 0 {
			t.Errorf("on one host, the clock is %+v", clock)
		}
	}
}

func firstPrompt(t *testing.T, path string) (ids event.IDs) {
	t.Helper()
	fold(t, path, func(e *event.Event, _ *state.State) {
		if p, ok := e.Payload.(*event.Request); ok && ids == nil {
			ids = p.IDs
		}
	}).wantNoFaults(t)
	return ids
}
