package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
)

// Kinds of finding that only a run has.
const (
	ScatteredRouting = "scattered_routing"
	HotReplica       = "hot_replica"
	DuplicatePrefix  = "duplicate_prefix"
)

// InRun is a finding of a run, whose worst case is in one of its files.
type InRun struct {
	Finding
	File int
}

// FindInRun returns what went wrong in a range of a run, costliest first.
func FindInRun(r *join.Run, within history.Range) []InRun {
	all := findInEngines(r, within)
	if len(r.Engines) > 1 {
		misses := gatherMisses(r, within)
		scattering := misses.scattering()
		if scattering != nil && !misses.weighty(&misses.evicted) { // what one engine evicted, another still had
			all = slices.DeleteFunc(all, func(f InRun) bool { return f.Kind == CacheThrash })
		}
		all = slices.Concat(scattering, findHotReplicas(r, within), misses.duplication(), all)
	}
	slices.SortStableFunc(all, func(x, y InRun) int { return cmp.Compare(y.Cost, x.Cost) })
	return all
}

// findInEngines returns each engine's own findings, with each kind told once.
func findInEngines(r *join.Run, within history.Range) (merged []InRun) {
	var kinds []string
	byKind := map[string][]InRun{}
	for _, engine := range r.Engines {
		for _, file := range engine.Files {
			for _, f := range Find(r.Files[file], within) {
				if byKind[f.Kind] == nil {
					kinds = append(kinds, f.Kind)
				}
				byKind[f.Kind] = append(byKind[f.Kind], InRun{f, file})
			}
		}
	}
	for _, kind := range kinds {
		merged = append(merged, merge(r, byKind[kind]))
	}
	return merged
}

// merge tells of the costliest of some findings of one kind, and names the engines of the others.
func merge(r *join.Run, alike []InRun) InRun {
	worst := slices.MaxFunc(alike, func(x, y InRun) int { return cmp.Compare(x.Cost, y.Cost) })
	if len(r.Engines) == 1 && len(alike) == 1 {
		return worst
	}
	var others []string
	worst.Cost = 0
	for _, f := range alike {
		worst.Cost += f.Cost
		worst.NeededBlocks = max(worst.NeededBlocks, f.NeededBlocks)
		if name := r.Name(f.File); name != r.Name(worst.File) && !slices.Contains(others, name) {
			others = append(others, name)
		}
	}
	worst.Evidence = fmt.Sprintf("On %s: %s", r.Name(worst.File), worst.Evidence)
	switch {
	case len(others) > 1 && len(others) == len(r.Engines)-1:
		worst.Evidence += fmt.Sprintf(" The same goes for all %d engines.", len(r.Engines))
	case len(others) > 0:
		worst.Evidence += " The same goes for " + wording.List(others) + "."
	}
	return worst
}
