package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/input"
)

// sortedEnough is how many rows past Options.Limit must arrive later before the rest of a file is left unread.
const sortedEnough = 200_000

// reader holds what is known while a file is read.
type reader struct {
	file    *input.File
	options Options
	w       *Workload

	progress func() (read, size int64)

	format      *format
	rows, line  int  // the rows or nested requests before the one being read, and its line
	timed       bool // the trace has a time column
	clock       clock
	wide        map[string]HashID
	scratch     []HashID
	lastWritten *Written
	hashIDs     int // read so far
	textBytes   int // of names kept so far
	blank       int // rows kept by AsWritten whose lengths are 0 or missing
	raised      int // rows whose lengths were raised to 1
	inputTokens int // of all rows so far

	delays            delays
	timesLost         bool // the requests had times, which the file does not give
	declaredBlockSize int  // by the file
	sessions          int
	sessionNames      map[string]bool
	scopes            uint64 // within which a hash id means one thing
}

func (rd *reader) readTrace(table *input.Table, f *format) error {
	w := rd.w
	rd.begin(f)
	if f.expand != nil {
		if err := rd.readNested(table); err != nil {
			return err
		}
		return rd.end()
	}
	if length := table.Header.Get(f.input...); length.IsObject() || strings.HasPrefix(length.JSON(), "[") {
		return errNotByRows
	}
	rd.timed = table.Header.Has(f.time...)
	table.Learn(f.time, slices.Concat(f.input, f.output))
	if table.Preamble > 0 {
		w.notef("passed over %s above the header", count(table.Preamble, "line"))
	}
	if err := rd.readRows(table); err != nil {
		return err
	}
	if table.ShortRows > 0 {
		w.notef("there are fewer cells than column names in %s; the last columns were taken to be empty", count(table.ShortRows, "row"))
	}
	return rd.end()
}

func (rd *reader) begin(f *format) {
	rd.w.Format, rd.format = f.name, f
	rd.delays = delays{latest: map[string]sent{}, named: map[string]sent{}, own: map[int]float64{}}
	rd.clock = clock{unit: rd.options.TimeUnit, usual: f.unit, rebase: !rd.options.AsWritten}
}

// end completes a trace whose rows have all been read.
func (rd *reader) end() error {
	if len(rd.w.Requests) == 0 {
		return rd.nothingUsable()
	}
	if err := rd.clock.checkRounding(); err != nil && rd.options.RequestRate == 0 {
		return err
	}
	if rd.format.delays {
		rd.settleDelays()
	}
	rd.w.interleaved = rd.format.expand != nil || rd.delays.given
	rd.w.timesAssumed = rd.w.Clients.FollowTurns
	if rd.format.finish != nil {
		rd.format.finish(rd)
	}
	rd.coverPrompts()
	rd.noteAssumptions()
	return nil
}

func (rd *reader) readRows(table *input.Table) error {
	w, limit := rd.w, rd.options.Limit
	latest, later := math.Inf(-1), 0 // the last arrival that the limit keeps so far, and the rows since that changed
	for n, unusable := 0, 0; ; n++ {
		if n%4096 == 0 && rd.options.Progress != nil {
			rd.options.Progress(rd.file.Progress())
		}
		rd.rows = n
		r, err := rd.nextRequest(table)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, input.ErrTruncated):
			w.skip(err)
			return nil
		case isRowFault(err):
			w.skip(err)
			unusable++
			if err := input.CheckUnusable(unusable, n+1-unusable, w.Skipped[0].First); err != nil {
				return err
			}
		case err != nil:
			return err
		case limit > 0 && len(w.Requests) >= limit && r.Arrival >= latest:
			if later++; later == sortedEnough {
				w.notef("stopped reading after %s, since the last %d all came after the limit", count(n+1, "row"), later)
				return nil
			}
		default:
			if err := rd.add(r); err != nil {
				return err
			}
			if latest, later = max(latest, r.Arrival), 0; rd.options.FileOrder && len(w.Requests) == limit {
				return nil
			}
		}
	}
}

// isRowFault reports whether err costs one row only.
func isRowFault(err error) bool {
	_, inCell := errors.AsType[*input.CellError](err)
	return errors.Is(err, input.ErrMalformed) || inCell && !errors.Is(err, input.ErrAmbiguous) && !errors.Is(err, input.ErrLimit)
}

