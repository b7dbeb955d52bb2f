package work

import (
	"cmp"
	"math"

	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

// Origins returns who first filled each cached block, so that the stage can show the tokens of one that nobody holds.
// It is meant for small recordings, and covers only the beginning of a long one.
var Origins = Method[struct{}, lesson.Origins]{"origins"}

func (j *job) firstOrigins(_ struct{}) (lesson.Origins, error) {
	_, origins, err := j.origins(0)
	return origins, err
}

// Authors is Origins for each file of a run, with only the request's name.
var Authors = Method[struct{}, []map[int64]string]{"authors"}

func (j *job) authors(_ struct{}) (authors []map[int64]string, err error) {
	for n := range j.Recordings {
		r, origins, err := j.origins(n)
		if err != nil {
			return nil, err
		}
		names, byRequest := map[int64]string{}, map[int]string{}
		_ = j.locked(func() error {
			for id, origin := range origins {
				if byRequest[origin.Req] == "" {
					byRequest[origin.Req] = cmp.Or(r.analysis.Request(origin.Req), new(analysis.Detail)).Name
				}
				names[id] = byRequest[origin.Req]
			}
			return nil
		})
		authors = append(authors, names)
	}
	return authors, nil
}

func (j *job) origins(n int) (r *recording, origins lesson.Origins, err error) {
	err = j.locked(func() error {
		r, err = j.find(n)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	origins = lesson.Origins{}
	// The picture does without what cannot be read yet, and loading reports a damaged file.
	if reel, err := r.reel(); err == nil {
		_ = noteOrigins(reel, origins)
	}
	return r, origins, nil
}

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
