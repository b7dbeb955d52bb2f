package replay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

const (
	metricsFile = "request_metrics.csv"
	summaryFile = "summary.json"
)

var recordingName = regexp.MustCompile(`^events(?:-(\d{1,9}))?(?:\.rank\d+)?(?:\.restart\d+)?\.jsonl\.zst$`)

// Folder is where a replay's results go.
type Folder struct {
	Dir   string
	Input string // a file that no result may replace
}

// Prepare makes the folder, checks that the results can be written, and returns a name that no recording has:
// events.jsonl.zst, then events-2.jsonl.zst, and so on. It also replaces an earlier run's summary with one that says
// that this run is incomplete, which is what stays if the program is killed.
func (f Folder) Prepare() (recording string, err error) { return f.PrepareBeside(nil) }

// PrepareBeside is Prepare for a replay that has more inputs, such as the files of a run.
func (f Folder) PrepareBeside(inputs []string) (recording string, err error) {
	if err := os.MkdirAll(f.Dir, 0o777); err != nil {
		return "", err
	}
	for _, name := range []string{metricsFile, summaryFile} {
		probe, err := outfile.Create(filepath.Join(f.Dir, name), outfile.Options{Inputs: append([]string{f.Input}, inputs...)})
		if err != nil {
			return "", err
		}
		probe.Abort()
	}
	if err := f.writeStatus("incomplete", "the replay is still running, or was killed; any "+metricsFile+" is an earlier run's"); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(f.Dir)
	last := 0
	for _, entry := range entries {
		if parts := recordingName.FindStringSubmatch(entry.Name()); parts != nil {
			number, _ := strconv.Atoi(parts[1]) // the first has none
			last = max(last, number, 1)
		}
	}
	if last == 0 {
		return filepath.Join(f.Dir, "events.jsonl.zst"), err
	}
	return filepath.Join(f.Dir, fmt.Sprintf("events-%d.jsonl.zst", last+1)), err
}

// Fail writes the summary of a replay that measured nothing, and returns cause.
func (f Folder) Fail(cause error) error {
	return errors.Join(cause, f.writeStatus("fail", cause.Error()))
}

func (f Folder) writeStatus(status, explanation string) error {
	summary := py.Dumps(py.Object{{Key: "status", Value: status}, {Key: "error", Value: explanation}}, py.Style{Indent: 2})
	return outfile.WriteFile(filepath.Join(f.Dir, summaryFile), append(summary, '\n'), outfile.Options{})
}

// Write writes a run's results. It returns the summary even if that fails.
func (f Folder) Write(run *TraceRun, call Invocation) (summary []byte, err error) {
	path := filepath.Join(f.Dir, metricsFile)
	file, err := outfile.Create(path, outfile.Options{})
	if err == nil {
		defer file.Abort()
		if err = run.writeCSV(file); err == nil {
			err = file.Commit()
		}
	}
	summary = run.summary(call, path, errors.Join(run.Err(), err))
	return summary, errors.Join(err, outfile.WriteFile(filepath.Join(f.Dir, summaryFile), summary, outfile.Options{}))
}
