// Package livestatus is what the server of a live view tells the page beside the recordings themselves.
//
// The stream of a recording already says how it stopped:
//
//   - with an End: the recording is over, and the End says why, also when a launched engine died;
//   - without one: --keep has replaced the file, and the page asks for it again;
//   - by breaking off: the recorder has died, or cannot be reached.
//
// It cannot tell an idle engine from one that the recorder is waiting for, nor name a file that joins the run or takes
// over after an End.
package livestatus

import (
	"net/url"
	"strconv"
	"time"
)

// Path is the address, beside the page, of a stream of JSON lines: a Status at once, and another at each change. There
// is one for all recordings, since a browser opens few connections to a host.
const Path = "live"

// Status has an entry for each recording so far, in the order of their addresses.
type Status []Recording

// Recording is the state of one that is being made.
type Recording struct {
	File string `json:"file"`           // its name, which changes if the engine restarts with other settings
	Lost bool   `json:"lost,omitempty"` // the engine has gone; it may come back
}

// FileParameter names the file in the address of a live recording, since its place changes as engines join and restart.
// It also asks for the stream in pieces, since a browser's six connections to a host cannot be held by one file each.
const FileParameter = "file"

// NextHeader has the query string that gets the piece after this one. The last piece has none.
const NextHeader = "Kvreel-Next"

// PieceBytes is the most that a piece has. After a smaller one, the page should wait a little.
const PieceBytes = 4 << 20

// Address returns where the page reads a live recording, which is or was the nth. The name "" is of no file.
func Address(n int, file string) string {
	return "recording/" + strconv.Itoa(n) + "?" + FileParameter + "=" + url.QueryEscape(file)
}

// ReportInterval is the least time between two of the worker's reports on a file, while it reads that many.
func ReportInterval(files int) time.Duration {
	return max(250*time.Millisecond, time.Duration(files)*60*time.Millisecond)
}
