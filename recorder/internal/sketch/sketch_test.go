package sketch

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

// engine numbers blocks and samples prompts of tokens as the tap and the recorder do, and compares them.
type engine struct {
	random     *rand.Rand
	key        uint64
	sampler    Sampler
	scopes     Scopes
	index      Index
	identities map[[2]uint64]int64
	sent       int32
}

func newEngine(seed uint64, blockSize int) *engine {
	return &engine{random: rand.New(rand.NewPCG(seed, 1)), key: seed, index: Index{BlockSize: blockSize}, identities: map[[2]uint64]int64{}}
}

// text returns new tokens, one to a byte.
func (e *engine) text(tokens int) []byte {
	text := make([]byte, tokens)
	for i := range text {
		text[i] = byte(e.random.Uint32())
	}
	return text
}

func (e *engine) fingerprint(tokens []byte) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write(tokens)
	return rand.NewPCG(sum.Sum64(), e.key).Uint64()
}

func (e *engine) prompt(salt, lora uint64, parts ...[]byte) Prompt {
	tokens, size := slices.Concat(parts...), e.index.BlockSize
	e.sent++
	p, parent := Prompt{ID: e.sent, Len: len(tokens)}, salt<<48|lora<<32
	for at := 0; at+size <= len(tokens); at += size {
		key := [2]uint64{parent, e.fingerprint(tokens[at : at+size])}
		if e.identities[key] == 0 {
			e.identities[key] = int64(len(e.identities) + 1)
		} else {
			p.Shared += size
		}
		p.IDs, parent = p.IDs.Append(e.identities[key]), uint64(e.identities[key])
	}
	var candidates []Candidate
	for at := 0; at+MinWidth <= len(tokens); at++ {
		c := Candidate{At: at, Fingerprint: e.fingerprint(tokens[at : at+MinWidth])}
		if at%MinWidth == 0 {
			candidates = append(candidates, Candidate{c.At, c.Fingerprint, true}, c)
		} else if lowest := &candidates[len(candidates)-1]; c.Fingerprint < lowest.Fingerprint {
			*lowest = c
		}
	}
	p.Sketch = e.sampler.Sketch(candidates, MinWidth, p.Shared)
	p.Sketch.Salt, p.Sketch.LoRA = e.scopes.Number(salt, lora)
	return p
}

func (e *engine) send(parts ...[]byte) Likeness { return e.index.Add(e.prompt(0, 0, parts...)) }

const seeds = 40

func TestAValueOfOneLengthIsPlacedToTheBlock(t *testing.T) {
	for seed := range uint64(seeds) {
		for _, top := range []int{2, 50, 2050} {
			e := newEngine(seed, 16)
			head, body := e.text(top), e.text(3000)
			var like Likeness
			for range 3 {
				like = e.send(head, e.text(9), body)
			}
			from := int32(top / 16 * 16)
			if like.Kind != Value || like.From != from || like.Resumes > from+16 || int(like.End) < top+2980 || like.Other != 2 {
				t.Fatalf("seed %d, a value at %d: %+v", seed, top, like)
			}
		}
	}
}

// tallyOf counts the kinds of likeness of the prompts that a client sends, over all seeds, after the first two.
func tallyOf(blockSize, prompts int, client func(e *engine) func() Likeness) (kinds map[Kind]int, total int) {
	kinds = map[Kind]int{}
	for seed := range uint64(seeds) {
		next := client(newEngine(seed, blockSize))
		for i := range prompts {
			if like := next(); i >= 2 {
				kinds[like.Kind]++
				total++
			}
		}
	}
	return kinds, total
}

func TestLikenessSurvivesAShift(t *testing.T) {
	valued := func(top, rest, question int) func(e *engine) func() Likeness {
		return func(e *engine) func() Likeness {
			head, body := e.text(top), e.text(rest)
			return func() Likeness {
				value := 5 + e.random.IntN(8)
				like := e.send(head, e.text(value), body, e.text(question))
				if like.Kind == Value && (int(like.From) > top || int(like.Resumes) < top+value-1 || int(like.End) > top+value+rest+1) {
					t.Errorf("a value of %d tokens at %d, before %d more, is not %+v", value, top, rest, like)
				}
				return like
			}
		}
	}
	sliding := func(system, messages, length int) func(e *engine) func() Likeness {
		return func(e *engine) func() Likeness {
			head, history := e.text(system), [][]byte{}
			return func() Likeness {
				for len(history) <= messages {
					history = append(history, e.text(length/2+e.random.IntN(length)))
				}
				history = history[1:]
				return e.send(head, slices.Concat(history...))
			}
		}
	}
	for name, c := range map[string]struct {
		want      Kind
		blockSize int
		client    func(e *engine) func() Likeness
	}{
		"a value in the first block":     {Value, 16, valued(3, 2000, 40)},
		"a value in a short prompt":      {Value, 16, valued(50, 400, 30)},
		"a value after a system prompt":  {Value, 16, valued(1500, 4000, 100)},
		"a value before other documents": {Value, 16, valued(50, 1500, 4000)},
		"a value in a large block":       {Value, 528, valued(300, 4000, 40)},
		"a long sliding history":         {Sliding, 16, sliding(500, 20, 200)},
		"a short sliding history":        {Sliding, 16, sliding(100, 5, 150)},
		"sliding with no system prompt":  {Sliding, 16, sliding(0, 10, 100)},
		"a value before a repeated sentence": {Value, 16, func(e *engine) func() Likeness {
			body := slices.Repeat(e.text(7+e.random.IntN(60)), 60)
			return func() Likeness { return e.send(e.text(5+e.random.IntN(8)), body) }
		}},
	} {
		kinds, total := tallyOf(c.blockSize, 7, c.client)
		t.Log(name, kinds)
		if kinds[c.want] < total*9/10 {
			t.Errorf("%s: of %d prompts, by kind: %v", name, total, kinds)
		}
	}
}

