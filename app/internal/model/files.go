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

// Close closes the ith open recording, and with a replica's file the rest of its run. The others keep their roles.
func (m *Model) Close(i int) {
	closing := m.Recordings[i].Whole()
	kept := slices.DeleteFunc(slices.Clone(m.Recordings), func(r *library.Recording) bool { return slices.Contains(closing, r) })
	if !m.mayLose(kept) {
		return
	}
	if len(kept) < 2 || (library.OneRun(kept) && kept[0].Run.OfReplicas()) { // the list of files has nothing left to choose from
		m.ShowDialog("")
	}
	m.opening = nil
	m.StopClip(true)
	m.WriteAddress()
	m.Rearrange(func() { m.keepRoles(kept) })
	m.pushEntry(nil, "")
}

// keepRoles leaves only some of the recordings open. A role whose recording goes passes to the next.
func (m *Model) keepRoles(kept []*library.Recording) {
	v, before := &m.View, m.Recordings
	stays := func(r *library.Recording) bool { return slices.Contains(kept, r) }
	if len(before) > 1 {
		v.A, v.B = m.Pair()
	}
	if m.Comparing() { // if only one side is left, that shows
		v.File = v.A
		if !stays(before[v.A]) {
			v.File = v.B
		}
	}
	for _, place := range []*int{&v.File, &v.A, &v.B, &v.Other} {
		*place = len(slices.DeleteFunc(slices.Clone(before[:min(*place, len(before))]), func(r *library.Recording) bool { return !stays(r) }))
	}
	m.setOpen(kept)
	alone := m.usualMode(kept, "") != view.Compare
	if alone && (v.Mode == view.Compare || len(kept) == 0) {
		v.Mode = view.Workbench
		if len(kept) > 1 {
			v.Mode = view.Fleet
		}
	}
	if len(kept) < 2 {
		v.File, v.A, v.B = 0, 0, 1
	} else {
		v.A, v.B = m.Pair()
	}
	if v.Mode == view.Fleet && m.Run() == nil {
		v.Mode = view.Workbench
	}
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
	if m.Run().OfReplicas() && !m.Comparing() && m.CanLink() { // a replica's workbench needs the others' files too
		onScreen.Recordings = m.Run().Files
	}
	v.File, v.A, v.B = slices.Index(onScreen.Recordings, m.Current()), 0, 1
	if selected, _ := m.Selected(); v.OtherReq != 0 {
		v.Other = max(slices.Index(onScreen.Recordings, selected), 0)
	}
	return onScreen.Fragment(v)
}
