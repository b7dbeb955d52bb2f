package model_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
)

var seeds = flag.Int("seeds", 12, "how many random sessions to play")

const actionsASeed = 250

// TestRandomSessions plays random actions while files and answers arrive late and in pieces. After each, every
// recording on screen must be at a fold to its displayed time, and the address must open the same view.
func TestRandomSessions(t *testing.T) {
	var sum tally
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSession(t, seed, &sum)
				for range actionsASeed {
					s.act()
					s.page.Frame(0)
					s.check()
				}
				s.page.Wait()
				s.check()
			})
		})
	}
	t.Logf("%+v", sum)
	for name, n := range map[string]int{
		"settled": sum.Settled, "waiting for a file": sum.Waiting, "growing": sum.Growing, "comparing": sum.Comparing, "reopened": sum.Reopened, "from disk": sum.FromDisk,
	} {
		if n < *seeds*actionsASeed/200 && !t.Failed() {
			t.Errorf("only %d checks were %s", n, name)
		}
	}
}

// tally counts the situations that the checks have met, so that the test cannot pass by meeting none.
type tally struct{ Actions, Settled, Waiting, Growing, Comparing, Reopened, FromDisk int }

type session struct {
	*rand.Rand
	t       *testing.T
	page    *viewertest.Page
	stock   *stock
	sum     *tally
	log     []string
	checked string // the latest address that was reopened at rest
	crashed bool   // the worker has been stopped, so panels may fail
}

func newSession(t *testing.T, seed int, sum *tally) *session {
	s := &session{Rand: rand.New(rand.NewPCG(uint64(seed), 12)), t: t, stock: stocked(t), sum: sum}
	first := []string{"", "t=0.7", "step=40&req=3", "scene=gzip&t=0.9", "open=scene:zstd&open=scene:late&t=0.4"}[seed%5]
	s.page = viewertest.Start(t, &viewertest.Window{Site: s.stock.site(s.slowly), Entries: []viewertest.Entry{{Fragment: first}}})
	s.page.Hurried = true
	s.page.Frame(0)
	return s
}

func (s *session) slowly(f viewertest.File) viewertest.File {
	f.Delay, f.Piece, f.NoRange = time.Duration(s.IntN(4))*90*time.Millisecond, max(len(f.Contents)/(1+s.IntN(12)), 1), s.IntN(4) == 0
	return f
}

func pick[T any](s *session, items ...T) T { return items[s.IntN(len(items))] }

func (s *session) note(format string, args ...any) {
	s.log = append(s.log, fmt.Sprintf(format, args...))
}

func (s *session) fail(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("%s\nat #%s, after:\n%s", fmt.Sprintf(format, args...), s.page.Address(), strings.Join(s.log[max(len(s.log)-12, 0):], "\n"))
}

func (s *session) do(a action.Action) {
	s.note("%s", action.Encode(a))
	s.page.Do(a)
}

func (s *session) act() {
	p := s.page
	s.sum.Actions++
	moment := math.Round(s.Float64()*3000)/1000 - 0.2
	switch n := s.IntN(100); {
	case n < 24:
		wait, most := time.Duration(s.IntN(300))*time.Millisecond, pick(s, 1, 3, 1000)
		s.note("wait %v, deliver %d", wait, most)
		time.Sleep(wait)
		p.Deliver(most)
	case n < 26:
		s.note("wait for all")
		p.Wait()
	case n < 34:
		s.note("a frame")
		p.Frame(s.Float64() / 4)
	case n < 44:
		s.do(action.Seek{Time: moment})
	case n < 52:
		s.do(action.Step{By: pick(s, -1, -1, 1, 1, -30, 30)})
	case n < 57:
		s.do(pick(s, action.SelectRequest(s.IntN(14)), action.Select{Block: s.IntN(80)}))
	case n < 64:
		key := pick(s, " ", "Home", "End", "[", "]", "Escape", "s", "+", "-", "z", "x", "w", "w", "q", "d", "r", "Shift+ArrowLeft", "PageDown", "PageUp",
			"c", "e", "ArrowDown", "Shift+ArrowUp", "Delete", "Ctrl+z", "Ctrl+y")
		s.note("key %q", key)
		p.Key(key)
	case n < 71:
		s.travel()
	case n < 80:
		s.openOrClose(moment)
	case n < 88:
		s.point()
	default:
		s.pressAnything()
	}
}

func (s *session) travel() {
	if by := pick(s, -1, -1, -2, 1); s.page.At+by >= 0 {
		s.note("travel %d", by)
		s.page.Travel(by)
	}
}

// someRef names one of the first three open recordings, or one that is not open.
func (s *session) someRef() string {
	if i := s.IntN(3); i < len(s.page.Recordings) {
		return s.page.Recordings[i].Ref
	}
	return "closed"
}

func (s *session) openOrClose(moment float64) {
	p := s.page
	switch name := pick(s, s.stock.names...); s.IntN(15) {
	case 0, 1:
		s.do(action.OpenExhibit{Name: name})
	case 2, 3, 4:
		add := s.IntN(3) > 0 && len(p.Recordings) < 4
		s.note("drop %s, adding: %v", name, add)
		p.Drop(add, model.DiskFile{Name: name, File: s.slowly(s.stock.files[name])})
	case 5:
		s.do(action.CloseFile{Ref: s.someRef()})
	case 6:
		s.do(action.SetSide{Ref: s.someRef(), B: s.IntN(2) == 0})
	case 7:
		s.do(action.ShowFile{Ref: s.someRef()})
	case 8:
		s.do(action.RunWhatIf{Settings: map[string]string{"max_num_seqs": pick(s, "1", "8")}})
	case 9, 10:
		fragment := pick(s, fmt.Sprint("t=", moment), fmt.Sprint("step=", s.IntN(200)), fmt.Sprint("scene=", name, "&t=", moment), "open=scene:"+name+"&open=page:0&a=1&b=0")
		s.note("type #%s", fragment)
		p.Type(fragment)
	case 11, 12, 13:
		s.note("follow a link to %s at %v, and wait", name, moment)
		p.Type(fmt.Sprint("scene=", name, "&t=", moment))
		for range 8 {
			time.Sleep(250 * time.Millisecond)
			p.Deliver(1000)
			s.check()
		}
	default:
		if s.IntN(3) == 0 {
			s.note("the worker dies")
			s.crashed = true
			p.StopWorker()
		}
		s.do(action.Retry{})
	}
}

