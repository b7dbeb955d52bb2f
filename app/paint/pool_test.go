package paint

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/kvreel/kvreel/app/view"
)

// On a slow machine several keys, turns of the wheel and clicks come between two frames.
func TestThePoolAnswersAlikeWhetherOrNotItIsDrawnBetweenMoves(t *testing.T) {
	f, _ := simulated(t, chat)
	f.Moving = false
	seek(t, f, 16.4)
	random := rand.New(rand.NewPCG(1, 2))
	anywhere := func() Point { return Point{random.Float64() * laptop.W, random.Float64() * laptop.H} }
	// A picture that is only laid out has no labels or tables over its blocks.
	under := func(pool *Pool, at Point) *Target {
		pool.owners.labels, pool.blocks.targets = nil, nil
		return pool.At(at)
	}
	for _, order := range []string{"id", "eviction", "owner"} {
		for range 20 {
			start := view.Default()
			start.Order, start.Block = order, pick(random, view.None, 1+random.IntN(len(f.State.Pool.Refs)-1))
			slowView, quickView := start, start
			slowFrame, quickFrame := *f, *f
			slowFrame.View, quickFrame.View = &slowView, &quickView
			slow := drawn(&slowFrame)
			for i := range 8 {
				about, factor, by := anywhere(), pick(random, 2, 2, 0.5), random.IntN(3)-1
				move := pick(random,
					func(p *Pool, v *view.View) { p.Zoom(v, factor) },
					func(p *Pool, v *view.View) { p.Move(v, factor, about, Point{}) },
					func(p *Pool, v *view.View) { p.Move(v, 1, about, Point{-40, 25}) },
					func(p *Pool, v *view.View) { v.Block = p.Neighbour(v, v.Block, by, 1) },
				)
				move(slow, &slowView)
				move(drawn(&quickFrame), &quickView)
				if slowView != quickView {
					t.Fatalf("in order %s, move %d leads to %s, and with frames to %s", order, i, slowView.Encode(start), quickView.Encode(start))
				}
				at := anywhere()
				if got, want := under(slow, at), under(drawn(&quickFrame), at); !reflect.DeepEqual(got, want) {
					t.Fatalf("in order %s, after move %d a click finds %v, and with frames %v", order, i, got, want)
				}
			}
		}
	}
}
