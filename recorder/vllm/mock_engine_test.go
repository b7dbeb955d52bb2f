package vllm_test

import (
	"container/list"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
)

const mockBlockSize = 16

type object = map[string]any

// mockEngine is a scheduler with a prefix cache and room for all, which speaks in the plugin's brief forms.
// It is for faults and load; what the plugin says of vLLM is tested on vLLM.
type mockEngine struct {
	blocks           []mockBlock // the first is the null block
	free             list.List
	cached           map[uint64]int
	running, waiting []*mockRequest
	steps, requests  int
	seed             uint64 // as vLLM's first hash, it changes every other
	say              func(object)
}

type mockBlock struct {
	hash uint64
	refs int
	free *list.Element
}

type mockRequest struct {
	id                        string
	arrival                   float64
	hashes                    []uint64
	table                     []int
	promptLen, maxTokens, out int
	computed                  int
}

func newMockEngine(blocks int, seed uint64, say func(object)) *mockEngine {
	e := &mockEngine{blocks: make([]mockBlock, blocks), cached: map[uint64]int{}, seed: seed, say: say}
	for b := 1; b < blocks; b++ {
		e.blocks[b].free = e.free.PushBack(b)
	}
	return e
}

// wire returns a hash as long as vLLM's, or nil for none.
func wire(hash uint64) []byte {
	if hash == 0 {
		return nil
	}
	return binary.BigEndian.AppendUint64(make([]byte, 0, 32), hash)[:32]
}

func wires(hashes []uint64) (all [][]byte) {
	for _, hash := range hashes {
		all = append(all, wire(hash))
	}
	return all
}

func chain(parent, content uint64) uint64 { return rand.NewPCG(parent, content).Uint64() | 1 }

func (e *mockEngine) call(kind string, message object) {
	message["kind"], message["counts"] = kind, [3]int{e.free.Len(), len(e.running), len(e.waiting)}
	e.say(message)
}

// add takes a request whose prompt has a block for each of the contents, and one token more.
func (e *mockEngine) add(contents []uint64, maxTokens int, arrival float64) {
	e.requests++
	r := &mockRequest{id: fmt.Sprintf("cmpl-%032x-0", e.requests), arrival: arrival, promptLen: len(contents)*mockBlockSize + 1, maxTokens: maxTokens}
	var windows []byte
	parent := e.seed
	for _, content := range contents {
		parent = chain(parent, content)
		r.hashes = append(r.hashes, parent)
		windows = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(windows, chain(1, content)&^15), chain(2, content))
	}
	e.waiting = append(e.waiting, r)
	described := r.describe("WAITING")
	described["sketch"] = object{"windows": windows}
	e.call("request", object{"request": described})
}

func (r *mockRequest) describe(status string) object {
	return object{
		"id": r.id, "arrival": r.arrival, "prompt_len": r.promptLen, "max_tokens": r.maxTokens, "status": status, "hashes": wires(r.hashes),
		"computed": r.computed, "generated": r.out, "tables": [][]int{r.table},
	}
}

func (e *mockEngine) use(r *mockRequest, b int) {
	block := &e.blocks[b]
	if block.refs++; block.refs == 1 {
		e.free.Remove(block.free)
	}
	r.table = append(r.table, b)
}

func (e *mockEngine) allocate(r *mockRequest) int {
	b := e.free.Front().Value.(int)
	if e.cached[e.blocks[b].hash] == b {
		delete(e.cached, e.blocks[b].hash)
	}
	e.blocks[b].hash = 0
	e.use(r, b)
	return b
}

func (e *mockEngine) cache(r *mockRequest, at int) {
	e.blocks[r.table[at]].hash, e.cached[r.hashes[at]] = r.hashes[at], r.table[at]
}

// step decodes a token of each running request, admits all that wait, and completes.
func (e *mockEngine) step() {
	e.steps++
	var ops, grown, gained []any
	for _, r := range e.running {
		if r.computed%mockBlockSize == 0 {
			grown, gained = append(grown, r.id), append(gained, [][]int{{e.allocate(r)}})
		}
		if r.computed++; r.computed%mockBlockSize == 0 {
			at := len(r.hashes)
			r.hashes = append(r.hashes, chain(r.hashes[at-1], uint64(r.table[at]*e.steps)))
			e.cache(r, at)
			ops = append(ops, []any{r.id, at, wire(r.hashes[at])})
		}
	}
	grants := object{}
	for _, r := range e.waiting {
		hit := e.admit(r)
		grants[r.id] = r.promptLen - hit*mockBlockSize
		ops = append(ops, object{"op": "enter", "id": r.id, "tokens": hit * mockBlockSize, "blocks": r.table},
			object{"op": "hash", "id": r.id, "at": hit, "blocks": r.table[hit:len(r.hashes)], "hashes": wires(r.hashes[hit:])})
	}
	e.running, e.waiting = append(e.running, e.waiting...), nil
	e.call("schedule", object{"step": e.steps, "ops": ops, "grown": grown, "gained": gained, "counts_by_id": grants})
	e.complete()
}

func (e *mockEngine) admit(r *mockRequest) (hit int) {
	for ; hit < len(r.hashes) && e.cached[r.hashes[hit]] != 0; hit++ {
		e.use(r, e.cached[r.hashes[hit]])
	}
	for at := hit; at <= len(r.hashes); at++ {
		if e.allocate(r); at < len(r.hashes) {
			e.cache(r, at)
		}
	}
	r.computed = r.promptLen
	return hit
}

func (e *mockEngine) complete() {
	outputs, ops := len(e.running), []any(nil)
	e.running = slices.DeleteFunc(e.running, func(r *mockRequest) bool {
		if r.out++; r.out < r.maxTokens {
			return false
		}
		for _, b := range slices.Backward(r.table) {
			if e.blocks[b].refs--; e.blocks[b].refs == 0 {
				e.blocks[b].free = e.free.PushBack(b)
			}
		}
		at := r.promptLen / mockBlockSize
		ops = append(ops, object{"op": "leave", "id": r.id},
			object{"op": "finish", "id": r.id, "status": "FINISHED_LENGTH_CAPPED", "at": at, "hashes": wires(r.hashes[at:])})
		return true
	})
	e.call("complete", object{"step": e.steps, "ops": ops, "usual": outputs})
}

// snapshot says the whole state. Call it between steps, when no request waits.
func (e *mockEngine) snapshot() {
	next, hashes := slices.Repeat([]int{-1}, len(e.blocks)), make([]uint64, len(e.blocks))
	for b, block := range e.blocks {
		if hashes[b] = block.hash; b > 0 && block.refs == 0 && block.free.Next() != nil {
			next[b] = block.free.Next().Value.(int)
		}
	}
	e.say(object{"kind": "blocks", "blocks": object{"next": next, "hashes": wires(hashes)}})
	for _, r := range e.running {
		e.say(object{"kind": "running", "request": r.describe("RUNNING")})
	}
	e.say(object{"kind": "snapshot", "step": e.steps, "head": e.free.Front().Value})
}

func jsonLine(message object) []byte {
	text, err := json.Marshal(message)
	if err != nil {
		panic(err) // only plain values are said
	}
	return append(text, '\n')
}
