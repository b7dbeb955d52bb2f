package workload

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/state"
)

// Options change how a workload is read. The zero value takes everything from the file.
type Options struct {
	Format        string // one of Formats
	TimeUnit      string // one of TimeUnits, for times written as numbers
	HashBlockSize int

	Limit       int     // keep this many of the earliest requests; 0 keeps all
	TimeScale   float64 // multiplies times after the first arrival; 0 means 1
	RequestRate float64 // if positive, replaces arrivals with a Poisson process of this many a second; +Inf is all at once
	Seed        int64   // of generators and RequestRate

	// Clients holds settings as text, by the names MaxConcurrency, SelfTimed, FollowTurns and ThinkTime.
	Clients map[string]string
	// ClosedLoop says that the caller will limit the clients itself, so that a trace needs no times.
	ClosedLoop bool

	// FileOrder leaves rows unsorted. Limit then takes the file's first rows, and times count from the first row's,
	// so they may be negative.
	FileOrder bool
	// AsWritten is for describing a trace rather than running it. It keeps rows whose lengths are 0 or null, leaves
	// numeric times counting from the file's own zero, keeps a cohort file's order, and sets Request.Written.
	AsWritten bool

	// IndexOnly is for a caller that sees sharing through Index alone, as the simulator does. A recording's hash ids
	// may then each cover many blocks, which takes a small fraction of the memory.
	IndexOnly bool
	// WholePassages is the same for a generator: a request has one hash id for its shared text and one for the rest,
	// so that memory does not grow with the prompts' lengths. Index, Sessions and Sketches give what they would without it.
	WholePassages bool

	// Watch, if set, sees each event of a recording once it is folded in, so that one pass can serve another reader too.
	Watch func(*state.State, *event.Event) error
	// Progress, if set, is called now and then with the file's bytes read and its size (0 if unknown).
	Progress func(read, size int64)
}

// Validate reports an option that no workload could be read with.
func (o Options) Validate() error {
	usable := func(f float64) bool { return f >= 0 && !math.IsInf(f, 0) }
	switch {
	case o.Format != "" && !slices.Contains(Formats(), o.Format):
		return fmt.Errorf("unknown workload format %q; use one of %s", o.Format, strings.Join(Formats(), ", "))
	case o.TimeUnit != "" && !slices.Contains(TimeUnits(), o.TimeUnit):
		return fmt.Errorf("unknown time unit %q; use one of %s", o.TimeUnit, strings.Join(TimeUnits(), ", "))
	case o.HashBlockSize < 0 || o.HashBlockSize > MaxTokens:
		return fmt.Errorf("the hash block size must be from 1 to %d", MaxTokens)
	case o.Limit < 0:
		return errors.New("the limit must not be negative")
	case !usable(o.TimeScale):
		return errors.New("the time scale must be a positive number")
	case !(o.RequestRate >= 0):
		return errors.New("the request rate must be a positive number")
	}
	_, err := changeClients(event.Clients{}, o.Clients)
	return err
}

