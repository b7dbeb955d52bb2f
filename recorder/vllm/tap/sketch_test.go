package tap

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

func TestARunNumbersSaltsOnceAndKeepsValidTraceIDs(t *testing.T) {
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	greeting, err := decode([]byte(hello))
	if err != nil {
		t.Fatal(err)
	}
	greeting.Header.Version, greeting.Header.Source = event.Version, event.Recorded
	run, conn := NewRun(), &Conn{Header: greeting.Header, hello: greeting}
	var got []string
	for _, requests := range [][]rawRequest{
		{{Sketch: &rawSketch{Salt: 70}, Traceparent: "00-" + trace + "-00f067aa0ba902b7-01"}, {Sketch: &rawSketch{}, Traceparent: trace}},
		{{Sketch: &rawSketch{Salt: 80, LoRA: 70, LoRAName: "sql"}}, {Sketch: &rawSketch{Salt: 70}}},
	} {
		stream, err := run.NewStream(conn, conn.Header.Epoch, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, raw := range requests {
			r := stream.describe(&raw, 1)
			got = append(got, fmt.Sprintf("%d %d %s %s", r.Sketch.Salt, r.Sketch.LoRA, r.Sketch.LoRAName, r.TraceID))
		}
	}
	if want := []string{"1 0  " + trace, "0 0  ", "2 1 sql ", "1 0  "}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if run.Replica(conn).SharedSerials {
		t.Error("an older tap, which has a key of its own, is said to share its serial numbers")
	}
}
