//go:build js

package app

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"net/url"
	"path"
	"slices"
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/store"
)

// opening is some sessions that are being read. They go on screen as soon as each has a picture. What was there
// before is kept until they have been read to the end, so that it can come back if one is bad.
type opening struct {
	sessions  []*session
	view      view.View
	linkable  bool
	continues bool           // it takes over from what is on screen, cues and all
	prepare   func(*opening) // may adjust the view once the headers are known
	missing   func()         // if set, it is called in place of reporting that a file is not there
	failure   func(error)    // if set, it is called in place of reporting any other error
	finished  func()         // called when all has been read
	shown     bool

	before         []*session
	beforeView     view.View
	beforeLinkable bool
}

// open starts reading those of o's sessions that have a source and are not open yet. It reports whether the user lets it.
func (p *page) open(o *opening) bool {
	if !o.continues && slices.ContainsFunc(without(p.sessions, o.sessions), (*session).hasUnsavedCues) &&
		!window.Call("confirm", "Your cues have not been saved. Leave them behind?").Bool() {
		p.view.Playing = false
		return false
	}
	p.stopFilm()
	if old := p.opening; old != nil && old.shown {
		p.finishOpening()
	} else if old != nil {
		p.abandon("")
	}
	p.opening, p.problem = o, ""
	for _, s := range o.sessions {
		if s.player == nil && s.source.Truthy() {
			go p.read(s)
		}
	}
	p.refresh()
	return true
}

// read seeks in the file itself if it has an index, and otherwise has the worker make a copy that has one.
func (p *page) read(s *session) {
	var reel *store.Reel
	err := store.ErrNoIndex
	if !s.live && s.name != shell.DefaultFile { // that one is plain, so asking would only delay the first picture
		reel, err = store.OpenReel(s.name, s.source)
	}
	p.post(func() {
		if !p.isOpening(s) {
			return
		}
		if err == nil {
			err = p.attach(s, reel)
		}
		if errors.Is(err, store.ErrNoIndex) {
			s.copied, err = new(store.Buffer), nil
		}
		if err != nil {
			p.failed(s, &work.Progress{Missing: errors.Is(err, fs.ErrNotExist)}, err)
			return
		}
		call(p, work.Open, work.OpenArgs{Name: s.name, Copy: s.copied != nil}, []*session{s}, p.receiver(s))
		p.showIfReady()
	})
}

func (p *page) isOpening(s *session) bool {
	return p.opening != nil && slices.Contains(p.opening.sessions, s)
}

func (p *page) attach(s *session, reel *store.Reel) (err error) {
	if s.player, err = player.New(reel); err != nil {
		s.player = nil
	}
	reel.Arrived = func() { p.post(p.catchUp) }
	return err
}

// receiver returns the handler of the worker's progress on s.
func (p *page) receiver(s *session) func(*work.Progress, []byte, bool, error) {
	return func(progress *work.Progress, data []byte, done bool, err error) {
		if progress == nil && !done {
			_, _ = s.copied.Write(data) // a Buffer cannot fail
			return
		}
		if progress == nil {
			progress = new(work.Progress)
		}
		if progress.Events != s.progress.Events || done {
			s.version++
		}
		if s.progress, s.done = *progress, done; !s.cuesEdited {
			s.cues = progress.Cues
		}
		if index := progress.Index; index != nil && s.player != nil {
			s.player.Reel.Index = index
		} else if index != nil && err == nil {
			var reel *store.Reel
			if reel, err = store.NewReel(s.name, s.copied, index); err == nil {
				err = p.attach(s, reel)
			}
		}
		if done && s.copied != nil && s == p.current() {
			p.settled = false // the view's moment may lie in the last piece, and seeks repeat only while more is to come
		}
		if err != nil {
			p.failed(s, progress, err)
		} else if p.showIfReady(); done && s.live && slices.Contains(p.sessions, s) {
			p.liveEnded(s)
		}
		if p.awaitsCue && s == p.current() {
			p.awaitsCue = false
			p.nextCue()
		}
		if done && p.whatIf.base == s && p.whatIf.waiting {
			p.prepareWhatIf(s, "")
		}
		p.refresh()
	}
}

func (p *page) showIfReady() {
	o := p.opening
	if o == nil || slices.ContainsFunc(o.sessions, func(s *session) bool { return s.player == nil }) {
		return
	}
	if !o.shown {
		o.shown, o.before, o.beforeView, o.beforeLinkable = true, p.sessions, p.view, p.linkable
		o.view.Theme, o.view.Embed = p.view.Theme, p.view.Embed
		if o.prepare != nil {
			o.prepare(o)
		}
		p.sessions, p.view, p.linkable = o.sessions, o.view, o.linkable
		p.jumped()
		p.following = p.current().live && p.view.Playing
		document.Set("title", p.current().title()+" · kvreel")
	}
	if !slices.ContainsFunc(o.sessions, func(s *session) bool { return !s.done && !s.live }) {
		p.finishOpening()
		if o.finished != nil {
			o.finished()
		}
	}
}

func (p *page) finishOpening() {
	closed := without(p.opening.before, p.sessions)
	if slices.Contains(closed, p.whatIf.base) {
		p.whatIf = whatIf{}
	}
	p.close(closed...)
	p.opening = nil
}

func without(all, kept []*session) []*session {
	return slices.DeleteFunc(slices.Clone(all), func(s *session) bool { return slices.Contains(kept, s) })
}