// Load reads the workload that a command's argument names: a file, "-", a ReplayServe fixture folder,
// a folder of WEKA's conversations, the folder of a run, or a generator such as "gen:chat,sessions=20".
func Load(name string, options Options) (*Workload, error) {
	if strings.HasPrefix(name, GeneratorPrefix) {
		return Generate(name, options)
	}
	path := File(name)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		w, err := readFolder(name, options)
		if errors.Is(err, errNoConversations) {
			if w, err = loadRunIn(name, options); !errors.Is(err, errNoConversations) {
				return w, err // which names the folder, or a file in it
			}
		}
		if err != nil {
			return nil, place(name, err)
		}
		return w, nil
	}
	f, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	w, err := Read(f, options)
	if err == nil && path != name {
		w.Config, err = readEngineFile(name)
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

var errNoConversations = errors.New("this folder has no " + SidecarFile + ", no WEKA conversations and no recording; name a folder that has, or a file")

// File returns the file that Load reads for name: the sidecar of a fixture folder, or else name itself.
func File(name string) string {
	for _, suffix := range []string{"", ".zst", ".gz"} {
		path := filepath.Join(name, SidecarFile+suffix)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return name
}

// Read reads a trace, a scenario or a recording, which it tells apart by content.
func Read(f *input.File, options Options) (*Workload, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	rd := &reader{file: f, options: options, w: &Workload{Name: f.Name}, progress: f.Progress}
	err := rd.read()
	if err == nil {
		err = rd.w.arrange(options)
	}
	if err != nil {
		return nil, place(f.Name, err)
	}
	return rd.w, nil
}

// place names the file in an error that names none.
func place(file string, err error) error {
	if _, placed := errors.AsType[*input.Error](err); placed {
		return err
	}
	return &input.Error{File: file, Err: err}
}

func (rd *reader) read() error {
	if isRecording(rd.file) {
		return rd.readRecording()
	}
	name := rd.options.Format
	wantsScenario := func(row input.Row) bool { return (name == "" || name == formatScenario) && isScenario(row) }
	table, err := rd.file.Table(func(row input.Row) bool {
		return wantsScenario(row) || recognise(row, name) != nil || otherKind(row) != nil
	})
	switch {
	case errors.Is(err, input.ErrNoHeader):
		return fmt.Errorf("%w; %s", err, rd.advice())
	case err != nil:
		return err
	case wantsScenario(table.Header):
		return rd.readScenario(table.Header)
	case recognise(table.Header, name) == nil:
		return otherKind(table.Header)
	}
	return rd.readTrace(table, recognise(table.Header, name))
}

var errNotByRows = errors.New(`this JSON holds a table, but not as one object a row; save it as pandas does with orient="records"`)

// otherKind names the files that are easily taken for a workload.
func otherKind(row input.Row) error {
	switch {
	case hasAll(row, []string{"question", "choice_A", "context"}):
		return errors.New("this is LongBench data, which has text and no token counts; `kvreel longbench` runs it")
	case hasAll(row, []string{"completed", "total_input_tokens", "request_throughput"}):
		return errors.New("this result of `vllm bench serve` has totals and no requests; run it again with --save-detailed")
	case row.Has("conversations"):
		return errors.New("this is a ShareGPT data set, which has text and no token counts or times; gen:chat makes conversations")
	case row.Has("data") && row.Has("columns", "schema"):
		return errNotByRows
	case row.Get("trace").IsObject():
		return errors.New("this is a study, which names a trace; give it to `kvreel profile --study`")
	}
	for _, cell := range row.Cells {
		if holdsTrace(cell) {
			return fmt.Errorf("the rows are inside the key %s; take them out, as `jq '.KEY'` does", input.Quote(cell.Name))
		}
	}
	return nil
}

// holdsTrace reports whether a cell is a list that begins with a row of a trace.
func holdsTrace(cell input.Cell) bool {
	for item := range cell.Items() {
		row, err := item.Row()
		return err == nil && recognise(row, "") != nil
	}
	return false
}

// advice says what an unrecognised file lacks.
func (rd *reader) advice() string {
	for _, f := range traceFormats {
		if f.name == rd.options.Format {
			return fmt.Sprintf("a %s trace needs %s and %s", f.name, f.input[0], f.output[0])
		}
	}
	return "a workload is a recording, a scenario (with \"requests\"), or a trace whose header or keys name its lengths: " +
		"input_length and output_length, num_prefill_tokens and num_decode_tokens, ContextTokens and GeneratedTokens, " +
		"or Request tokens and Response tokens"
}

func (w *Workload) notef(format string, args ...any) {
	w.Notes = append(w.Notes, fmt.Sprintf(format, args...))
}

// count writes a number of things: "1 row", "2 rows".
func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
