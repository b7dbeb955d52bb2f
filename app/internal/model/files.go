package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/view"
)

// This file gives the open recordings their roles.

// ShowFile goes to the workbench of the ith open recording, at the same moment.
func (m *Model) ShowFile(i int) {
	m.Rearrange(func() { m.View.Mode, m.View.File = view.Workbench, i })
}

// CompareFiles shows two of the open recordings side by side, at the same moment.
func (m *Model) CompareFiles(a, b int) {
	m.Rearrange(func() { m.View.Mode, m.View.A, m.View.B = view.Compare, a, b })
}

// Close closes the ith open recording. The others keep their roles.
func (m *Model) Close(i int) {
	kept := slices.Delete(slices.Clone(m.Recordings), i, i+1)
	if !m.mayLose(kept) {
		return
	}
	if len(kept) < 2 { // the list of files has nothing left to choose from
		m.ShowDialog("")
	}
	m.opening = nil
	m.StopClip(true)
	m.WriteAddress()
	m.Rearrange(func() {
		v := &m.View
		if len(m.Recordings) > 1 {
			v.A, v.B = m.Pair()
		}
		if m.Comparing() { // if only one side is left, its workbench shows
			v.File = v.A + v.B - i
			if i != v.A && i != v.B {
				v.File = v.A
			}
		}
		for _, place := range []*int{&v.File, &v.A, &v.B} {
			if *place > i {
				*place--
			}
		}
		if len(kept) < 2 {
			v.File, v.A, v.B = 0, 0, 1
		}
		if len(kept) < 2 && (v.Mode == view.Compare || len(kept) == 0) {
			v.Mode = view.Workbench
		}
		m.setOpen(kept)
		if len(kept) > 1 {
			v.A, v.B = m.Pair()
		}
	})
	m.pushEntry(nil, "")
}

// isLocal reports whether a recording exists only in this browser.
func (m *Model) isLocal(r *library.Recording) bool {
	return slices.ContainsFunc(cmp.Or(r.Base, r).Files(), func(file *library.Recording) bool { return strings.HasPrefix(file.Ref, diskRef) })
}

// CanLink reports whether a link can open what is on screen in someone else's browser.
func (m *Model) CanLink() bool { return !slices.ContainsFunc(m.Shown(), m.isLocal) }

// Link is Fragment for someone else's browser. If an open file exists only in this one, it names just those on screen.
func (m *Model) Link(v view.View) string {
	if !slices.ContainsFunc(m.Recordings, m.isLocal) {
		return m.Fragment(v)
	}
	onScreen := *m
	onScreen.Recordings = m.Shown()
	v.File, v.A, v.B = 0, 0, 1
	return onScreen.Fragment(v)
}
