// Package prompt makes token-id prompts for a workload, in which equal hash ids give equal tokens.
package prompt

import (
	"encoding/binary"
	"hash"
	"strconv"

	"golang.org/x/crypto/blake2b"

	"github.com/kvreel/kvreel/recorder/workload"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// margin is the number of ids left unused at each end of a vocabulary, where control tokens usually are.
const margin = 1000

// Maker turns hash blocks into tokens. It is not safe for concurrent use.
type Maker struct {
	seed    int64
	span    uint32
	special map[int32]bool
	digest  hash.Hash
	random  py.Random

	planned *workload.Workload
	plans   map[*workload.Request]spans
}

// NewMaker returns a Maker for a vocabulary that passes Validate.
func NewMaker(v Vocabulary, seed int64) *Maker {
	m := &Maker{seed: seed, span: uint32(v.span()), special: map[int32]bool{}}
	m.digest, _ = blake2b.New(8, nil) // fails only for a wrong size
	for _, id := range v.Special {
		if v.draws(id) {
			m.special[int32(id)] = true
		}
	}
	return m
}

// Append appends the InputLength tokens of r's prompt, which is to be sent with its Salt.
func (m *Maker) Append(tokens []int32, w *workload.Workload, r *workload.Request) []int32 {
	if m.planned != w {
		m.planned, m.plans = w, plan(w)
	}
	if s := m.plans[r]; s != nil {
		return m.appendSpans(tokens, w, s, r.InputLength)
	}
	for name, count := range w.PromptBlocks(r) {
		tokens = m.appendBlock(tokens, name, count)
	}
	return tokens
}

// appendBlock appends the first count tokens of the endless sequence that belongs to name.
func (m *Maker) appendBlock(tokens []int32, name string, count int) []int32 {
	var buffer [64]byte
	m.digest.Reset()
	m.digest.Write(append(append(strconv.AppendInt(buffer[:0], m.seed, 10), ':'), name...))
	m.random.Seed(binary.BigEndian.Uint64(m.digest.Sum(buffer[:0])))
	for end := len(tokens) + count; len(tokens) < end; {
		if id := margin + int32(m.random.Below(m.span)); !m.special[id] {
			tokens = append(tokens, id)
		}
	}
	return tokens
}
