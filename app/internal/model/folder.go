package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/internal/fleet"
)

// OpenFolder opens the recordings among the files of a folder that the user has dropped. A File is nil if the browser
// would not give it.
func (m *Model) OpenFolder(name string, files []DiskFile) {
	const mostFiles = 4 * fleet.MaxEngines // which leaves room for restarts
	files = slices.DeleteFunc(slices.Clone(files), func(f DiskFile) bool { return !isRecordingName(f.Name) })
	order.Sort(files, func(a, b DiskFile) int { return strings.Compare(a.Name, b.Name) })
	switch unread := slices.IndexFunc(files, func(f DiskFile) bool { return f.File == nil }); {
	case len(files) == 0:
		m.Problem = "The folder " + name + " holds no recording. Drop one that `kvreel record` or `kvreel simulate --replicas` wrote to."
	case len(files) > mostFiles:
		m.Problem = fmt.Sprintf("The folder %s holds %d recordings, and the limit is %d. Drop the files of one run.", name, len(files), mostFiles)
	case unread >= 0:
		m.Problem = "The browser could not read " + files[unread].Name + " in the folder " + name + ". Open the run's files with “Open a file…”."
	default:
		for i := range files {
			files[i].folder = name
		}
		m.OpenFiles(files, false)
	}
}

// isRecordingName goes by the names that kvreel writes. It leaves out summaries, which are .json, and hidden files.
func isRecordingName(name string) bool {
	name = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".zst"), ".gz")
	return strings.HasSuffix(name, ".jsonl") && !strings.HasPrefix(name, ".")
}
