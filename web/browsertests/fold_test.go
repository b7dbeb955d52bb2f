//go:build browsers

package browsertests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"os"
	"testing"
)

// chat is 240 requests in 15,050 steps on 2,000 blocks. The extension picks the compression.
func chat(t testing.TB, extension string) string {
	return made(t, "chats"+extension, "simulate", "gen:chat,sessions=60,rate=3", "--num-blocks", "2000")
}

// line is as much of an event as a moment needs.
type line struct {
	Type      string
	Step      int
	Timestamp float64
	Payload   struct {
		Req       int
		PromptLen int `json:"prompt_len"`
		Ops       []struct {
			Op     string
			Req    int
			Blocks blockList
		}
	}
}

// blockList is written as numbers, and as pairs of a run's first and last block, which may count down.
type blockList []int

func (l *blockList) UnmarshalJSON(text []byte) error {
	var items []any
	err := json.Unmarshal(text, &items)
	for _, item := range items {
		run, isRun := item.([]any)
		if !isRun {
			run = []any{item, item}
		}
		block, last := int(run[0].(float64)), int(run[1].(float64))
		for ; block != last; block += cmp.Compare(last, block) {
			*l = append(*l, block)
		}
		*l = append(*l, last)
	}
	return err
}

// recording is a plain file's lines. It is folded here from the format's description, with none of kvreel's code.
type recording []line

func readRecording(t testing.TB, path string) (r recording) {
	for text := range bytes.Lines(must(os.ReadFile(path))) {
		var l line
		check(t, json.Unmarshal(text, &l))
		r = append(r, l)
	}
	return r
}

// moment is the engine after every event up to a time.
type moment struct {
	step    int
	prompts map[int]int   // the length of each request's, by its handle
	tables  map[int][]int // of the running requests
}

func (r recording) end() float64 { return r[len(r)-1].Timestamp }
func (r recording) steps() int   { return r.at(math.Inf(1)).step }

func (r recording) at(seconds float64) moment {
	m := moment{prompts: map[int]int{}, tables: map[int][]int{}}
	for _, l := range r {
		if l.Timestamp > seconds {
			break
		}
		switch l.Type {
		case "request":
			m.prompts[l.Payload.Req] = l.Payload.PromptLen
		case "schedule":
			m.step = l.Step
		}
		for _, op := range l.Payload.Ops {
			switch op.Op {
			case "hit", "alloc":
				m.tables[op.Req] = append(m.tables[op.Req], op.Blocks...)
			case "release":
				delete(m.tables, op.Req)
			case "admit", "hash", "identify", "preempt", "finish": // these change no table
			default:
				panic("this fold does not know the op " + op.Op)
			}
		}
	}
	return m
}

// references returns how many requests have each block that any has.
func (m moment) references() map[int]int {
	count := map[int]int{}
	for _, table := range m.tables {
		for _, block := range table {
			count[block]++
		}
	}
	return count
}
