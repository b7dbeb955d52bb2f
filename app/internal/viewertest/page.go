// Package viewertest runs the viewer without a browser: its real model, panels and worker, behind a stand-in for the
// window. Tests run inside synctest.Test, so waiting takes no time.
package viewertest

import (
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/panel"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/work"
)

// Site is what a page is served with.
type Site struct {
	Config  shell.Config
	Files   map[string]work.File // by address
	Address string               // of the page; "" for one on a public host
}

// SiteOf returns a site that opens one file, as `kvreel site FILE` makes it.
func SiteOf(name string, file work.File) Site {
	return Site{Config: shell.Config{Recordings: []shell.Recording{{Name: name, URL: name}}}, Files: map[string]work.File{name: file}}
}

// SiteOfRun returns a site that opens the files of a run, as `kvreel site FOLDER` makes it.
func SiteOfRun(files ...File) Site {
	site := Site{Files: map[string]work.File{}}
	for i, file := range files {
		name := "replica-" + strconv.Itoa(i) + ".jsonl"
		site.Config.Recordings, site.Files[name] = append(site.Config.Recordings, shell.Recording{Name: name, URL: name}), file
	}
	return site
}

// Page is one tab. Each of its methods that acts also waits for all that follows, unless Hurried is set.
type Page struct {
	*model.Model
	*Window
	Board *panel.Board
	// Hurried leaves the worker's replies and the files' pieces to Deliver and Wait.
	Hurried bool

	t        *testing.T
	html     string   // of the latest frame
	root     *Element // the same, once it has been parsed
	canvases map[*panel.Canvas]*Canvas

	mu     sync.Mutex
	posted []func()
}

// Open opens a site at a fragment, and waits until the page is at rest.
func Open(t *testing.T, site Site, fragment string) *Page {
	t.Helper()
	p := Start(t, &Window{Site: site, Entries: []Entry{{Fragment: fragment}}})
	p.Wait()
	return p
}

// Start loads a window's current entry, and does not wait.
func Start(t *testing.T, w *Window) *Page {
	p := &Page{t: t, Window: w, canvases: map[*panel.Canvas]*Canvas{}}
	w.page, w.service, w.calls, w.Saved = p, new(work.Service), map[int]func(work.Reply){}, map[string]string{}
	p.Model = model.New(w, w.Site.Config, "")
	p.Board = &panel.Board{Model: p.Model, Palette: paint.NewPalette(func(string) string { return "#808080" }), Changed: func() {}}
	t.Cleanup(func() {
		p.Library.KeepOnly(nil)
		time.Sleep(time.Hour) // for slow files to notice
	})
	p.Navigate(w.Entries[w.At].Fragment, w.Entries[w.At].State)
	p.settle()
	return p
}

// Reload returns the page that reloading gives, at rest. This one stays as it is.
func (p *Page) Reload() *Page {
	p.t.Helper()
	p.WriteAddress()
	again := Start(p.t, &Window{Site: p.Site, Entries: slices.Clone(p.Entries), At: p.At, Stored: p.Stored})
	again.Wait()
	return again
}

func (p *Page) settle() {
	p.Settle()
	p.Board.Update()
}

// Deliver runs at most n of the things that other goroutines have posted by now, and returns how many it ran.
func (p *Page) Deliver(n int) (ran int) {
	for ; ran < n; ran++ {
		synctest.Wait()
		p.mu.Lock()
		next := p.posted[:min(len(p.posted), 1)]
		p.posted = p.posted[len(next):]
		p.mu.Unlock()
		if len(next) == 0 {
			break
		}
		next[0]()
		p.settle()
	}
	return ran
}

// Frame lets some seconds pass for playing, and renders and paints once.
func (p *Page) Frame(seconds float64) {
	p.Tick(seconds)
	if p.Shooting() {
		p.Board.Shoot()
	}
	p.settle()
	p.Render()
	p.measure()
	p.Board.Update()
	p.paint()
	p.FrameDrawn()
}

// Wait goes on until nothing is being read, asked or sought. It does not play. With a live recording it gives up after
// a minute.
func (p *Page) Wait() {
	const step, longest = 100 * time.Millisecond, time.Minute
	for waited, quiet := time.Duration(0), 0; quiet < 2 && waited < longest; {
		ran := p.Deliver(1 << 20)
		p.Frame(0)
		quiet++
		if ran > 0 || len(p.calls) > 0 || p.Opening() || p.Seeking() || p.Wanted != model.NoShot {
			time.Sleep(step)
			waited, quiet = waited+step, 0
		}
	}
	p.WriteAddress()
}

func (p *Page) acted() {
	p.settle()
	if !p.Hurried {
		p.Wait()
	}
}

// Do performs an action.
func (p *Page) Do(a action.Action) {
	p.Board.Do(a)
	p.acted()
}

// Key presses keys, which action.KeyName names, with no canvas focused.
func (p *Page) Key(names ...string) {
	for _, name := range names {
		p.Board.Key(name, nil)
		p.acted()
	}
}

// PlayFor lets some seconds pass, in frames of a tenth.
func (p *Page) PlayFor(seconds float64) {
	for ; seconds > 1e-9; seconds -= 0.1 {
		p.Frame(min(seconds, 0.1))
		time.Sleep(100 * time.Millisecond)
		p.Deliver(1 << 20)
	}
	p.acted()
}

// Drop opens files from disk, or with add sets them beside those that are open.
func (p *Page) Drop(add bool, files ...model.DiskFile) {
	p.OpenFiles(files, add)
	p.acted()
}

// Type changes the address's fragment, as a user can.
func (p *Page) Type(fragment string) {
	p.Push(fragment, "")
	p.Navigate(fragment, "")
	p.acted()
}

// Travel presses Back, or with a positive count Forward.
func (p *Page) Travel(entries int) {
	p.WriteAddress()
	p.Go(entries)
	p.Deliver(1 << 20)
	p.acted()
}
