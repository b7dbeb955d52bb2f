package model

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
)

// Host is all that the model needs of a browser.
type Host interface {
	library.Worker
	Files
	History
	Window
	Exports
	// Post runs a function on the model's goroutine, and then calls Model.Settle. Any goroutine may call it.
	Post(f func())
}

// Files makes files that both the page and its worker can read.
type Files interface {
	// URL returns the file at an address, which may be relative to the page.
	URL(reference string) work.File
	// Embedded returns the nth recording of a single-file page.
	Embedded(n int) work.File
}

// History is the browser's list of places. Each entry has an address's fragment, and a state that only the model reads.
type History interface {
	Push(fragment, state string)
	Replace(fragment, state string)
	// Go moves back or forward by some entries. Model.Navigate is called when it has.
	Go(entries int)
}

// Window is the page's surroundings.
type Window interface {
	Confirm(question string) bool
	SetTitle(title string)
	// Recall returns what Remember was last given, on any visit, or "".
	Recall() string
	Remember(preferences string)
	// PickFiles lets the user choose files, for Model.OpenFiles.
	PickFiles(add bool)
	ToggleFullscreen()
	EnterFullscreen()
	// OpenPresenter opens a second window, which shows Model.Prompter until it is closed. It reports false if it was blocked.
	OpenPresenter() bool
	// CopyField copies the text of the field or other element with this id.
	CopyField(id string)
	// PageAddress returns the page's address without its fragment.
	PageAddress() string
	IsSingleFile() bool
}

// Exports saves files.
type Exports interface {
	SaveText(name, mediaType, text string)
	SaveNotices()
	// SaveRecording saves a copy of the current recording with its cues, alone or inside a page of its own.
	SaveRecording(asPage bool)

	// Blank returns a canvas that is not on the page. scale is the pixels in one of its units.
	Blank(width, height, scale float64) paint.Surface
	// SavePicture saves the latest of those as a PNG.
	SavePicture(name string)

	// StartFilm begins a video, which SaveFilm or DiscardFilm must end.
	StartFilm(width, height float64) error
	// Film returns the video's canvas and its height, or nil while the encoder should be left to catch up.
	Film() (paint.Surface, float64)
	// AddFrame takes what is on that canvas, and reports whether the encoder still works.
	AddFrame() bool
	SaveFilm(name string)
	DiscardFilm()
}