func (p *page) failed(s *session, progress *work.Progress, err error) {
	switch o := p.opening; {
	case !p.isOpening(s):
		if !slices.Contains(p.sessions, s) {
			return
		}
		if p.problem = err.Error(); s.live {
			s.live, p.following, p.problem = false, false, "The live view has stopped, and keeps what had arrived. "+p.problem
		}
	case progress.Missing && o.missing != nil:
		p.abandon("")
		o.missing()
	case o.failure != nil:
		p.abandon("")
		o.failure(err)
	case progress.Foreign && len(o.sessions) == 1:
		p.opening = nil
		p.startWhatIf(s, err.Error())
	default:
		p.abandon(err.Error())
	}
}

// abandon stops opening, and brings back what was on screen. If there was nothing, what has been read stays.
func (p *page) abandon(problem string) {
	o := p.opening
	if p.stopFilm(); o.shown && len(o.before) > 0 {
		p.sessions, p.view, p.linkable = o.before, o.beforeView, o.beforeLinkable
		p.jumped()
		document.Set("title", p.current().title()+" · kvreel")
	} else if o.shown && problem == "" {
		p.sessions = nil
	}
	p.close(without(o.sessions, p.sessions)...)
	p.opening, p.problem = nil, problem
	if problem != "" && p.view.Mode == view.Tour { // or it would try the next scene at every frame
		p.view.Playing = false
	}
	p.refresh()
}

// liveEnded connects again if the stream ended before the recording did, as it does when --keep rewrites the file.
func (p *page) liveEnded(s *session) {
	if len(s.progress.Warnings) == 0 {
		s.live, p.following, p.notice = false, false, "The recording has ended."
		return
	}
	sessions := slices.Clone(p.sessions)
	again := p.newSession(s.name, s.source)
	again.live, sessions[slices.Index(sessions, s)] = true, again
	again.cues, again.cuesEdited, again.cuesSaved = s.cues, s.cuesEdited, s.cuesSaved
	following := p.following
	p.open(&opening{sessions: sessions, linkable: true, continues: true, prepare: func(o *opening) {
		o.view = p.view
		o.view.Playing = following
	}})
}

// compared shows several files side by side, unless the address asks for another mode.
func compared(o *opening, free bool) *opening {
	if free && len(o.sessions) > 1 {
		o.view.Mode = view.Compare
	}
	return o
}

func (p *page) urlSession(name, reference string) *session {
	full, err := browser.Resolve(reference)
	if err != nil {
		full = reference // fetching it will say what is wrong
	}
	if u, err := url.Parse(full); name == "" && err == nil {
		name = path.Base(u.Path)
	}
	return p.newSession(cmp.Or(name, reference), browser.Source{Value: js.ValueOf(full)})
}

func (p *page) openURLs(references []string, v view.View, freeMode bool) {
	o := &opening{view: v, linkable: true}
	for _, reference := range references {
		o.sessions = append(o.sessions, p.urlSession("", reference))
	}
	p.open(compared(o, freeMode))
}

func (p *page) openConfigured(v view.View, freeMode bool) {
	o := &opening{view: v, linkable: true}
	for i, r := range p.config.Recordings {
		s := p.urlSession(r.Name, r.URL)
		if s.live = r.Live; r.URL == "" {
			s.source.Value = window.Get("kvreel").Call("embedded", "recording-"+itoa(i))
		}
		o.sessions = append(o.sessions, s)
	}
	o.missing = func() { p.openDefault(v, freeMode) }
	p.open(compared(o, freeMode))
}

func (p *page) isTourRun(s *session) bool {
	return p.config.TourRun != "" && p.config.TourRun == s.header().RunID
}

// openDefault opens the file beside the page. On the public site that is the scene which leads to the tour.
func (p *page) openDefault(v view.View, freeMode bool) {
	p.open(&opening{sessions: []*session{p.urlSession("", shell.DefaultFile)}, view: v, linkable: true, prepare: func(o *opening) {
		if p.isTourRun(o.sessions[0]) && (freeMode || v.Mode == view.Tour) {
			o.view.Mode, o.view.Loop = view.Tour, true
			if cues := o.sessions[0].cues; len(cues) > 0 && math.IsInf(v.Time, -1) {
				o.view.Time = cues[0].Time
			}
		}
	}})
}

func (p *page) exhibit(name string) *shell.Exhibit {
	if i := slices.IndexFunc(p.config.Gallery, func(e shell.Exhibit) bool { return e.Name == name }); i >= 0 {
		return &p.config.Gallery[i]
	}
	return nil
}

// openExhibit opens v.Scene. finished may be nil.
func (p *page) openExhibit(v view.View, finished func()) {
	e := p.exhibit(v.Scene)
	p.open(&opening{sessions: []*session{p.urlSession(path.Base(e.URL), e.URL)}, view: v, linkable: true, finished: finished})
}

// openFiles opens a FileList. With add, it joins what is on screen.
func (p *page) openFiles(files js.Value, add bool) {
	o := &opening{view: view.Default(), sessions: slices.Clone(when(add, p.sessions))}
	o.view.Playing = !p.calm
	for i := range files.Length() {
		o.sessions = append(o.sessions, p.newSession(files.Index(i).Get("name").String(), browser.Source{Value: files.Index(i)}))
	}
	if files.Length() > 0 {
		p.dialog = ""
		p.open(compared(o, true))
	}
}
