// Package longbench turns LongBench v2 into a schedule of long prompts, each followed by others that reuse its prefix.
package longbench

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/workload"
)

// A prompt is opening, the document, and question. The document comes first so that it is a prefix others can reuse.
const (
	opening  = "Read the document below closely; a question about it follows.\n\n"
	question = "\n\nNow choose the best reply for this question: %s\nOptions:\n(A) %s\n(B) %s\n(C) %s\n(D) %s\n\nLetter of best option:"
)

// Selection says which items to take, and how much of each.
type Selection struct {
	Domain, Difficulty string // exact; "" takes all
	MaxDocs            int    // 0 takes all
	MaxContextTokens   int    // 0 cuts nothing
}

// Record is one question and its document.
type Record struct {
	Domain, Difficulty string
	Tokens             int // of the document alone, after truncation
	Source             int // the first record with the same document, or -1 if this is it

	head  span   // the opening and the document
	tail  string // the question
	chars int    // of the whole prompt
}

// span is a text in the spool.
type span struct {
	offset       int64
	bytes, chars int
}

// Data holds the selected records. Their documents are in a temporary file, which Close removes.
type Data struct {
	Records []Record
	Skipped workload.Skipped // items that could not be used

	spool *os.File
	size  int64
}

// Items is a file that has been recognised as LongBench v2, and not yet read.
type Items struct {
	name  string
	table *input.Table
}

// Recognise looks at the start of a file, which may be a JSON array, JSON Lines or a table.
func Recognise(f *input.File) (*Items, error) {
	table, err := f.Table(func(row input.Row) bool { return row.Has("context") && row.Has("question") })
	if errors.Is(err, input.ErrNoHeader) {
		return nil, fmt.Errorf("%w; LongBench v2 items have context, question and choice_A to choice_D", err)
	} else if err != nil {
		return nil, err
	}
	return &Items{f.Name, table}, nil
}

// Read selects items and counts their documents' tokens.
func (items *Items) Read(ctx context.Context, s Selection, tokenizer Tokenizer) (*Data, error) {
	d, err := newData()
	if err != nil {
		return nil, err
	}
	r := reader{Data: d, Selection: s, name: items.name, tokenizer: tokenizer, first: map[[sha256.Size]byte]int{}, kinds: map[string]bool{}}
	if err := r.read(ctx, items.table); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func newData() (*Data, error) {
	spool, err := os.CreateTemp("", "kvreel-longbench-")
	if err != nil {
		return nil, fmt.Errorf("making a temporary file for the documents (TMPDIR sets where): %w", err)
	}
	_ = os.Remove(spool.Name()) // where an open file can be removed, even a kill leaves nothing behind
	return &Data{spool: spool}, nil
}

// Close removes the temporary file. No prompt can be made afterwards.
func (d *Data) Close() {
	_ = d.spool.Close()
	_ = os.Remove(d.spool.Name())
}

func (d *Data) store(text string) (span, error) {
	s := span{d.size, len(text), utf8.RuneCountInString(text)}
	d.size += int64(len(text))
	if _, err := d.spool.WriteString(text); err != nil {
		return s, fmt.Errorf("keeping the documents in a temporary file (TMPDIR sets where): %w", err)
	}
	return s, nil
}

type reader struct {
	*Data
	Selection
	name      string
	tokenizer Tokenizer
	first     map[[sha256.Size]byte]int // by the digest of the whole document
	kinds     map[string]bool           // the domains and difficulties seen, for the message when none is selected
}

func (r *reader) read(ctx context.Context, table *input.Table) error {
	for n := 0; r.MaxDocs == 0 || len(r.Records) < r.MaxDocs; n++ {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := input.CheckUnusable(r.Skipped.Count, n-r.Skipped.Count, r.Skipped.First); err != nil {
			return err
		}
		row, err := table.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if errors.Is(err, input.ErrMalformed) {
			r.skip(err)
		} else if err != nil {
			return err
		} else if err := r.add(ctx, row); err != nil {
			return &input.Error{File: r.name, Line: row.Line, Err: err}
		}
	}
	switch {
	case len(r.Records) > 0:
		return nil
	case len(r.kinds) == 0 && r.Skipped.First != nil:
		return r.Skipped.First
	}
	kinds := slices.Sorted(maps.Keys(r.kinds))
	return fmt.Errorf("%s: no item has that --domain and --difficulty; the file has %.80q", r.name, kinds[:min(len(kinds), 20)])
}

func (r *reader) skip(err error) {
	if r.Skipped.Count++; r.Skipped.First == nil {
		r.Skipped.Cause, r.Skipped.First = "not a LongBench v2 item", err
	}
}

func (r *reader) add(ctx context.Context, row input.Row) error {
	document := row.Get("context").Text()
	fields := make([]any, 0, 5)
	for _, name := range []string{"question", "choice_A", "choice_B", "choice_C", "choice_D", "context"} {
		if !row.Has(name) || name == "context" && document == "" {
			r.skip(&input.Error{File: r.name, Line: row.Line, Err: fmt.Errorf("the item has no %s", name)})
			return nil
		} else if len(fields) < cap(fields) {
			fields = append(fields, row.Get(name).Text())
		}
	}
	record := Record{Domain: row.Get("domain").Text(), Difficulty: row.Get("difficulty").Text(), Source: -1}
	r.kinds[record.Domain+", "+record.Difficulty] = true
	if r.Domain != "" && r.Domain != record.Domain || r.Difficulty != "" && r.Difficulty != record.Difficulty {
		return nil
	}
	digest := sha256.Sum256([]byte(document))
	if source, seen := r.first[digest]; seen {
		record.Source, record.Tokens, record.head = source, r.Records[source].Tokens, r.Records[source].head
	} else {
		r.first[digest] = len(r.Records)
		var err error
		if document, record.Tokens, err = r.tokenizer.fit(ctx, document, r.MaxContextTokens); err != nil {
			return err
		}
		if record.head, err = r.store(opening + document); err != nil {
			return err
		}
	}
	record.tail = fmt.Sprintf(question, fields...)
	record.chars = record.head.chars + utf8.RuneCountInString(record.tail)
	r.Records = append(r.Records, record)
	return nil
}
