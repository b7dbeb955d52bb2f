package workload

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/input"
)

// hashes reads a list of ids. It returns nil if the cell is empty, and an empty list for [].
func (rd *reader) hashes(c input.Cell) ([]HashID, error) {
	if c.Empty() {
		return nil, nil
	}
	var plain bool
	if rd.scratch, plain = appendPlainIDs(rd.scratch[:0], c.Text()); !plain {
		if err := rd.readAnyIDs(c); err != nil {
			return nil, err
		}
	}
	return append(make([]HashID, 0, len(rd.scratch)), rd.scratch...), nil
}

// appendPlainIDs is readAnyIDs for a list such as [0, 14, 15]. It reports false for any other text.
func appendPlainIDs(ids []HashID, list string) ([]HashID, bool) {
	const mostDigits = 18 // that always fit
	if !strings.HasPrefix(list, "[") {
		return ids, false
	}
	for at := 1; at < len(list) && len(ids) < maxIDsOfOne; at++ {
		if list[at] == ' ' {
			at++
		}
		id, start := HashID(0), at
		for ; at < len(list) && list[at]-'0' <= 9; at++ {
			id = 10*id + HashID(list[at]-'0')
		}
		if at == start || at-start > mostDigits || at == len(list) {
			break
		}
		if ids = append(ids, id); list[at] != ',' {
			return ids, list[at:] == "]"
		}
	}
	return ids, false
}

// readAnyIDs reads a list into rd.scratch.
func (rd *reader) readAnyIDs(c input.Cell) error {
	rd.scratch = rd.scratch[:0]
	for item := range c.Items() {
		id, err := rd.hashID(item)
		if err != nil {
			return err
		}
		if len(rd.scratch) == maxIDsOfOne {
			return c.Errorf("is %w of %d ids", input.ErrLimit, maxIDsOfOne)
		}
		rd.scratch = append(rd.scratch, id)
	}
	return nil
}

// hashID reads an integer of any size, or any text, such as a digest in hex or base64.
func (rd *reader) hashID(c input.Cell) (HashID, error) {
	if n, err := strconv.ParseInt(c.Text(), 10, 64); err == nil && n >= minPlainID {
		return HashID(n), nil // nearly all ids, without the copy that Label makes
	}
	text := c.Label()
	n, err := strconv.ParseInt(text, 10, 64)
	if err == nil && n >= minPlainID {
		return HashID(n), nil
	}
	// A float is an id only while it is exact: 1.8e+19 has lost digits. "..." stands for ids left out.
	_, notFloat := strconv.ParseFloat(text, 64)
	isFloat := !errors.Is(notFloat, strconv.ErrSyntax) && strings.ContainsAny(text, ".+")
	isNested := strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")
	if text == "" || isFloat || isNested || strings.Contains(text, "...") || strings.Contains(text, "…") {
		n, err := c.Int()
		return HashID(n), err
	}
	id, known := rd.wide[text]
	if !known {
		if rd.wide == nil {
			rd.wide = map[string]HashID{}
		}
		id = HashID(math.MinInt64 + int64(len(rd.w.wide)))
		rd.textBytes += len(text) + 64 // and its entries in both tables
		rd.wide[text], rd.w.wide = id, append(rd.w.wide, text)
	}
	return id, nil
}

// coverPrompts settles the hash block size, unless the file gave it, and how much of each prompt the ids cover.
func (rd *reader) coverPrompts() {
	w := rd.w
	if w.HashBlockSize != 0 || !slices.ContainsFunc(w.Requests, func(r Request) bool { return len(r.HashIDs) > 0 }) {
		return
	}
	if w.HashBlockSize = cmp.Or(rd.options.HashBlockSize, rd.declaredBlockSize); w.HashBlockSize == 0 {
		w.HashBlockSize = w.likelyBlockSize(rd.format.blockSize)
	}
	size, misfits := w.HashBlockSize, 0
	for i := range w.Requests {
		r := &w.Requests[i]
		if !fits(r, size) {
			misfits++
		}
		r.HashedTokens = min(r.InputLength, len(r.HashIDs)*size)
		if !rd.options.AsWritten {
			r.HashIDs = r.HashIDs[:(r.HashedTokens+size-1)/size]
		}
	}
	if misfits > 0 {
		w.notef("in %s the number of hash ids does not fit blocks of %d tokens: spare ids are ignored, "+
			"and tokens without one share nothing; --hash-block-size sets the size", count(misfits, "row"), size)
	}
}

// fits reports whether r has no ids, or one for each block of its prompt, with or without the partial last one.
func fits(r *Request, size int) bool {
	n := len(r.HashIDs)
	return n == 0 || n == r.InputLength/size || n == (r.InputLength+size-1)/size
}

// likelyBlockSize returns the usual size, unless a power of two fits more rows.
func (w *Workload) likelyBlockSize(usual int) int {
	sample := w.Requests[:min(len(w.Requests), 5000)]
	fitting := func(size int) (n int) {
		for i := range sample {
			if fits(&sample[i], size) {
				n++
			}
		}
		return n
	}
	best, most := usual, fitting(usual)
	for size := 1; size <= 1<<16; size *= 2 {
		if n := fitting(size); n > most {
			best, most = size, n
		}
	}
	return best
}
