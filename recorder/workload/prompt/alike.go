package prompt

import (
	"slices"
	"sort"
	"strconv"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
	"github.com/kvreel/kvreel/recorder/workload"
)

// A recording's hash ids are identities, which differ for good once two prompts part. Where its sketches show that a
// prompt goes on like an earlier one, the tokens are taken from that one, so that an engine sees the same likeness.

// span is tokens that a request's own hash ids name, from a place in that request.
type span struct{ request, at, tokens int }

// spans make up a request's tokens. The last has no end, and so covers what the request generates.
type spans []span

const endless = 2 * workload.MaxTokens

// appendPart appends the tokens from one place of src up to another.
func (s spans) appendPart(src spans, from, to int) spans {
	for _, next := range src {
		lo, hi := max(from, 0), min(to, next.tokens)
		from, to = from-next.tokens, to-next.tokens
		if lo >= hi {
			continue
		}
		if last := len(s) - 1; last >= 0 && s[last].request == next.request && s[last].at+s[last].tokens == next.at+lo {
			s[last].tokens += hi - lo
		} else {
			s = append(s, span{next.request, next.at + lo, hi - lo})
		}
	}
	return s
}

// planner lays out the prompts of a recording. Equal identities still give equal tokens, and others different ones.
type planner struct {
	w       *workload.Workload
	index   sketch.Index
	plans   []spans
	highest []int64 // the highest identity so far, after each request
	taken   map[branch]bool
}

// branch is how some prompt went on after an identity, under a salt.
type branch struct {
	after       int64
	salt        string
	request, at int
}

func (s spans) branchAt(token int, after int64, r *workload.Request) branch {
	next := spans(nil).appendPart(s, token, token+1)[0]
	return branch{after, Salt(r), next.request, next.at}
}

// plan returns the spans of each request, or nil if the workload has no sketches to follow.
func plan(w *workload.Workload) map[*workload.Request]spans {
	sketched := slices.ContainsFunc(w.Requests, func(r workload.Request) bool { return r.Sketch != nil })
	uneven := slices.ContainsFunc(w.Requests, func(r workload.Request) bool { return r.TokenCounts != nil })
	if !sketched || uneven || w.HashBlockSize < 1 {
		return nil
	}
	p := planner{w: w, index: sketch.Index{BlockSize: w.HashBlockSize}, taken: map[branch]bool{}}
	byRequest := make(map[*workload.Request]spans, len(w.Requests))
	for i, runs := range w.Index(w.HashBlockSize).Requests {
		var ids event.IDs
		for _, run := range runs {
			ids = ids.AppendRun(event.Run{First: run.First, Len: int32(run.Count)})
		}
		p.plans = append(p.plans, p.layOut(i, ids))
		byRequest[&w.Requests[i]] = p.plans[i]
	}
	return byRequest
}

func (p *planner) layOut(i int, ids event.IDs) (s spans) {
	r, size := &p.w.Requests[i], p.w.HashBlockSize
	var known, last int64
	if i > 0 {
		known = p.highest[i-1]
	}
	shared := 0
	for _, id := range ids.All() { // an Index numbers identities as they first come
		if id > known {
			break
		}
		shared, last = shared+size, id
	}
	p.highest = append(p.highest, max(known, ids.At(max(ids.Len()-1, 0))))
	if shared > 0 {
		first := p.plans[sort.Search(i, func(k int) bool { return p.highest[k] >= last })]
		s, p.taken[first.branchAt(shared, last, r)] = s.appendPart(first, 0, shared), true
	}
	own := spans{{request: i, tokens: endless}}
	like := p.index.Add(sketch.Prompt{ID: int32(i), Len: r.InputLength, Shared: shared, IDs: ids, Sketch: r.Sketch})
	from, to, shift := shared+size, int(like.End), int(like.Shift) // a block of its own parts it from all other prompts
	switch like.Kind {
	case sketch.Unlike, sketch.Mixed:
		return s.appendPart(own, shared, endless)
	case sketch.Value:
		from = max(from, int(like.Resumes))
	case sketch.Sliding:
		to = p.w.Requests[like.Other].InputLength + shift
	case sketch.OtherSalt, sketch.OtherLoRA: // its salt parts it from the other, if no prompt with that salt went the same way
		if way := p.plans[like.Other].branchAt(shared, last, r); !p.taken[way] && Salt(&p.w.Requests[way.request]) != way.salt {
			from, p.taken[way] = shared, true
		}
	}
	s = s.appendPart(own, shared, from).appendPart(p.plans[like.Other], from-shift, to-shift)
	return s.appendPart(own, max(from, to), endless)
}

// Salt returns the cache_salt to send with r's prompt, or "" for none. It stands for the salt and the adapter that a
// recorded request had, since both keep equal prompts apart.
func Salt(r *workload.Request) string {
	if r.Sketch == nil || (r.Sketch.Salt == 0 && r.Sketch.LoRA == 0) {
		return ""
	}
	return "kvreel-" + strconv.Itoa(r.Sketch.Salt) + "-" + strconv.Itoa(r.Sketch.LoRA)
}

// appendSpans appends the first count tokens of s.
func (m *Maker) appendSpans(tokens []int32, w *workload.Workload, s spans, count int) []int32 {
	for _, part := range spans(nil).appendPart(s, 0, count) {
		r := &w.Requests[part.request]
		for at, end := part.at, part.at+part.tokens; at < end; {
			name, start, stop := "request "+r.ID, r.HashedTokens, end
			if k := at / w.HashBlockSize; at < r.HashedTokens {
				name, start, stop = w.HashText(r.HashIDs[k]), k*w.HashBlockSize, min(end, (k+1)*w.HashBlockSize)
			}
			had := len(tokens)
			tokens = slices.Delete(m.appendBlock(tokens, name, stop-start), had, had+at-start)
			at = stop
		}
	}
	return tokens
}