func (rd *reader) add(r Request) error {
	rd.hashIDs += len(r.HashIDs) + len(r.TokenCounts)/2
	rd.textBytes += len(r.ID) + len(r.Session)
	if w := r.Written; w != nil {
		rd.textBytes += len(w.Turn) + len(w.Parent) + len(w.Type)
	}
	if err := checkSize(float64(len(rd.w.Requests)+1), float64(rd.hashIDs), float64(rd.textBytes)); err != nil {
		return fmt.Errorf("%w; take some with --limit, or cut the file", err)
	}
	if n := len(rd.w.Requests); n == cap(rd.w.Requests) && n >= 1<<11 {
		rd.w.Requests = append(make([]Request, 0, rd.expected(n)), rd.w.Requests...)
	}
	rd.w.Requests = append(rd.w.Requests, r)
	return nil
}

// expected guesses how many requests there will be from the n so far. The copies that growing bit by bit leaves
// behind would take several times the memory.
func (rd *reader) expected(n int) int {
	most, guess := min(MaxRequests, memory()/memoryShare/bytesPerRequest), 2*float64(n)
	if read, size := rd.progress(); read > 0 && read < size {
		guess = float64(n) * max(1.25, min(1.02*float64(size)/float64(read), 16))
	} else if guess > most/4 {
		guess = most
	}
	if n < 1<<14 { // the bytes that were read ahead still make the guess too low
		guess *= 1.5
	}
	if limit := rd.options.Limit; limit > n {
		guess = min(guess, float64(limit))
	}
	return int(max(min(guess, most), 1.05*float64(n)))
}

func (rd *reader) nextRequest(table *input.Table) (Request, error) {
	row, err := table.Next()
	if err != nil {
		return Request{}, err
	}
	r, err := rd.request(row)
	if err != nil {
		return r, &input.Error{File: rd.file.Name, Line: row.Line, Err: err}
	}
	return r, nil
}

func (rd *reader) request(row input.Row) (r Request, err error) {
	f := rd.format
	r.Row = rd.rows
	hasTime := rd.timed && f.expand == nil && (!f.delays || !row.Get(f.time...).Empty() || !waits(row))
	if hasTime {
		if r.Arrival, err = rd.clock.seconds(row.Get(f.time...)); err != nil {
			return r, err
		}
	}
	in, out := row.Get(f.input...), row.Get(f.output...)
	if r.InputLength, err = rd.length(in); err != nil {
		return r, err
	}
	if r.OutputLength, err = rd.length(out); err != nil {
		return r, err
	}
	if r.HashIDs, err = rd.hashes(row.Get(f.hashes...)); err != nil {
		return r, err
	}
	if r.Priority, err = optionalInt(row.Get("priority")); err != nil {
		return r, err
	}
	r.ID, r.Session = row.Get(f.id...).Label(), row.Get(f.session...).Label()
	if rd.isTotal(r) {
		return r, in.Errorf("is the total of the rows above")
	}
	rd.inputTokens += r.InputLength
	if turn, err := optionalInt(row.Get("turn")); err == nil {
		r.Turn = max(turn, 0) // only ever shown, so an odd one does not cost the row
	}
	if f.row != nil {
		completed := r // so that only these formats have their requests moved to the heap
		if err := f.row(rd, row, &completed); err != nil {
			return completed, err
		}
		r = completed
	}
	switch {
	case rd.options.AsWritten:
		if r.Written, err = rd.written(row, in, out); r.InputLength == 0 || r.OutputLength == 0 {
			rd.blank++
		}
	case r.InputLength == 0:
		err = &input.CellError{Column: in.Name, Problem: errZero}
	case r.OutputLength == 0:
		err = &input.CellError{Column: out.Name, Problem: errZero}
	}
	_, begun := rd.delays.latest[r.Session]
	switch {
	case !f.delays:
	case err == nil:
		err = rd.link(row, &r, hasTime)
	case hasTime && !begun && r.Session != "": // a first turn that failed still says when its session began
		rd.delays.latest[r.Session] = sent{r.Row, r.Arrival}
	}
	return r, err
}

// isTotal reports whether r is a spreadsheet's row of sums. With its label in a column of text, it reads as a request.
func (rd *reader) isTotal(r Request) bool {
	return rd.rows > 1 && r.InputLength == rd.inputTokens && (strings.EqualFold(r.ID, "total") || strings.EqualFold(r.Session, "total"))
}

var errZero = errors.New("is 0, as for a request that failed")

