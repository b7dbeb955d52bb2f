package store

import (
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/scan"
)

// snapshotLine is one line of the snapshot form. The keys of its three payloads do not clash, so one struct holds
// them all, whichever of "type" and "payload" comes first. Its byte slices point into the line.
type snapshotLine struct {
	kind []byte
	step int
	time float64

	request sequence // of a request line
	prompt  string
	limit   int // max_tokens

	report                        event.Report // of a step line, without its lists
	deltas                        []delta
	admitted, finished, preempted []mention

	hasPool          bool
	model            string
	settings         event.Settings
	pool             event.PoolReport
	refs             []int32
	hashed           []bool
	running, waiting []sequence
	tables           []scan.GrowingInts // in the order read, since that is mostly the same on every line
	tablesRead       int
	queue            queueMemory
}

// mention names a request by its id, its sequence number or both.
type mention struct {
	id     []byte
	seq    int
	hasSeq bool
}

type sequence struct {
	mention
	status                                 []byte
	promptLen, generated, computed, cached int
	table                                  []int32
}

type delta struct {
	mention
	text, reason []byte
	finished     bool
}

func (l *snapshotLine) parse(text []byte) error {
	*l = snapshotLine{
		step: l.step, time: l.time, // a line that lacks them follows the one before
		deltas: l.deltas[:0], admitted: l.admitted[:0], finished: l.finished[:0], preempted: l.preempted[:0],
		refs: l.refs[:0], hashed: l.hashed[:0], running: l.running[:0], waiting: l.waiting[:0],
		tables: l.tables, queue: l.queue,
	}
	s := new(scan.Scanner)
	s.Reset(text)
	eachField(s, func(key []byte) {
		switch string(key) {
		case "type":
			l.kind = s.Bytes()
		case "step":
			l.step = s.Int()
		case "timestamp":
			if l.time = s.Float(); math.Abs(l.time) > event.MaxTimeSeconds {
				s.Failf("%g is out of range for a time in seconds", l.time)
			}
		case "payload":
			if l.kind != nil && !l.isOwnKind() {
				s.Skip()
			} else {
				eachField(s, func(key []byte) { l.payloadField(s, key) })
			}
		default:
			s.Skip()
		}
	})
	return s.End()
}

func (l *snapshotLine) isOwnKind() bool {
	return string(l.kind) == "step" || string(l.kind) == "request" || string(l.kind) == "snapshot"
}

// eachField calls read for each field of an object that is not null.
func eachField(s *scan.Scanner, read func(key []byte)) {
	for ok := s.Object(); ok; ok = s.NextField() {
		if !s.Null() {
			read(s.Key())
		}
	}
}

func (l *snapshotLine) payloadField(s *scan.Scanner, key []byte) {
	switch string(key) {
	case "prompt":
		if s.Peek() == '"' {
			l.prompt = s.String()
		} else {
			s.Skip() // token ids
		}
	case "max_tokens":
		l.limit = s.Int()
	case "duration_ms":
		if l.report.DurationMS = s.Float(); math.Abs(l.report.DurationMS/1e3) > event.MaxTimeSeconds {
			s.Failf("%g is out of range for a time in milliseconds", l.report.DurationMS)
		}
	case "num_tokens":
		l.report.Tokens = s.Int()
	case "num_seqs":
		l.report.Seqs = s.Int()
	case "num_prefill_seqs":
		l.report.PrefillSeqs = s.Int()
	case "num_decode_seqs":
		l.report.DecodeSeqs = s.Int()
	case "deltas":
		l.deltas = appendEach(l.deltas, s, scanDelta)
	case "newly_admitted":
		l.admitted = appendEach(l.admitted, s, scanMention)
	case "finished":
		l.finished = appendEach(l.finished, s, scanMention)
	case "preempted":
		l.preempted = appendEach(l.preempted, s, scanMention)
	case "snapshot":
		eachField(s, func(key []byte) { l.payloadField(s, key) })
	case "config":
		eachField(s, func(key []byte) { l.poolField(s, key) })
	case "block_pool":
		l.hasPool = true
		eachField(s, func(key []byte) { l.poolField(s, key) })
	case "running":
		l.running = appendEach(l.running, s, l.scanSequence)
	case "waiting":
		l.waiting = l.queue.appendEach(l.waiting, s, l.scanSequence)
	default:
		l.sequenceField(s, key, &l.request)
	}
}

// poolField reads a field of "config" or "block_pool".
func (l *snapshotLine) poolField(s *scan.Scanner, key []byte) {
	switch string(key) {
	case "model":
		l.model = s.String()
	case "block_size":
		l.settings.BlockSize = s.Int()
	case "num_blocks":
		l.settings.NumBlocks = max(l.settings.NumBlocks, s.Int())
	case "max_num_seqs":
		l.settings.MaxNumSeqs = s.Int()
	case "max_num_batched_tokens":
		l.settings.MaxNumBatchedTokens = s.Int()
	case "prefix_caching":
		l.settings.EnablePrefixCaching = s.Bool()
	case "num_free_blocks":
		l.pool.Free = s.Int()
	case "num_cached_entries":
		l.pool.Cached = s.Int()
	case "prefix_cache_hits":
		l.pool.Hits = s.Int()
	case "prefix_cache_lookups":
		l.pool.Lookups = s.Int()
	case "ref_counts":
		l.refs = s.AppendInts(l.refs[:0])
	case "hashed":
		l.hashed = s.AppendBools(l.hashed[:0])
	default:
		s.Skip()
	}
}

func appendEach[T any](dst []T, s *scan.Scanner, read func(*scan.Scanner) T) []T {
	for ok := s.Array(); ok; ok = s.NextElement() {
		if len(dst) == event.MaxLive {
			s.Failf("the list has more than %d entries", event.MaxLive)
		}
		dst = append(dst, read(s))
	}
	return dst
}

func (l *snapshotLine) scanSequence(s *scan.Scanner) (q sequence) {
	eachField(s, func(key []byte) { l.sequenceField(s, key, &q) })
	return q
}

func (l *snapshotLine) sequenceField(s *scan.Scanner, key []byte, q *sequence) {
	switch string(key) {
	case "status":
		q.status = s.Bytes()
	case "prompt_len":
		q.promptLen = s.Int()
	case "num_generated":
		q.generated = s.Int()
	case "num_computed_tokens":
		q.computed = s.Int()
	case "num_cached_prefix_tokens":
		q.cached = s.Int()
	case "block_table":
		if l.tablesRead++; l.tablesRead > len(l.tables) {
			l.tables = append(l.tables, scan.GrowingInts{})
		}
		q.table = l.tables[l.tablesRead-1].Read(s)
	default:
		q.field(s, key)
	}
}

func scanDelta(s *scan.Scanner) (d delta) {
	eachField(s, func(key []byte) {
		switch string(key) {
		case "new_text":
			d.text = s.Bytes()
		case "finished":
			d.finished = s.Bool()
		case "finish_reason":
			d.reason = s.Bytes()
		default:
			d.field(s, key)
		}
	})
	return d
}

func (m *mention) field(s *scan.Scanner, key []byte) {
	switch {
	case string(key) == "request_id" && s.Peek() == '"':
		m.id = s.Bytes()
	case string(key) == "request_id":
		m.id = s.Skip() // a number
	case string(key) == "seq_id":
		m.seq, m.hasSeq = s.Int(), true
	default:
		s.Skip()
	}
}

func scanMention(s *scan.Scanner) mention {
	if s.Peek() == '"' {
		return mention{id: s.Bytes()}
	}
	return mention{seq: s.Int(), hasSeq: true}
}
