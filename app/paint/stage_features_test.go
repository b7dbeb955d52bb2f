package paint

import (
	"fmt"
	"math"
	"testing"

	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/recorder/sim/scene"
)

var featureScenes = []string{"sliding-window", "mamba", "drafts", "cpu-tier"}

func builtInScene(t *testing.T, name string) recording {
	s, err := scene.Find(name)
	check(t, err)
	return record(t, s.Header(), s.Run)
}

// featureProof is proof, with what the worker would answer about drafts and the tier.
func (r recording) featureProof(s still, area Rect) *proof {
	s.cast.Usual = slide.Usual("", s.State.Header)
	s.cast.Drafts, s.cast.Tier = r.analysis.RequestDrafts(lesson.Featured(s.State, s.View.Req)), new(r.analysis.TierAt(s.Time))
	return s.proof(area)
}

func TestTheFeaturePicturesAreLegible(t *testing.T) {
	for _, name := range featureScenes {
		r := builtInScene(t, name)
		s, faults := r.still(t, ""), map[Rect]string{}
		s.moments(t, 40, func() {
			for _, area := range append([]Rect{projector, {W: 1220, H: 380}, {W: 1830, H: 700}}, phoneCanvases...) {
				if fault := r.featureProof(s, area).misprint(area, leastType); fault != "" {
					faults[area] = fmt.Sprintf("at %.2f s %s", s.Time, fault)
				}
			}
		})
		if len(faults) > 0 {
			t.Errorf("%s: %v", name, faults)
		}
	}
}

func TestTheFeaturePicturesShowTheirCuesPoint(t *testing.T) {
	for _, c := range []struct {
		scene      string
		cue        int
		part, want string
		places     int
	}{
		{"sliding-window", 2, slide.Behind, "3 left behind", 1},
		{"sliding-window", 2, slide.Window, "than red , so blue comes to you window: the last 8 tokens", 1},
		{"mamba", 3, slide.Behind, "1 not kept", 1},
		{"drafts", 0, slide.Checking, "draft draft draft", 3},
		{"drafts", 1, slide.Accepted, "bends blue", 2},
		{"drafts", 2, slide.Rejected, "", 3},
		{"cpu-tier", 2, slide.Transfers, "7 so far storing 0 3 so far loading 3", 1},
	} {
		r := builtInScene(t, c.scene)
		s := r.still(t, "")
		seek(t, s.Frame, r.analysis.Cues()[c.cue].Time)
		if p := r.featureProof(s, projector); p.says(c.part) != c.want || len(p.parts[c.part]) != c.places {
			t.Errorf("%s, cue %d: %s says %q in %d places", c.scene, c.cue, c.part, p.says(c.part), len(p.parts[c.part]))
		}
	}
}

func TestALongTableKeepsItsWindowLarge(t *testing.T) {
	r := sceneNamed(t, `{"config": {"block_size": 1, "num_blocks": 200, "max_model_len": 64, "sliding_window": 3}, "requests": [{"id": "A",
		"prompt": "a b c d e f g h i j k l m n o p q r s t u v w x y z", "reply": " a b c d e f"}]}`)
	s := r.still(t, "")
	check(t, s.SeekNth(4))
	p := &proof{strict: strict{scale: 1}}
	targets := GroupTable(p, Rect{W: 300, H: 24}, s.Frame, s.State.Running[0], 1)
	if len(targets) != 3 || math.Abs(targets[0].W-38) > 0.01 || p.texts[0].text != "26 left behind" {
		t.Errorf("it has the blocks %v, and says %q", targets, p.says(""))
	}
}
