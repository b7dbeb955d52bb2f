//go:build vllm

package route

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

func TestVLLMDataParallelBalancer(t *testing.T) {
	type object = map[string]any
	const engines = 5
	for _, servers := range []int{1, 2, engines} {
		random, index := rand.New(rand.NewPCG(uint64(servers), 0)), servers-1
		server := &newDataParallel(engines, Settings{APIServerCount: servers}).servers[index]
		var steps []object
		var ours, theirs []int
		for range 3000 {
			switch rank := random.IntN(engines); {
			case random.IntN(8) == 0:
				var loads [][3]float64
				for i := range server.loads {
					l := Load{Waiting: random.IntN(4), Running: random.IntN(12), Usage: random.Float64()}
					server.loads[i], loads = l, append(loads, [3]float64{float64(l.Waiting), float64(l.Running), l.Usage})
				}
				steps = append(steps, object{"loads": loads})
			case server.inFlight[rank] > 0 && random.IntN(4) > 0:
				server.inFlight[rank]--
				steps = append(steps, object{"end": rank})
			default:
				steps, ours = append(steps, object{}), append(ours, server.choose(servers))
			}
		}
		script, err := json.Marshal(object{"engines": engines, "servers": servers, "index": index, "steps": steps})
		if err != nil {
			t.Fatal(err)
		}
		cmd := lab.Python("0.35.0", lab.Path("dp_balancer.py"))
		cmd.Stdin, cmd.Stderr = bytes.NewReader(script), os.Stderr
		out, err := cmd.Output()
		if err != nil || json.Unmarshal(out, &theirs) != nil {
			t.Fatalf("%v: %s", err, out)
		}
		if len(ours) < 1000 || !slices.Equal(ours, theirs) {
			t.Errorf("with %d API servers, vLLM chose\n%v, and not\n%v", servers, theirs, ours)
		}
	}
}
