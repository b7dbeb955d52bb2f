package model

import (
	"slices"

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
	m.opening = nil
	m.Host.StopClip()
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
	})
	m.pushEntry(nil, "")
}
