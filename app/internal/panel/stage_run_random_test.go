package panel_test

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
)

// Whatever is pressed while a talk on a run is edited, each cue still selects a request that its replica has, and every
// pool on screen is at the playhead.
func TestRandomEditsOfARunsTalk(t *testing.T) {
	site := tourSite(t)
	keys := []string{"s", "c", "e", "e", "PageDown", "PageDown", "PageUp", "ArrowDown", "Shift+ArrowUp", "Delete", "Ctrl+z", "Ctrl+y", "Home", "End", " ", "Escape"}
	for seed := range uint64(1) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 15))
			p := viewertest.Open(t, site, "mode=stage&scene=routing&autoplay=0")
			for range 80 {
				did := keys[random.IntN(len(keys))]
				switch options := append(p.All(".chooser option"), p.All(".cue-view option")...); {
				case random.IntN(3) == 0 && len(options) > 0:
					a := p.ActionOf(options[random.IntN(len(options))])
					did = action.Encode(a)
					p.Do(a)
				case random.IntN(6) == 0:
					did = "playing"
					p.PlayFor(3 * random.Float64())
				default:
					p.Key(did)
				}
				for _, r := range p.Shown() {
					if want := r.Player.Clamp(p.View.Time); r.Player.Clamp(r.Player.Time) != want || p.Problem != "" || len(p.All(".failure")) > 0 {
						t.Fatalf("seed %d, after %s at #%s: %s is at %v, not %v. %s %s", seed, did, p.Address(), r.Name, r.Player.Time, want, p.Problem, p.Text(".failure"))
					}
				}
				for _, cue := range p.Current().Cues {
					if p.Current().FileOf(&cue) == nil || cue.Req > 4 { // each replica has four
						t.Fatalf("seed %d, after %s: the cue %+v is about nothing", seed, did, cue)
					}
				}
			}
		})
	}
}
