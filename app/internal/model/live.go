package model

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
)

// liveEnded connects again if the stream ended before the recording did, as it does when --keep rewrites the file.
func (m *Model) liveEnded(r *library.Recording) {
	switch {
	case r.Err != nil:
		r.Live, m.Following, m.Problem = false, false, "The live view has stopped, and keeps what had arrived. "+r.Err.Error()
	case len(r.Progress.Warnings) == 0:
		r.Live, m.Following, m.Notice = false, false, "The recording has ended."
	case m.opening == nil:
		recordings := slices.Clone(m.Recordings)
		recordings[slices.Index(recordings, r)] = m.Library.Again(r)
		m.open(&opening{recordings: recordings, continues: true})
	}
}
