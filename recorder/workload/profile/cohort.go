package profile

import (
	"bufio"
	"crypto/sha256"
	"io"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/workload"
	"github.com/kvreel/kvreel/recorder/workload/internal/provenance"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// member is a request of the cohort.
type member struct {
	*workload.Request
	place        int // in the whole trace
	conversation int // the place of its first request
	u            float64
}

// draw spreads places evenly over (0, 1) by Knuth's multiplicative hash.
func draw(place int) float64 { return (float64(uint32(place)*2654435761) + 0.5) / (1 << 32) }

// choose filters and then downsamples. Every request has its u before that, so a study does not change it.
func choose(w *workload.Workload, s *Study) []member {
	cohort := slices.DeleteFunc(enrol(w), func(m member) bool {
		return s.MinInput != nil && m.InputLength < *s.MinInput || s.MaxInput != nil && m.InputLength > *s.MaxInput
	})
	if s.MaxRequests != nil && len(cohort) > *s.MaxRequests {
		cohort = downsample(cohort, *s.MaxRequests, len(w.Requests))
	}
	return cohort
}

// enrol finds each request's conversation: that of its session, or else of the rows with its own sampling_u.
func enrol(w *workload.Workload) []member {
	members := make([]member, len(w.Requests))
	bySession, byU := map[string]int{}, map[float64]int{}
	for i := range w.Requests {
		m := member{Request: &w.Requests[i], place: i, conversation: i}
		given := m.Written != nil && m.Written.SamplingU != nil
		if m.Session != "" {
			m.conversation = firstOf(bySession, m.Session, i)
		} else if given {
			m.conversation = firstOf(byU, *m.Written.SamplingU, i)
		}
		if m.u = draw(m.conversation); given {
			m.u = *m.Written.SamplingU
		}
		members[i] = m
	}
	return members
}

func firstOf[K comparable](firsts map[K]int, key K, place int) int {
	if _, ok := firsts[key]; !ok {
		firsts[key] = place
	}
	return firsts[key]
}

// downsample takes the next conversation whenever the kept share has fallen to most/len(cohort).
// That choice ignores the conversation's own size, so long ones are as likely as short ones until the room runs out.
func downsample(cohort []member, most, places int) []member {
	sizes, keep := make([]int32, places), make([]bool, places)
	for _, m := range cohort {
		sizes[m.conversation]++
	}
	seen, kept := 0, 0
	for first, size := range sizes {
		if keep[first] = kept*len(cohort) <= seen*most && kept+int(size) <= most; keep[first] {
			kept += int(size)
		}
		seen += int(size)
	}
	return slices.DeleteFunc(cohort, func(m member) bool { return !keep[m.conversation] })
}

// promptIDs returns the ids as a trace lists them. Those of other workloads go on over generated tokens.
func (p *Profile) promptIDs(m member) []workload.HashID {
	if m.Written != nil {
		return m.HashIDs
	}
	k := 0
	for tokens := 0; k < len(m.HashIDs) && tokens < m.InputLength; k++ {
		tokens += p.workload.BlockTokens(m.Request, k)
	}
	return m.HashIDs[:k]
}

func (p *Profile) outputTokens(m member) int {
	if p.study.OutputTokens != nil {
		return *p.study.OutputTokens
	}
	return m.OutputLength
}

// turn returns the row's own value, whatever its type.
func (m member) turn() any {
	switch {
	case m.Written != nil:
		return parsed(m.Written.Turn)
	case m.Turn > 0:
		return py.Int(strconv.Itoa(m.Turn))
	}
	return nil
}

// parsed returns nil for the "null" of an absent cell, and for text that is not UTF-8.
func parsed(text string) any {
	if text == "null" {
		return nil
	}
	value, _ := py.Loads([]byte(text))
	return value
}

// WriteCohort writes one JSON line a request, and returns their digest.
func (p *Profile) WriteCohort(w io.Writer) (sha string, err error) {
	digest := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(w, digest), 256<<10)
	for _, m := range p.cohort {
		if _, err := out.Write(append(py.Dumps(p.cohortRow(m), py.Style{}), '\n')); err != nil {
			return "", err
		}
	}
	err = out.Flush()
	return provenance.Hex(digest), err
}

// cohortRow lists the keys in sorted order.
func (p *Profile) cohortRow(m member) py.Object {
	var ids, in, out, parent, kind any = nil, m.InputLength, p.outputTokens(m), nil, nil
	if m.HashIDs != nil {
		ids = p.idList(p.promptIDs(m))
	}
	if w := m.Written; w != nil {
		parent, kind = parsed(w.Parent), parsed(w.Type)
		if w.NoInput {
			in = nil
		}
		if w.NoOutput && p.study.OutputTokens == nil {
			out = nil
		}
	}
	id := strconv.Itoa(m.place)
	if p.workload.Format == workload.FormatCohort {
		id = m.ID
	}
	return py.Object{
		{Key: "arrival_s", Value: m.Arrival}, {Key: "hash_ids", Value: ids},
		{Key: "input_tokens", Value: in}, {Key: "output_tokens", Value: out},
		{Key: "parent_chat_id", Value: parent}, {Key: "row_id", Value: id},
		{Key: "sampling_u", Value: m.u}, {Key: "turn", Value: m.turn()}, {Key: "type", Value: kind},
	}
}

// idList writes integers as numbers and digests as strings.
func (p *Profile) idList(ids []workload.HashID) []any {
	list := make([]any, len(ids))
	for i, id := range ids {
		text := p.workload.HashText(id)
		if n, ok := py.ToInt(text); ok && string(n) == text {
			list[i] = n
		} else {
			list[i] = text
		}
	}
	return list
}
