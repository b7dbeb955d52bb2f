package paint

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/internal/owners"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// laptop is the pool's canvas in a window of 1366 × 650.
var laptop = Rect{W: 616, H: 205}

func drawn(f *Frame) *Pool {
	pool := new(Pool)
	pool.Draw(&strict{scale: 1}, laptop, f)
	return pool
}

func written(pool *Pool, f *Frame) string {
	var s sheet
	pool.Draw(&s, laptop, f)
	return strings.Join(s.calls, "")
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1))]
}

// The limits are in pixels, and a request's home is where its tile is on average. Without gliding, tiles jump by up to 138
// and 19; in the order of arrival, they stray by 88 and 73.
func TestTilesHoldSteadyWhilePlaying(t *testing.T) {
	for _, c := range []struct {
		load
		from, to                    float64
		usualMove, worstMove, stray float64
	}{
		{chat, 5, 65, 8, 40, 75},
		{busy, 20, 40, 0.5, 4, 20},
	} {
		f, _ := simulated(t, c.load)
		var pool Pool
		var moves, strays []float64
		paths := map[int][]Point{}
		for at := c.from; at < c.to; at += 1.0 / 60 {
			seek(t, f, at)
			pool.owners.layOut(laptop, f)
			for _, tile := range pool.owners.layout.Held {
				if tile.Request == nil {
					continue
				}
				now, path := Rect(tile.Rect).centre(), paths[tile.Req]
				if len(path) > 0 {
					moves = append(moves, math.Hypot(now.X-path[len(path)-1].X, now.Y-path[len(path)-1].Y))
				}
				paths[tile.Req] = append(path, now)
			}
		}
		for _, path := range paths {
			var home Point
			for _, p := range path {
				home = Point{home.X + p.X/float64(len(path)), home.Y + p.Y/float64(len(path))}
			}
			for _, p := range path {
				strays = append(strays, math.Hypot(p.X-home.X, p.Y-home.Y))
			}
		}
		usual, worst, stray := quantile(moves, 0.95), quantile(moves, 1), quantile(strays, 0.95)
		t.Logf("%s: %d requests; in a frame a tile moves %.2f (median), %.2f (p95), %.1f (most); it is %.1f (median), %.1f (p95) from home",
			c.settings, len(paths), quantile(moves, 0.5), usual, worst, quantile(strays, 0.5), stray)
		if len(paths) < 100 || usual > c.usualMove || worst > c.worstMove || stray > c.stray {
			t.Errorf("%s is not steady", c.settings)
		}
	}
}

func TestThePictureByOwnerDoesNotDependOnTheWayThere(t *testing.T) {
	f, _ := simulated(t, chat)
	var played Pool
	f.View.Req = 50
	for at := 0.0; at < 40; at += 0.13 {
		seek(t, f, at)
		// A seek starts at a keyframe, and so has no marks from just before one.
		f.Moving = !slices.ContainsFunc(f.Reel.Index.Frames, func(k store.Frame) bool { return k.Time <= at && at < k.Time+FadeSeconds })
		if got := written(&played, f); int(at*100)%7 == 0 || !f.Moving {
			fresh, _ := simulated(t, chat)
			fresh.View, fresh.Moving = f.View, f.Moving
			seek(t, fresh, at)
			if got != written(new(Pool), fresh) {
				t.Fatalf("at %g it looks different when played to and when opened", at)
			}
		}
	}
}

func TestEveryBlockHasOneCellWithItsOwner(t *testing.T) {
	for name, r := range everyRecording(t) {
		random, f := rand.New(rand.NewPCG(3, 3)), r.frame(t)
		pool := &f.State.Pool
		for range 4 {
			shuffle(t, random, f)
			f.Moving, f.View.Order, f.View.Zoom = false, "owner", 1
			l := &drawn(f).owners.layout
			seen, cells, areaOfABlock := make([]bool, len(pool.Refs)), 0, 0.0
			for tile := range l.Tiles {
				blocks := l.Blocks(tile)
				if len(blocks) != tile.Blocks {
					t.Fatalf("%s at %g: a tile of kind %d has %d cells for %d blocks", name, f.Time, tile.Kind, tile.Blocks, len(blocks))
				}
				for i, b := range blocks {
					kind := map[Colour]owners.Kind{f.Palette.Shared: owners.Shared, f.Palette.Used: owners.Held, f.Palette.Cached: owners.Cached, f.Palette.Empty: owners.Empty}
					if i%97 == 0 {
						at := Rect(tile.Cell(i)).centre()
						found, index := l.At(at.X, at.Y)
						wrongKind := kind[f.blockColour(b)] != tile.Kind && tile.Kind != owners.Unowned
						if found != tile || index != i || !laptop.Has(at) || wrongKind || (tile.Request != nil && Position(tile.Request, b) < 0) {
							t.Fatalf("%s at %g: block %d is at %v, in a tile of kind %d", name, f.Time, b, at, tile.Kind)
						}
					}
					if seen[b] && name != "imported" {
						t.Fatalf("%s at %g: block %d is drawn twice", name, f.Time, b)
					}
					seen[b], cells = true, cells+1
				}
				if area := tile.W * tile.H / float64(tile.Blocks); tile.Blocks > 0 && !tile.Free() {
					if areaOfABlock > 0 && math.Abs(area/areaOfABlock-1) > 1e-6 {
						t.Fatalf("%s at %g: a block has an area of %g in one tile and %g in another", name, f.Time, area, areaOfABlock)
					}
					areaOfABlock = area
				}
			}
			if cells != pool.Capacity() {
				t.Fatalf("%s at %g: %d of %d blocks are drawn", name, f.Time, cells, pool.Capacity())
			}
		}
	}
}

