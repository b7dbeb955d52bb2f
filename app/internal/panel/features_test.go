package panel_test

import (
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/viewertest"
)

func TestTheWorkbenchShowsGroupsDraftsAndTheTier(t *testing.T) {
	site := tourSite(t)
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, site, "mode=workbench&scene=sliding-window&step=15&req=1")
		p.Click("button", "^Block tables: 7 blocks in 2 groups")
		p.Shows("#block-table", "group 0, full attention 5 blocks group 1, sliding window of 8 2 blocks, 3 left behind")
		p.Type("mode=workbench&scene=sliding-window&step=1&block=3")
		p.Shows("#owners", "place 0 of its table in group 1, sliding window of 8$")
		p.Type("mode=workbench&scene=sliding-window&step=1&block=3&t=7")
		p.Shows("#block-life", "in group 1 .sliding window of 8.")

		p = viewertest.Open(t, site, "mode=workbench&scene=mamba&step=9&req=2")
		p.Shows("#detail", `cut short by group 1 \(Mamba state\)`)

		p = viewertest.Open(t, site, "mode=workbench&scene=drafts&step=5")
		p.Shows("#step-drafts", "^Drafts 3 now · last 1 accepted, 2 rejected$")
		p.Shows("#drafts-summary", "Proposed 18 Acceptance rate 72.2% Tokens a step 3.17 13 accepted, 5 rejected")
		p.Click("#running button", `^A decode \+3$`)
		p.Find("button", "Drafts in its whole life: 13 accepted, 5 rejected")

		p = viewertest.Open(t, site, "mode=workbench&scene=cpu-tier&step=15")
		p.Shows("#tier", "^CPU tier 7 of 12 blocks · storing 0 · loading 3$")
		p.Shows("#tier-summary", "loaded 3, evicted 0. Tokens loaded.*: 12;")
	})
}

func TestTheStageChoosesAndDescribesTheFeaturePictures(t *testing.T) {
	site := tourSite(t)
	synctest.Test(t, func(t *testing.T) {
		for link, want := range map[string]string{
			"scene=mamba&step=9":            `B has 15 prompt tokens, 0 hit.* In group 1, Mamba state: 1 state, 1 not kept\. 8 tokens missed`,
			"scene=drafts&step=5":           `Its drafts so far: 6 accepted, 3 rejected; 3 being checked`,
			"scene=cpu-tier&step=15":        `CPU tier: 7 of 12 blocks\. Storing 0, loading 3\.`,
			"scene=paging&t=3&picture=tier": `^This engine has no CPU tier`,
		} {
			viewertest.Open(t, site, "mode=stage&"+link).Find("canvas", want)
		}
	})
}
