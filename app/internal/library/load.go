package library

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/store"
)

// Start begins to read files or to simulate what-ifs, unless that has begun. Replicas of one what-if that are started
// together take one simulation.
func (l *Library) Start(recordings ...*Recording) {
	fresh := slices.DeleteFunc(slices.Clone(recordings), func(r *Recording) bool { return r.started })
	for _, r := range fresh {
		r.started, l.open = true, append(l.open, r)
	}
	for _, r := range fresh {
		l.start(r)
	}
}

func (l *Library) start(r *Recording) {
	switch {
	case r.Parts != nil:
		l.Start(r.Parts...)
		l.advanceWhole(r)
	case r.Base != nil:
		l.Start(r.Base)
		l.Prepare(r.Base)
	case r.scene.Name != "":
		r.copied = new(store.Buffer)
		Call(l, work.RunScene, r.scene, []*Recording{r}, l.receiver(r))
	case r.playground != nil:
		r.copied = new(store.Buffer)
		Call(l, work.RunPlayground, *r.playground, []*Recording{r}, l.receiver(r))
	case r.Live || r.fileName == shell.DefaultFile: // that one is plain, so looking for an index would only delay the first picture
		l.analyse(r, nil, store.ErrNoIndex)
	default:
		go func() {
			reel, err := store.OpenReel(r.fileName, r.source)
			l.Post(func() { l.analyse(r, reel, err) })
		}()
	}
}

// analyse has the worker read the file. If opening it found no index, the worker also makes a copy that has one.
func (l *Library) analyse(r *Recording, reel *store.Reel, err error) {
	if r.closed {
		return
	}
	if err == nil {
		err = l.attach(r, reel)
	}
	if errors.Is(err, store.ErrNoIndex) {
		r.copied, err = new(store.Buffer), nil
	}
	if err != nil {
		r.Progress.Missing = errors.Is(err, fs.ErrNotExist)
		l.fail(r, err)
		return
	}
	Call(l, work.Open, work.OpenArgs{Name: r.fileName, Copy: r.copied != nil}, []*Recording{r}, l.receiver(r))
	if r.Player != nil {
		l.Changed(r, nil)
	}
}

func (l *Library) attach(r *Recording, reel *store.Reel) error {
	p, err := player.New(reel)
	if err != nil {
		return err
	}
	r.Player = p
	reel.Arrived = func() { l.Post(func() {}) } // whoever runs posted functions repeats a waiting seek
	return nil
}

// receiver returns the handler of the worker's progress on r.
func (l *Library) receiver(r *Recording) func(Reply[work.Progress]) {
	return func(reply Reply[work.Progress]) {
		if r.closed || r.Done {
			return
		}
		if len(reply.Data) > 0 {
			_, _ = r.copied.Write(reply.Data) // a Buffer cannot fail
		}
		if reply.Result == nil && !reply.Done {
			return
		}
		err := reply.Err
		if reply.Result != nil {
			err = errors.Join(err, l.advance(r, reply.Result, err == nil))
		}
		if err != nil {
			l.fail(r, err)
			return
		}
		if reply.Done {
			r.Done, r.version = true, r.version+1
		}
		l.Changed(r, nil)
		l.advanceWhatIfs(r)
	}
}

// advance takes in the worker's progress. A file that has already failed is not worth a first picture.
func (l *Library) advance(r *Recording, progress *work.Progress, sound bool) error {
	if progress.Events != r.Progress.Events {
		r.version++
	}
	r.Progress = *progress
	defer r.gatherCues() // which needs the header
	switch {
	case progress.Index == nil:
	case r.Player != nil:
		r.Player.Reel.Index = progress.Index
	case sound:
		reel, err := store.NewReel(r.fileName, r.copied, progress.Index)
		if err != nil {
			return err
		}
		return l.attach(r, reel)
	}
	return nil
}

func (l *Library) fail(r *Recording, err error) {
	r.Done, r.Err, r.version = true, err, r.version+1
	l.Changed(r, err)
	l.advanceWhatIfs(r)
}

// Activity says in a word or a few what is being done with a recording that is not Done.
func (r *Recording) Activity() string {
	switch {
	case r.Live:
		return "Waiting for the engine, to record"
	case r.Base != nil || r.scene.Name != "" || r.playground != nil:
		return "Simulating"
	case r.copied == nil && r.Player != nil:
		return "Analysing"
	}
	return "Reading"
}
