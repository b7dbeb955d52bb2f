package panel_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/work"
)

func TestASplitRequestIsOneStoryFromEitherHalf(t *testing.T) {
	site := viewertest.Site{Files: map[string]work.File{}}
	for _, name := range []string{"events.rank0.jsonl.zst", "events.rank1.jsonl.zst"} {
		contents, err := os.ReadFile(filepath.Join("../../../recorder/testdata/split", name))
		if err != nil {
			t.Fatal(err)
		}
		site.Config.Recordings = append(site.Config.Recordings, shell.Recording{Name: name, URL: name})
		site.Files[name] = viewertest.File{Contents: contents}
	}
	synctest.Test(t, func(t *testing.T) {
		p := viewertest.Open(t, site, "req=1")
		p.Shows("#answer", `^It took \d+ ms to its first token.* in the transfer of its KV to decode`)
		p.Shows("#to-first-token", `on prefill: prefill.* hand-over, through the router .* on decode: KV transfer of 199 tokens`)
		story := p.Text("#answer") + p.Text("#to-first-token") + p.Text("#after-first-token")

		p.Click("#other-half", "^Its decode half is r-1@1, on decode$")
		p.Shows("#other-half", "^Its prefill half is r-1@0, on prefill$")
		if got := p.Text("#answer") + p.Text("#to-first-token") + p.Text("#after-first-token"); got != story {
			t.Errorf("the halves tell %q and %q", story, got)
		}

		p.Click("#other-half", "prefill")
		p.Click("#to-first-token button", "KV transfer")
		if p.Current().Header().Rank != 1 {
			t.Errorf("the transfer's link leads to %s", p.Address())
		}
		p.Shows("#status", "^waiting")

		p.Type("req=5")
		p.Shows("#story", "^Its decode half was not found")
		p.Shows("#answer", "^This is only the prefill half")
	})
}
