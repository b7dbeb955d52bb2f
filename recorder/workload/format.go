package workload

import "github.com/kvreel/kvreel/recorder/input"

// format describes a trace as a table: each field lists the names of the column that holds it.
type format struct {
	name string
	// marks are the columns by which the format is known.
	marks []string
	// is takes their place for a format whose rows differ, or hold several requests. Then expand reads each row, with its times.
	is     func(input.Row) bool
	expand func(*reader, input.Row) error
	// delays says that rows may give a delay in place of a time.
	delays bool
	// unit is that of a time written as a number; blockSize is the usual tokens to a hash id.
	unit      string
	blockSize int

	time, input, output, id, session, hashes []string

	// row completes a request whose common fields are read, and finish completes the workload.
	row    func(*reader, input.Row, *Request) error
	finish func(*reader)
}

// traceFormats are tried in order, so a format comes before those whose columns it includes.
var traceFormats = []*format{
	&sidecar, &bailian, &cohort, &private, &mooncake, &frontier, &vidur, &azure, &burstGPT,
	&weka, &vcr, &benchServe, &servingSim, &dynamo,
}

// Formats lists the names that Options.Format accepts.
func Formats() []string {
	var names []string
	for _, f := range traceFormats {
		names = append(names, f.name)
	}
	return append(names, formatScenario)
}

// recognise returns the format of a table with this header, or nil. If a name is given, it tries only that format,
// and asks only for the columns that it cannot do without.
func recognise(header input.Row, name string) *format {
	for _, f := range traceFormats {
		if f.is != nil {
			if (name == "" || name == f.name) && f.is(header) {
				return f
			}
		} else if name == "" && hasAll(header, f.marks) || name == f.name && header.Has(f.input...) && header.Has(f.output...) {
			return f
		}
	}
	return nil
}

func hasAll(row input.Row, names []string) bool {
	for _, name := range names {
		if !row.Has(name) {
			return false
		}
	}
	return true
}