func TestTheNextBlockToBeEvictedIsAtTheRight(t *testing.T) {
	f, _ := simulated(t, chat)
	f.Moving = false
	seek(t, f, 60)
	pool, right := drawn(f), math.Inf(1)
	for b := range f.State.Pool.Free() {
		if cell, ok := pool.owners.cellOf(int(b)); f.State.Pool.IDs[b] != 0 {
			if !ok || cell.X > right {
				t.Fatalf("block %d is at %v, and one before it in the queue at %g", b, cell, right)
			}
			right = cell.X
		}
	}
	if picture := written(pool, f); math.IsInf(right, 1) || !strings.Contains(picture, "evicted from the right") {
		t.Error("the picture does not say which end goes next")
	}
	f = imported(t).frame(t)
	f.View.Order = "owner"
	for step := 1; f.State.Pool.Cached == 0 && step <= f.Reel.Index.Steps; step++ {
		check(t, f.SeekNth(step))
	}
	if picture := written(pool, f); !strings.Contains(picture, "order unknown") {
		t.Error("the picture of an imported file does not say that the order is unknown")
	}
}

func TestSeamsPartOnlyWhatDifferentRequestsLeft(t *testing.T) {
	f, _ := simulated(t, chat)
	f.Moving = false
	leftBy, seams := map[int32]int{}, 0
	for at := 0.0; at < 100; at++ {
		seek(t, f, at)
		for _, m := range f.Marks.List {
			for _, b := range m.Blocks {
				leftBy[b] = m.Req
			}
		}
		l := &drawn(f).owners.layout
		l.Seams(func(from, _ int) {
			if blocks := l.Blocks(&l.Cached); from > 0 && leftBy[blocks[from]] == leftBy[blocks[from-1]] {
				t.Fatalf("at %g a seam runs through what request %d left", at, leftBy[blocks[from]])
			}
			seams++
		})
	}
	if seams < 1000 {
		t.Errorf("there were only %d seams", seams)
	}
}

func TestARequestCanBePointedAtAndFollowedIntoTheCache(t *testing.T) {
	f, _ := simulated(t, chat)
	f.Moving = false
	seek(t, f, 16.4)
	pool, r := drawn(f), f.State.Running[0]
	middle := Rect(pool.owners.tileOf(r.Req).Rect).centre()
	if target := pool.At(middle); target == nil || target.Req != r.Req || target.Block != view.None {
		t.Fatalf("the tile of %s is %v", Name(r), target)
	}
	f.View.Req = r.Req
	for !pool.CloseUp() {
		pool.Zoom(f.View, 2)
		pool = drawn(f)
	}
	if target := pool.At(pool.owners.lens.area.centre()); target == nil || Position(r, int32(target.Block)) < 0 {
		t.Errorf("zooming in on %s ends at %v", Name(r), target)
	}

	for _, b := range r.Tables[0] {
		if id := f.State.Pool.IDs[b]; id != 0 && f.State.Pool.Refs[b] == 1 {
			pool.Left = append(pool.Left, event.BlockState{Block: b, ID: id})
		}
	}
	f.View.Zoom = 1
	for at, cached := range map[float64]bool{18: true, 139: false} {
		seek(t, f, at)
		f.View.Req = r.Req
		if got := strings.Contains(written(pool, f), "left by "+Name(r)); got != cached {
			t.Errorf("at %g, showing what it left is %t", at, got)
		}
	}
}

func TestArrowKeysReachEveryPartOfThePictureByOwner(t *testing.T) {
	f, _ := simulated(t, chat)
	f.Moving, f.View.Zoom = false, 3
	seek(t, f, 16.4)
	var kinds []owners.Kind
	for before := -2; before != f.View.Block; {
		before, f.View.Block = f.View.Block, drawn(f).Neighbour(f.View, f.View.Block, 1, 0)
		pool := drawn(f)
		tile, i := pool.owners.layout.Find(int32(f.View.Block))
		if tile == nil || !laptop.Has(Rect(tile.Cell(i)).centre()) {
			t.Fatalf("block %d is out of sight", f.View.Block)
		}
		kinds = append(kinds, tile.Kind)
	}
	if want := []owners.Kind{owners.Shared, owners.Held, owners.Cached, owners.Empty}; !slices.Equal(slices.Compact(kinds), want) {
		t.Errorf("going right passes %v", kinds)
	}
	below := drawn(f).Neighbour(f.View, f.View.Block, 0, 1)
	if back := drawn(f).Neighbour(f.View, below, 0, -1); below == f.View.Block || back != f.View.Block {
		t.Errorf("below block %d is %d, and above that %d", f.View.Block, below, back)
	}
}

func TestThePoolIsGroupedByOwnerWhereBlocksAreTooSmallToRead(t *testing.T) {
	for l, want := range map[load]bool{cramped: false, chat: true, busy: true} {
		f, _ := simulated(t, l)
		for _, f.View.Zoom = range []float64{1, 50} {
			if got := drawn(f).ByOwner(); got != want {
				t.Errorf("with %s at a zoom of %g, grouping by owner is %t", l.settings, f.View.Zoom, got)
			}
		}
	}
}