func (rd *reader) written(row input.Row, in, out input.Cell) (*Written, error) {
	w := Written{
		NoInput: in.Empty(), NoOutput: out.Empty(),
		Turn: row.Get("turn").JSON(), Parent: row.Get("parent_chat_id").JSON(), Type: row.Get("type").JSON(),
	}
	// A turn of "2" is the second. A cohort file is profile's own output, and is taken to the letter.
	if turn, err := row.Get("turn").Int(); err == nil && rd.format != &cohort && strings.HasPrefix(w.Turn, `"`) {
		w.Turn = strconv.FormatInt(turn, 10)
	}
	if cell := row.Get("sampling_u"); !cell.Empty() {
		u, err := cell.Float()
		w.SamplingU = &u
		return new(w), err
	}
	if rd.lastWritten == nil || *rd.lastWritten != w { // most traces have none of these columns, and their rows share one
		rd.lastWritten = new(w)
	}
	return rd.lastWritten, nil
}

func (rd *reader) length(c input.Cell) (int, error) {
	if rd.options.AsWritten && c.Empty() {
		return 0, nil
	}
	return tokensOf(c)
}

func tokensOf(c input.Cell) (int, error) {
	n, err := c.Int()
	switch {
	case err != nil:
		return 0, err
	case n < 0:
		return 0, c.Errorf("is negative")
	case n > MaxTokens:
		return 0, c.Errorf("is %w of %d tokens", input.ErrLimit, MaxTokens)
	}
	return int(n), nil
}

// optionalInt returns 0 for an empty cell.
func optionalInt(c input.Cell) (int, error) {
	if c.Empty() {
		return 0, nil
	}
	n, err := c.Int()
	return int(n), err
}

// skip counts a row that cannot be used under its cause.
func (w *Workload) skip(err error) {
	cause := "malformed"
	if cell, ok := errors.AsType[*input.CellError](err); ok {
		cause = fmt.Sprint(cell.Column, " ", cell.Problem)
	} else if errors.Is(err, input.ErrTruncated) {
		cause = "cut short"
	}
	i := slices.IndexFunc(w.Skipped, func(s Skipped) bool { return s.Cause == cause })
	const mostCauses = 50
	switch {
	case i >= 0:
		w.Skipped[i].Count++
	case len(w.Skipped) < mostCauses:
		w.Skipped = append(w.Skipped, Skipped{Cause: cause, Count: 1, First: err})
	default:
		w.Skipped[mostCauses-1].Cause = "other causes"
		w.Skipped[mostCauses-1].Count++
	}
}

func (rd *reader) nothingUsable() error {
	if len(rd.w.Skipped) == 0 {
		return errors.New("this file has no requests")
	}
	return fmt.Errorf("%w; no row of this %s file can be used (%d read)",
		rd.w.Skipped[0].First, rd.w.Format, rd.w.SkippedRows())
}

func (rd *reader) noteAssumptions() {
	w := rd.w
	if rd.raised > 0 {
		w.notef("raised a length of 0 to 1 in %s, as Frontier does", count(rd.raised, "row"))
	}
	if rd.blank > 0 {
		w.notef("a length is 0 or missing in %s, and counts as 0", count(rd.blank, "row"))
	}
	w.TimeUnit = cmp.Or(rd.clock.unit, rd.format.unit)
	if !rd.timed {
		w.TimeUnit = ""
	}
	_, limited := rd.options.Clients[MaxConcurrency]
	guessedMilliseconds := rd.options.TimeUnit == "" && w.TimeUnit == "ms" && rd.format.expand == nil && !rd.delays.given
	switch {
	case !rd.timed && (rd.options.RequestRate > 0 || limited || rd.options.ClosedLoop || w.Clients.MaxConcurrency > 0):
	case !rd.timed && w.Clients.FollowTurns:
		w.notef("there are no times, so all sessions start at once; --request-rate spreads them")
	case !rd.timed && rd.format.expand != nil:
		w.notef("there are no times, so all requests arrive at once; --request-rate spreads them")
	case !rd.timed:
		w.notef("there is no %s column, so all requests arrive at once; --request-rate spreads them", rd.format.time[0])
	case guessedMilliseconds && rd.clock.fractions:
		w.notef("some times have fractions; if they are seconds, pass --time-unit s")
	case guessedMilliseconds && w.HashBlockSize == 0 && rd.clock.unixTimes == 0 && rd.options.RequestRate == 0 &&
		slices.ContainsFunc(w.Requests, func(r Request) bool { return r.Arrival != w.Requests[0].Arrival }):
		w.notef("times were taken as ms, Mooncake's unit, but GuideLLM writes the same keys in seconds: say which with --time-unit s or --time-unit ms")
	}
}
