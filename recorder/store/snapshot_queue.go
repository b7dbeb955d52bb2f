package store

import (
	"bytes"
	"slices"

	"github.com/kvreel/kvreel/recorder/internal/scan"
)

// lookAhead is how many requests may leave the queue at one place before the rest of it has to be read again.
const lookAhead = 64

// queueMemory holds the latest snapshot's waiting requests. A long queue repeats itself letter for letter on every line,
// and comparing text is quicker than reading it.
type queueMemory struct{ latest, spare []*remembered }

type remembered struct {
	text []byte
	sequence
}

// appendEach gives the result of the function of that name.
func (m *queueMemory) appendEach(dst []sequence, s *scan.Scanner, read func(*scan.Scanner) sequence) []sequence {
	expected, now := m.latest, m.spare[:0]
	dst = appendEach(dst, s, func(s *scan.Scanner) (q sequence) {
		if len(expected) > 0 && s.SkipIfEqual(expected[0].text) {
			now, q, expected = append(now, expected[0]), expected[0].sequence, expected[1:]
			return q
		}
		text := s.Text(func() { q = read(s) })
		same := func(r *remembered) bool { return r.seq == q.seq && bytes.Equal(r.id, q.id) }
		expected = expected[1+slices.IndexFunc(expected[:min(len(expected), lookAhead)], same):]
		q.id, q.status, q.table = bytes.Clone(q.id), bytes.Clone(q.status), slices.Clone(q.table)
		now = append(now, &remembered{bytes.Clone(text), q})
		return q
	})
	if m.latest, m.spare = now, m.latest; s.Failed() {
		m.latest = m.latest[:0]
	}
	return dst
}
