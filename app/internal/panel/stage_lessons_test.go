package panel_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/viewertest"
)

func TestACachedBlockShowsWhoseTokensItHolds(t *testing.T) {
	site := tourSite(t)
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, site, "mode=stage&scene=paging&picture=blocks&t=999")
		canvas := p.Canvas("stage")
		canvas.Resize(1220, 470)
		p.Frame(0)
		p.Frame(0)
		at := slices.Index(canvas.Texts, "was A")
		if at < 5 || !slices.Equal(canvas.Texts[at-5:at-1], []string{"Why", "is", "the", "sky"}) {
			t.Errorf("the stage says %q", canvas.Texts)
		}
	})
}

func TestThePlaygroundsCachedBlocksSayWhoseTheyWere(t *testing.T) {
	site := tourSite(t)
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, site, "mode=playground")
		p.Click("form", "Send")
		for range 200 {
			p.Frame(0.25)
			p.Wait()
		}
		if texts := p.Canvas("stage").Texts; !slices.Contains(texts, "(A)") && !slices.Contains(texts, "was A") {
			t.Errorf("the stage says %q", texts)
		}
	})
}

func TestTheTeachingPicturesHaveTextEquivalents(t *testing.T) {
	site := tourSite(t)
	synctest.Test(t, func(t *testing.T) {
		for picture, want := range map[string]string{
			"blocks":    `A: prefill, blocks 1, 2\. It has 6 prompt tokens, 0 hit, 0 written, and 6 in slots\. Queue: 0 waiting\. This step has 6 tokens`,
			"attention": `Request A has 6 tokens\. Each token has a key and a value.* computes 6 tokens in this step, and 6 in all`,
			"slabs":     `48 slots\. With one slab of 24 .* 6 slots filled, 18 wasted, 24 free\. With paging .* 6 slots filled, 2 wasted, 40 free`,
		} {
			viewertest.Open(t, site, "mode=stage&scene=slabs&step=1&picture="+picture).Find("canvas", want)
		}
	})
}
