package work

import "github.com/kvreel/kvreel/app/internal/draft"

// Outline returns what a talk is drafted from.
var Outline = define("outline", func(j *job, _ struct{}) (facts draft.Facts, err error) {
	var r *recording
	err = j.locked(func() error {
		if r, err = j.find(0); err == nil {
			facts = draft.Gather(r.analysis, seriesBuckets)
		}
		return err
	})
	if err != nil {
		return facts, err
	}
	reel, err := r.reel()
	if err == nil {
		err = facts.Look(reel)
	}
	return facts, err
})
