package work

import (
	"github.com/kvreel/kvreel/app/internal/draft"
	"github.com/kvreel/kvreel/recorder/store"
)

// Outline returns what a talk about a recording, or about a whole run, is drafted from.
var Outline = Method[struct{}, draft.Facts]{"outline"}

func (j *job) outline(_ struct{}) (facts draft.Facts, err error) {
	r, err := j.get(0)
	if err != nil {
		return facts, err
	}
	err = j.locked(func() error {
		if r.parts != nil {
			run, err := j.runOf(r)
			if err == nil {
				facts = draft.GatherRun(run, seriesBuckets)
			}
			return err
		}
		_, err := j.find(0)
		if err == nil {
			facts = draft.Gather(r.analysis, seriesBuckets)
		}
		return err
	})
	if err != nil {
		return facts, err
	}
	var reels []*store.Reel
	for _, file := range r.files() {
		reel, err := file.reel()
		if err != nil {
			return facts, err
		}
		reels = append(reels, reel)
	}
	return facts, facts.Look(reels...)
}
