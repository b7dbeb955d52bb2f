package model

import (
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/internal/fleet"
)

// Subject returns what advice is about: the whole run if that is on screen, and otherwise Current.
func (m *Model) Subject() *library.Recording {
	if m.ShowsFleet() {
		return m.Library.WholeOf(m.Run().Files)
	}
	if m.View.OnStage() && m.PictureOf(&m.View) == slide.Change {
		return m.ChangeSubject()
	}
	return m.Current()
}

// ChangeSubject returns what the stage's picture Change and a drafted talk are about: Current, or its run of replicas.
func (m *Model) ChangeSubject() *library.Recording {
	if run := m.Run(); run.OfReplicas() {
		return m.Library.WholeOf(run.Files)
	}
	return m.Current()
}

// baseOf returns whose workload a what-if that starts from r simulates. A replica is compared as its whole run, so
// that is simulated too.
func (m *Model) baseOf(r *library.Recording) *library.Recording {
	switch {
	case r.Base != nil:
		return r.Base
	case r.Run.OfReplicas():
		return m.Library.WholeOf(r.Run.Files)
	}
	return r
}

// withWholes returns the open recordings, and one for each run that they make up.
func (m *Model) withWholes() []*library.Recording {
	all := slices.Clone(m.Recordings)
	for _, r := range m.Recordings {
		if r.Run != nil && r.Run.Files[0] == r {
			all = append(all, m.Library.WholeOf(r.Run.Files))
		}
	}
	return all
}

// replicasOf returns how many recordings a what-if makes. If the number asked for is unusable, it is one, which the
// worker refuses.
func replicasOf(base *library.Recording, changes map[string]string) int {
	if asked, changed := changes["replicas"]; changed {
		if n, _ := strconv.Atoi(asked); n >= 1 && n <= fleet.MaxEngines {
			return n
		}
		return 1
	}
	ranks := map[int]bool{}
	for _, part := range base.Parts {
		if part.Player != nil {
			ranks[part.Header().Rank] = true
		}
	}
	return max(len(ranks), 1)
}