func (s *session) point() {
	canvases := s.page.Canvases("")
	if len(canvases) == 0 {
		return
	}
	c := pick(s, canvases...)
	path := []paint.Point{c.At(s.Float64(), s.Float64()), c.At(2*s.Float64()-0.5, 2*s.Float64()-0.5)}[:1+s.IntN(2)]
	s.note("%T at %v", c.Pane, path)
	c.Hover(path[0])
	if s.IntN(4) == 0 {
		c.Wheel(pane.Wheel{At: path[0], DY: 400*s.Float64() - 250})
		return
	}
	c.Drag(s.IntN(3) == 0, path...)
}

// pressAnything uses one of the controls on screen, whichever panels there are.
func (s *session) pressAnything() {
	controls := s.page.All("[data-do]")
	if s.page.Dialog != "" {
		controls = s.page.All("dialog [data-do]")
	}
	switch a := s.page.ActionOf(pick(s, controls...)); a.(type) {
	case action.OpenPlayground: // whose recordings the stock has no folds of
	case action.Retrace:
		s.do(a)
		s.page.Deliver(1 << 20)
	default:
		s.do(a)
	}
}

func (s *session) check() {
	s.t.Helper()
	p := s.page
	if p.Left {
		s.fail("the trail has led off the site")
	}
	if _, failure, failed := strings.Cut(p.Render(), `class="failure"`); failed && (!s.crashed || strings.Contains(failure, "kvreel has a bug")) {
		s.fail("a panel has failed: %.300s", failure)
	}
	if p.Problem != "" && !s.crashed {
		s.fail("problem: %s", p.Problem)
	}
	for _, r := range p.Shown() {
		if r.Base == nil || r.Base.Parts == nil { // the stock has no folds of a whole run's what-if
			s.checkState(r)
		}
	}
	s.checkAddress()
}

func (s *session) checkState(r *library.Recording) {
	s.t.Helper()
	p, shown := s.page, r.Player.Time
	folds := s.stock.foldsOf(s.t, r)
	candidates := folds.around(shown)
	switch named := p.View.Time + p.Offset(r); {
	case !p.Settled():
		s.sum.Waiting++
	case r.Growing():
		s.sum.Growing++
	case r == p.Current() && p.View.Step != view.None:
		s.sum.Settled++
		candidates = folds.afterStep(p.View.Step)
	default:
		s.sum.Settled++
		candidates = candidates[len(candidates)-1:]
		if math.Abs(r.Player.Clamp(shown)-r.Player.Clamp(named)) > 1e-6 {
			s.fail("%s is at %v, and the view names %v", r.Name, shown, named)
		}
	}
	if got := digest(s.t, r.State()); !slices.ContainsFunc(candidates, func(f fold) bool { return f.digest == got }) {
		s.fail("%s shows the time %v with the state of %v, after step %d; settled: %v", r.Name, shown, r.State().Time, r.Player.Nth(), p.Settled())
	}
	if r != p.Current() {
		s.sum.Comparing++
	}
}

func refs(p *viewertest.Page) (all []string) {
	for _, r := range p.Recordings {
		all = append(all, r.Ref)
	}
	return all
}

func (s *session) checkAddress() {
	s.t.Helper()
	p := s.page
	p.WriteAddress()
	if p.Arriving() || len(p.Trail) == 0 || p.Address() == s.checked {
		return // it names what is on its way, is still the link that the visit began with, or has not changed
	}
	again := viewertest.Start(s.t, &viewertest.Window{Site: s.stock.site(nil), Entries: []viewertest.Entry{{Fragment: p.Address()}}})
	for range p.Recordings {
		if name, _, asks := strings.Cut(again.Problem, " came from your disk"); asks {
			s.sum.FromDisk++
			again.OpenFiles([]model.DiskFile{{Name: name, File: s.stock.files[name]}}, false)
		}
	}
	again.Deliver(1 << 20)
	defer again.Library.KeepOnly(nil)
	s.sum.Reopened++
	want, got := p.View, again.View
	want.Playing, got.Playing = false, false // a link opens paused
	atRest := p.Settled() && !slices.ContainsFunc(p.Shown(), func(r *library.Recording) bool { return !r.Done })
	if !atRest { // the moment may lie past the end, which the page has yet to learn
		want.Time, want.Step = got.Time, got.Step
	}
	if len(p.Recordings) == 0 {
		want = got
	}
	if !slices.Equal(refs(again), refs(p)) || got != want || again.Problem != "" {
		s.fail("the address opens %v\n%+v, not %v\n%+v; problem: %s", refs(again), got, refs(p), want, again.Problem)
	}
	for i, r := range p.Shown() {
		if atRest && r.Err == nil && digest(s.t, again.Shown()[i].State()) != digest(s.t, r.State()) {
			s.fail("the address opens %s after step %d, not %d", r.Name, again.Shown()[i].Player.Nth(), r.Player.Nth())
		}
	}
	if atRest {
		s.checked = p.Address()
	}
}