func TestDifferentContentIsNotAlike(t *testing.T) {
	for name, client := range map[string]func(e *engine) func() Likeness{
		"documents of one length in one template": func(e *engine) func() Likeness {
			head, between, tail := e.text(100), e.text(24), e.text(60)
			return func() Likeness { return e.send(head, e.text(30), between, e.text(500), between, e.text(500), tail) }
		},
		"a chat that only grows": func(e *engine) func() Likeness {
			said := e.text(300)
			return func() Likeness {
				said = append(said, e.text(200)...)
				return e.send(said)
			}
		},
	} {
		if kinds, total := tallyOf(16, 7, client); kinds[Unlike]+kinds[Mixed] != total {
			t.Errorf("%s: by kind: %v", name, kinds)
		}
	}
}

func TestSaltsAndAdaptersAreToldApart(t *testing.T) {
	e := newEngine(1, 16)
	body := e.text(1600)
	for i, c := range []struct {
		salt, lora uint64
		prompt     []byte
		want       Kind
	}{{0, 0, body, Unlike}, {7, 0, body, OtherSalt}, {7, 0, body, Unlike}, {8, 0, body, OtherSalt}, {8, 3, body, OtherLoRA}, {9, 0, e.text(1600), Unlike}} {
		like := e.index.Add(e.prompt(c.salt, c.lora, c.prompt))
		if like.Kind != c.want || (c.want != Unlike && like.End != 1600) {
			t.Errorf("prompt %d: %+v, want kind %d", i, like, c.want)
		}
	}
	// Moving a value cannot help where the salts differ as well.
	if like := e.index.Add(e.prompt(10, 0, e.text(8), body[8:])); like.Kind != Unlike {
		t.Errorf("another salt and another value: %+v", like)
	}
}

func TestSketchesAndTablesAreBounded(t *testing.T) {
	e := newEngine(1, 16)
	head := e.text(30000)
	e.send(head)
	if n := len(e.prompt(0, 0, head, e.text(35000)).Sketch.At); n > 100 {
		t.Errorf("%d samples", n)
	}
	var table serials
	for i := range uint64(3 * generation) {
		table.of(2 + i)
		if i%1000 == 0 && table.of(1) != 2 {
			t.Fatal("a fingerprint in use was forgotten")
		}
	}
	if held := len(table.known.newer) + len(table.known.older); held > 2*generation || table.of(2) != table.last {
		t.Errorf("it holds %d fingerprints, or gave a forgotten one an old number", held)
	}
}

func TestASketchThatContradictsItselfIsIgnored(t *testing.T) {
	for name, damage := range map[string]func(k *event.Sketch){
		"no width":        func(k *event.Sketch) { k.Width = 0 },
		"a place short":   func(k *event.Sketch) { k.At = k.At[1:] },
		"out of order":    func(k *event.Sketch) { slices.Reverse(k.At) },
		"past the end":    func(k *event.Sketch) { k.At[len(k.At)-1] = event.MaxTokens },
		"serials of none": func(k *event.Sketch) { k.Serials = event.IDs{{Len: int32(len(k.At))}} },
	} {
		e := newEngine(1, 16)
		body := e.text(1000)
		for range 2 {
			p := e.prompt(0, 0, e.text(8), body)
			damage(p.Sketch)
			if like := e.index.Add(p); like != (Likeness{}) {
				t.Errorf("%s: %+v", name, like)
			}
		}
	}
}

func TestAForgottenSaltNeverTakesAnothersNumber(t *testing.T) {
	const steady, rare = 1, 2
	var scopes Scopes
	scopes.Number(steady, 0)
	latest, _ := scopes.Number(rare, 0)
	for i := range uint64(3 * generation) {
		salt, _ := scopes.Number(10+i, 0)
		if salt != latest+1 {
			t.Fatalf("a new salt is %d, after %d", salt, latest)
		}
		if latest = salt; i%1000 > 0 {
			continue
		}
		if salt, _ := scopes.Number(steady, 0); salt != 1 {
			t.Fatalf("a salt that is in use became %d", salt)
		}
	}
	if salt, _ := scopes.Number(rare, 0); salt != latest+1 || len(scopes.salts.known.newer)+len(scopes.salts.known.older) > 2*generation {
		t.Errorf("the forgotten salt is %d after %d, or too many are remembered", salt, latest)
	}
}
