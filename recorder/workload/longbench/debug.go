package longbench

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// WriteSpecs writes a schedule as a table, with a rule above each fresh request, and then its totals.
func (d *Data) WriteSpecs(ctx context.Context, w io.Writer, specs []Spec) error {
	const row = "%4v %7v %7v %10v %10v %8v %9v  %s\n"
	out := bufio.NewWriter(w)
	header := fmt.Sprintf(row, "idx", "req_id", "source", "prefix_len", "doc_tokens", "words", "chars", "kind")
	rule := strings.Repeat("-", len(header)-1) + "\n"
	fmt.Fprint(out, "\n=== SPEC DEBUG (dispatch order) ===\n", header, rule)
	var fresh, reuse, prefix int
	for i := range specs {
		s := &specs[i]
		text, err := d.Prompt(s)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		source, kind := strconv.Itoa(s.Source), "reuse"
		if s.Source < 0 {
			source, kind = "-", "base"
			fresh += s.Tokens
			fmt.Fprint(out, rule)
		} else {
			reuse, prefix = reuse+s.Tokens, prefix+s.Prefix
		}
		fmt.Fprintf(out, row, i, s.ID, source, s.Prefix, s.Tokens, countWords(text), s.Chars(), kind)
	}
	fmt.Fprintf(out, "%sTotal requests: %d\nBase-doc tokens: %d  Reuse-request tokens: %d\n", rule, len(specs), fresh, reuse)
	fmt.Fprintf(out, "Cache-reusable prefix tokens: %d (%.1f%% of %d total)\n",
		prefix, float64(prefix)/float64(max(1, fresh+reuse))*100, fresh+reuse)
	fmt.Fprintln(out, "Documents are evicted before their reuse only if the base-doc tokens outnumber those that the KV cache holds.")
	return out.Flush()
}
