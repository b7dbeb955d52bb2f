package work

import (
	"math"

	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/recorder/store"
)

// Origins returns who first filled each cached block, so that the stage can show the tokens of one that nobody holds.
// It is meant for small recordings, and covers only the beginning of a long one.
var Origins = define("origins", func(j *job, _ struct{}) (lesson.Origins, error) {
	var r *recording
	err := j.locked(func() (err error) {
		r, err = j.find(0)
		return err
	})
	if err != nil {
		return nil, err
	}
	origins := lesson.Origins{}
	// The picture does without what cannot be read yet, and loading reports a damaged file.
	if reel, err := r.reel(); err == nil {
		_ = noteOrigins(reel, origins)
	}
	return origins, nil
})

func noteOrigins(reel *store.Reel, origins lesson.Origins) error {
	const mostSteps = 2000
	cursor, err := reel.NewCursor()
	if err != nil {
		return err
	}
	cursor.State.OnOp = origins.Note
	for cursor.Steps < mostSteps {
		next, err := cursor.NextTime()
		if err != nil || math.IsInf(next, 1) {
			return err
		}
		if err := cursor.SeekTime(next); err != nil {
			return err
		}
	}
	return nil
}
