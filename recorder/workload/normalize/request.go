package normalize

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// request is a row of the CSV and its private twin, found to agree.
type request struct {
	public  map[string]string
	private py.Object

	arrival                        float64 // the CSV's
	source, input, output, session py.Int
	ids                            []py.Int
	fullBlocks                     int
	partial                        bool
}

// parsePrivate reads the fields that the export depends on. All others pass through.
func parsePrivate(line []byte) (*request, error) {
	value, err := py.Loads(line)
	if err != nil {
		return nil, fmt.Errorf("%w; each line must be one JSON object", err)
	}
	object, ok := value.(py.Object)
	if !ok {
		return nil, errors.New("each line must be one JSON object")
	}
	r := &request{private: object}
	for _, field := range []struct {
		key string
		to  *py.Int
	}{{"source_index", &r.source}, {"input_length", &r.input}, {"output_length", &r.output}, {"session_id", &r.session}} {
		value, _ := object.Get(field.key)
		if *field.to, ok = py.ToInt(value); !ok {
			return nil, fmt.Errorf("%s is missing or is not an integer", field.key)
		}
	}
	value, _ = object.Get("arrived_at")
	if r.arrival, ok = py.ToFloat(value); !ok {
		return nil, errors.New("arrived_at is missing or is not a number")
	}
	value, _ = object.Get("runtime_block_ids")
	items, ok := value.([]any)
	r.ids = make([]py.Int, len(items))
	for i := 0; ok && i < len(items); i++ {
		r.ids[i], ok = py.ToInt(items[i])
	}
	if !ok {
		return nil, errors.New("runtime_block_ids is missing or is not a list of integers")
	}
	return r, nil
}

// join checks the CSV's row against the private one, which is at the place named by twin, and takes its arrival.
func (r *request) join(public map[string]string, twin string) error {
	arrival, ok := py.ToFloat(public["arrived_at"])
	if !ok || !(arrival >= 0) || math.IsInf(arrival, 0) {
		return fmt.Errorf("arrived_at is %s; it must be a finite number, 0 or more", input.Quote(public["arrived_at"]))
	}
	const tolerance = 1e-9 // absolute or relative
	if gap := math.Abs(arrival - r.arrival); !(gap <= tolerance*max(1, arrival, math.Abs(r.arrival))) || math.IsInf(gap, 0) {
		return fmt.Errorf("arrived_at is %s here but %s in %s", py.Repr(arrival), py.Repr(r.arrival), twin)
	}
	for i, want := range []py.Int{r.input, r.output, r.session} {
		column := columns[i+1]
		if got, ok := py.ToInt(public[column]); !ok {
			return fmt.Errorf("%s is %s; it must be an integer", column, input.Quote(public[column]))
		} else if got != want {
			return fmt.Errorf("%s is %.40s here but %.40s in %s", column, got, want, twin)
		}
	}
	if public["block_hash_ids"] != joinIDs(r.ids) {
		return fmt.Errorf("block_hash_ids is not the runtime_block_ids of %s joined with |", twin)
	}
	r.public, r.arrival = public, arrival
	return nil
}

// project finds the blocks that a prefix cache can hold: the full ones.
func (r *request) project(blockSize int) error {
	tokens, err := strconv.Atoi(string(r.input))
	if err != nil || tokens < 1 {
		return fmt.Errorf("the prompt has %.40s tokens; it needs at least one full block of %d", r.input, blockSize)
	}
	r.fullBlocks, r.partial = tokens/blockSize, tokens%blockSize != 0
	if want := (tokens-1)/blockSize + 1; len(r.ids) != want {
		return fmt.Errorf("there are %d block ids, but %d tokens in blocks of %d need %d; check --runtime-block-size",
			len(r.ids), tokens, blockSize, want)
	}
	if r.fullBlocks == 0 {
		return fmt.Errorf("the prompt has %d tokens, and Frontier needs at least one full block of %d; remove the row from both files",
			tokens, blockSize)
	}
	return nil
}

// publicLine keeps the CSV's own spelling of its integers, which never need quotes.
func (r *request) publicLine(arrival float64) string {
	return fmt.Sprintf("%.12f,%s,%s,%s,%s\n", arrival,
		r.public["num_prefill_tokens"], r.public["num_decode_tokens"], r.public["session_id"], joinIDs(r.ids[:r.fullBlocks]))
}

func (r *request) privateLine(arrival float64) []byte {
	r.private[slices.IndexFunc(r.private, func(m py.Member) bool { return m.Key == "arrived_at" })].Value = arrival
	return compactLine(r.private)
}

func compactLine(v any) []byte { return append(py.Dumps(v, py.Style{Compact: true}), '\n') }

func joinIDs(ids []py.Int) string {
	var text strings.Builder
	for i, id := range ids {
		if i > 0 {
			text.WriteByte('|')
		}
		text.WriteString(string(id))
	}
	return text.String()
}
