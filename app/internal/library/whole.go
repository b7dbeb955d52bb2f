package library

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/work"
)

// This file lets a whole run be the subject of advice and what-ifs. It is a Recording with Parts, and like a trace has
// no Player.

// WholeRef begins the ref of a whole run, which goes on with those of its files, parted by commas.
const WholeRef = "run:"

var (
	escapeRef   = strings.NewReplacer("%", "%25", ",", "%2C")
	unescapeRef = strings.NewReplacer("%25", "%", "%2C", ",")
)

// PartRefs returns the refs of the files that a whole run's ref names, or nil for any other ref.
func PartRefs(ref string) (refs []string) {
	if list, whole := strings.CutPrefix(ref, WholeRef); whole {
		for part := range strings.SplitSeq(list, ",") {
			refs = append(refs, unescapeRef.Replace(part))
		}
	}
	return refs
}

// WholeOf returns the one recording that stands for a run's files. It may have yet to be started.
func (l *Library) WholeOf(files []*Recording) *Recording {
	if whole := files[0].whole; whole != nil && !whole.closed && slices.Equal(whole.Parts, files) {
		return whole
	}
	refs := make([]string, len(files))
	for i, r := range files {
		refs[i] = escapeRef.Replace(r.Ref)
	}
	whole := l.File(WholeRef+strings.Join(refs, ","), "the run", nil)
	whole.Parts, whole.Live = files, slices.ContainsFunc(files, func(r *Recording) bool { return r.Live })
	files[0].whole = whole
	return whole
}

// Files returns the parts of a whole run, or else r itself.
func (r *Recording) Files() []*Recording {
	if r.Parts != nil {
		return r.Parts
	}
	return []*Recording{r}
}

// advanceWholes follows the runs that r is a part of.
func (l *Library) advanceWholes(r *Recording) {
	for _, whole := range slices.Clone(l.open) { // a failure may close some
		if slices.Contains(whole.Parts, r) {
			l.advanceWhole(whole)
		}
	}
}

// advanceWhole has the worker gather the parts once it has them all, and is done when they are.
func (l *Library) advanceWhole(whole *Recording) {
	every := func(is func(*Recording) bool) bool {
		return !slices.ContainsFunc(whole.Parts, func(r *Recording) bool { return !is(r) })
	}
	switch {
	case whole.closed || whole.Done:
	case whole.gathered:
		whole.Done, whole.version = every(func(r *Recording) bool { return r.Done }), whole.version+1
		l.advanceWhatIfs(whole)
	case !whole.gathering && every(func(r *Recording) bool { return r.Done || r.isReadable() }):
		whole.gathering = true
		l.gather(whole)
	}
}

func (l *Library) gather(whole *Recording) {
	if i := slices.IndexFunc(whole.Parts, func(r *Recording) bool { return r.Player == nil }); i >= 0 {
		l.fail(whole, whole.Parts[i].Err)
		return
	}
	whole.fileName = (&Run{Files: whole.Parts}).Title()
	whole.Name = whole.fileName
	Call(l, work.Gather, whole.Name, append([]*Recording{whole}, whole.Parts...), func(reply Reply[struct{}]) {
		if reply.Err != nil {
			l.fail(whole, reply.Err)
			return
		}
		whole.gathered = true
		l.advanceWhole(whole)
		l.Changed(whole, nil)
	})
}

// isReadable reports whether the worker has enough of a live recording to take a workload from.
func (r *Recording) isReadable() bool { return r.Live && (r.Player != nil || r.gathered) }
