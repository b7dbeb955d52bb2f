package shell

import (
	"net/url"
	"time"
)

// Saves is the folder into which an always-on recorder saves, as it was when the page was loaded.
type Saves struct {
	Folder  string `json:"folder"`
	List    []Save `json:"list"`              // newest first
	Damaged []Save `json:"damaged,omitempty"` // with only Name and Damage
	// Others names the recordings in the folder that are not saves.
	Others []string `json:"others,omitempty"`
	// Problem says why the folder could not be read.
	Problem string `json:"problem,omitempty"`
}

// Save is a file or a subfolder of that folder.
type Save struct {
	Name    string    `json:"name"`
	Files   []string  `json:"files,omitempty"` // their names; for a save that is one file, its own
	Paths   []string  `json:"-"`               // of those files, for the server
	Time    time.Time `json:"time,omitzero"`
	Trigger string    `json:"trigger"` // the limit that was passed, or else what happened
	Engine  string    `json:"engine,omitempty"`
	Summary string    `json:"summary,omitempty"`
	Damage  string    `json:"damage,omitempty"` // why it cannot be opened, with the name of the file
}

// SavesPath begins the address of each file of a save.
const SavesPath = "saves/"

// SaveAddress returns where the page reads a file of a save.
func SaveAddress(save, file string) string {
	return SavesPath + url.PathEscape(save) + "/" + url.PathEscape(file)
}

// SaveGone follows the name of a save that has been removed.
const SaveGone = "it is no longer in the folder, since the recorder removes old saves to stay within --save-budget"

// ReasonHeader says, in a response that is an error, what to tell the user.
const ReasonHeader = "Kvreel-Reason"
