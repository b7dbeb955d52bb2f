// Package livestatus is what the server of a live view tells the page beside the recordings themselves.
//
// The stream of a recording already says how it stopped:
//
//   - with an End: the recording is over, and the End says why, also when a launched engine died;
//   - without one: --keep has replaced the file, and the page asks for it again;
//   - by breaking off: the recorder has died, or cannot be reached.
//
// It cannot tell an idle engine from one that the recorder is waiting for, nor name a file that takes over after an End.
package livestatus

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
