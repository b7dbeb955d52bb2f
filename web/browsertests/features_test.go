package browsertests

import (
	"fmt"
	"testing"
)

// The pictures of cache groups, drafts and the CPU tier, on a laptop and on a phone.
func TestFeaturePictures(t *testing.T) {
	b := open(t, site(t, "public"))
	for _, c := range []struct{ scene, moment, stage, selector, workbench string }{
		{"sliding-window", "step=15&req=1", "2 blocks, 3 left behind", "#block-table", "2 blocks, 3 left behind"},
		{"mamba", "step=9&req=2", "cut short by group 1", "#block-table", "1 state, 1 not kept"},
		{"drafts", "step=5&req=1", "6 accepted, 3 rejected; 3 being checked", "#step-drafts", "last 1 accepted, 2 rejected"},
		{"cpu-tier", "step=15&req=3", "loading 3", "#tier", "of 12 blocks"},
	} {
		for theme, size := range map[string][2]int64{"dark": {1366, 650}, "light": {390, 740}} {
			link := fmt.Sprintf("#scene=%s&%s&theme=%s", c.scene, c.moment, theme)
			b.resize(size[0], size[1])
			b.link(link + "&mode=stage")
			b.stageSays(c.stage)
			b.snap(c.scene + "-stage-" + theme)
			b.link(link + "&mode=workbench")
			b.shows("#status", "computed")
			if c.selector == "#block-table" && eval[bool](b, `!document.querySelector("#block-table")`) {
				b.click("^Block tables")
			}
			b.shows(c.selector, c.workbench)
			eval[bool](b, `(document.querySelector(%s).scrollIntoView({block: "center"}), true)`, c.selector)
			b.snap(c.scene + "-workbench-" + theme)
		}
	}
}
