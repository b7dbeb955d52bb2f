package sim

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"testing"

	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// `make test-wasm` also runs the tests whose names end in OnEveryMachine under WebAssembly. They must pass with
// GOAMD64=v3 too, where the compiler may fuse multiply and add.

// TestSameTimesOnEveryMachine pins the only part of a recording that is not whole numbers, to the last bit.
func TestSameTimesOnEveryMachine(t *testing.T) {
	digest := func(seed int64) string {
		values := map[string]string{"model": "qwen3-30b-a3b", "tensor_parallel_size": "2", "num_blocks": "300"}
		s, sum := simulation(t, "gen:chat,sessions=10,rate=30", workload.Options{Seed: seed}, values), fnv.New64a()
		s.OnFinish = func(o Outcome) {
			fmt.Fprint(sum, o.Arrival, o.FirstToken, o.End, s.Config.Cost.Seconds(sched.Work{Tokens: o.Req}))
		}
		checked(t, s)
		return fmt.Sprintf("%016x", sum.Sum64())
	}
	if got, want := digest(1), "b2de2a4aabb195f6"; got != want || digest(2) == want {
		t.Errorf("the digest is %s, not %s: if the generator or the presets have changed, take the new one", got, want)
	}
}

// TestSameBytesOnEveryMachine pins whole compressed files, however their writers use goroutines.
func TestSameBytesOnEveryMachine(t *testing.T) {
	const chat = "gen:chat,sessions=12,turns=3,output=60,think=0.5,rate=30"
	for _, c := range []struct{ workload, settings, want string }{
		{"gen:bursts,bursts=2,size=100,input=600,output=150", "rules=0.10 num_blocks=2000", "105262ea7d305ec7"}, // several frames
		{chat, "model=qwen3.5-27b num_blocks=60", "3469e74d0644f7fa"},
		{chat, "model=gpt-oss-20b num_speculative_tokens=3 num_blocks=400", "2a3e32b130496b8f"},
		{chat, "kv_offloading_size=1 num_blocks=150", "5f8129532434ba28"},
		{chat, "replicas=3 routing=power_of_two num_blocks=150", "75b63726de09bf1a"},
	} {
		for _, background := range []bool{false, true} {
			s := simulation(t, c.workload, workload.Options{Seed: 1}, settingsOf(c.settings))
			if got := digestOfFiles(t, s, store.Options{Compression: store.Zstd, Background: background}); got != c.want {
				t.Errorf("%s: the digest is %s, not %s: if the format, the compressor, the generator or the presets have changed, take the new one",
					c.settings, got, c.want)
			}
		}
	}
}

// digestOfFiles returns the start of the SHA-256 of a simulation's recordings, one after the other.
func digestOfFiles(t *testing.T, s *Simulation, options store.Options) string {
	t.Helper()
	headers := s.Headers()
	files, writers, emits := make([]store.Buffer, len(headers)), make([]*store.Writer, len(headers)), make([]Emit, len(headers))
	for i, h := range headers {
		w, err := store.NewWriter(&files[i], h, options)
		if err != nil {
			t.Fatal(err)
		}
		writers[i], emits[i] = w, w.Write
	}
	_, err := s.RunReplicas(t.Context(), emits)
	sum := sha256.New()
	for i, w := range writers {
		err = errors.Join(err, w.Close())
		_, _ = io.Copy(sum, io.NewSectionReader(&files[i], 0, files[i].Size())) // both are in memory
	}
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}
