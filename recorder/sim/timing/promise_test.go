package timing

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"testing"

	"github.com/kvreel/kvreel/recorder/sim/sched"
)

// requireKept fails for each value of old that now lacks or has changed. New keys pass.
func requireKept(t *testing.T, path string, old, now any) {
	t.Helper()
	members, isObject := old.(map[string]any)
	nowMembers, _ := now.(map[string]any)
	for key, member := range members {
		requireKept(t, path+"."+key, member, nowMembers[key])
	}
	if !isObject && !reflect.DeepEqual(old, now) {
		t.Errorf("%s was %v, and is read as %v", path, old, now)
	}
}

// testdata/v1.json was written by the first release's calibrate, and is never edited or made again.
func TestVersion1FileOpensWhole(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	profile, err := Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	again, err := profile.Encode()
	var old, now any
	if err := errors.Join(err, json.Unmarshal(text, &old), json.Unmarshal(again, &now)); err != nil {
		t.Fatal(err)
	}
	requireKept(t, "", old, now)
}

// These seconds were printed by the released code.
func TestVersion1FileGivesTheTimesThatItGave(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		model                        string
		gpus                         int
		weightBytes, decode, prefill float64
	}{
		{"llama-3.1-8b", 1, 2, 0.027841537670376993, 0.5882273908164375},
		{"llama-3.1-8b", 2, 0.55, 0.011366813182237721, 0.3248551818437651},
		{"mixtral-8x7b", 2, 2, 0.05377357089648394, 0.5446918125613284},
		{"qwen3-30b-a3b", 2, 0.5, 0.013073820971387396, 0.16593468032211808},
	} {
		p, err := Decode(text)
		if err != nil {
			t.Fatal(err)
		}
		p.Model, _ = FindModel(c.model)
		p.TensorParallelSize, p.Model.WeightBytes = c.gpus, c.weightBytes
		cost := p.Cost(false)
		decode := cost.Seconds(sched.Work{Seqs: 3, Tokens: 3, Context: 700})
		prefill := cost.Seconds(sched.Work{Seqs: 40, Tokens: 2048, Context: 90001, Pairs: 3000007})
		if decode != c.decode || prefill != c.prefill {
			t.Errorf("%+v now gives %v and %v", c, decode, prefill)
		}
	}
}

// The released reader passes over keys that it does not know, and refuses any version but 1.
func TestAFileWithNewKeysHasANewVersion(t *testing.T) {
	shaped := profile(t, "h100", "gpt-oss-20b", 1)
	shaped.Kernels = Kernels{}
	for _, p := range []*Profile{profile(t, "h100", "llama-3.1-8b", 1), shaped} {
		if text, _ := p.Encode(); !bytes.Contains(text, []byte(`"kvreel_timing": 2,`)) {
			t.Errorf("%s is written as %.30s", p, text)
		}
	}
}
