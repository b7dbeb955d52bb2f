package longbench

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/workload"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// Limits on a schedule.
const (
	maxFollowups = 10_000    // of one record
	maxRequests  = 5_000_000 // in all
)

// Range is the whole numbers from Min to Max. It is a command-line flag's value.
type Range struct{ Min, Max int }

// Set reads "N" or "A-B", in either order.
func (r *Range) Set(text string) error {
	first, second, isRange := strings.Cut(text, "-")
	if !isRange {
		second = first
	}
	a, errA := strconv.Atoi(strings.TrimSpace(first))
	b, errB := strconv.Atoi(strings.TrimSpace(second))
	if errors.Join(errA, errB) != nil || min(a, b) < 0 || max(a, b) > workload.MaxTokens {
		return fmt.Errorf("write N or MIN-MAX, with numbers from 0 to %d", workload.MaxTokens)
	}
	*r = Range{min(a, b), max(a, b)}
	return nil
}

func (r *Range) String() string { return fmt.Sprintf("%d-%d", r.Min, r.Max) }

// Type names the value in help texts.
func (*Range) Type() string { return "MIN-MAX" }

func (r *Range) draw(random *py.Random) int { return r.Min + int(random.Below(uint32(r.Max-r.Min+1))) }

// Plan says how records become requests.
type Plan struct {
	Seed      int64
	Followups Range // for each record
	Append    Range // tokens that a follow-up adds, or removes once its source is at the budget
	Budget    int   // the most tokens of a follow-up; 0 for no limit
	// TwoPhase sends all records first, and derives each follow-up from its record and not from the one before.
	TwoPhase    bool
	ArrivalRate float64 // of a Poisson process, a second; 0 for a closed loop
}

// Spec is one request. The records keep their numbers as ids, and the follow-ups are numbered after them.
type Spec struct {
	ID     int
	Record int // the record that its prompt starts from
	Tokens int // of the document and the filler, taking a filler word for one token
	Source int // the request whose prefix it reuses, or -1 if it is fresh
	Prefix int // the tokens that it shares with Source
	Time   float64

	// The prompt is the first kept characters of the record's, and then filler. No text is held.
	kept   int
	filler *filler
}

// filler is a piece of made-up text after those before it. Pieces are shared along a chain, and never change.
type filler struct {
	before *filler
	end    int // its last character's place, counted from the start of the first piece
}

func (f *filler) length() int {
	if f == nil {
		return 0
	}
	return f.end
}

// Chars returns the length of the prompt in code points.
func (s *Spec) Chars() int { return s.kept + s.filler.length() }

// Schedule returns the requests in the order of dispatch. The same plan gives the same schedule.
func (d *Data) Schedule(p Plan) ([]Spec, error) {
	if p.Followups.Max > maxFollowups || len(d.Records)*(1+p.Followups.Max) > maxRequests {
		return nil, fmt.Errorf("%w of %d follow-ups for a document and %d requests in all; lower --chain-followups",
			input.ErrLimit, maxFollowups, maxRequests)
	}
	random := py.NewRandom(p.Seed)
	var specs, later []Spec
	nextID := len(d.Records)
	for i, record := range d.Records {
		source := Spec{ID: i, Record: i, Tokens: record.Tokens, Source: record.Source, kept: record.chars}
		if record.Source >= 0 {
			source.Prefix = record.Tokens
		}
		specs = append(specs, source)
		if p.Followups.Max == 0 {
			continue
		}
		for range p.Followups.draw(random) {
			next, possible := source.followup(nextID, p.Append.draw(random), p.Budget)
			if !possible {
				break
			} else if next.Tokens > workload.MaxTokens {
				return nil, fmt.Errorf("%w of %d tokens in a prompt; set --max-context-tokens", input.ErrLimit, workload.MaxTokens)
			}
			if nextID++; p.TwoPhase {
				later = append(later, next)
			} else {
				specs, source = append(specs, next), next
			}
		}
	}
	specs = append(specs, later...)
	for i, now := 0, 0.0; i < len(specs) && p.ArrivalRate > 0; i++ {
		if now += random.Exponential(p.ArrivalRate); now > workload.MaxSeconds {
			return nil, fmt.Errorf("%w of %.0f seconds for a run; raise --arrival-rate", input.ErrLimit, workload.MaxSeconds)
		}
		specs[i].Time = now
	}
	return specs, nil
}

// followup derives a request that is delta tokens longer, or shorter if s is at the budget.
// Either way one of the two prompts is a prefix of the other.
func (s *Spec) followup(id, delta, budget int) (next Spec, possible bool) {
	next = *s
	next.ID, next.Source = id, s.ID
	if budget > 0 && s.Tokens >= budget {
		if delta >= s.Tokens {
			return next, false
		}
		next.Tokens -= delta
		next.cut(int(float64(s.Chars()*next.Tokens) / float64(s.Tokens)))
	} else {
		if budget > 0 {
			delta = min(delta, budget-s.Tokens)
		}
		if delta == 0 {
			return next, false
		}
		next.Tokens += delta
		next.filler = &filler{s.filler, s.filler.length() + delta*len(fillerWord)}
	}
	next.Prefix = min(next.Tokens, s.Tokens)
	return next, true
}

// cut keeps the first chars characters.
func (s *Spec) cut(chars int) {
	if chars <= s.kept {
		s.kept, s.filler = chars, nil
		return
	}
	end, before := chars-s.kept, s.filler
	for before.length() >= end {
		before = before.before
	}
	s.filler = &filler{before, end}
}

// fillerWord is about one token. A piece begins with a newline in place of its first space,
// which keeps it from merging with the token before.
const fillerWord = " hi"

// Prompt returns a request's text. It is safe for concurrent use.
func (d *Data) Prompt(s *Spec) (string, error) {
	record := &d.Records[s.Record]
	text := make([]byte, record.head.bytes, record.head.bytes+len(record.tail)+s.filler.length())
	if _, err := d.spool.ReadAt(text, record.head.offset); err != nil {
		return "", fmt.Errorf("reading a document from the temporary file: %w", err)
	}
	text = append(text, record.tail...)
	if s.kept < record.chars {
		chars := 0
		for i := range string(text) {
			if chars++; chars > s.kept {
				text = text[:i]
				break
			}
		}
	}
	start := len(text)
	text = slices.Grow(text, s.filler.length())[:start+s.filler.length()]
	for f := s.filler; f != nil; f = f.before {
		piece := text[start+f.before.length() : start+f.end]
		for i := range piece {
			piece[i] = fillerWord[i%len(fillerWord)]
		}
		piece[0] = '\n'
	}
	return string(text), nil
}
