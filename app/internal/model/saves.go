package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
)

// This file has the list of a folder of saves, and opens them.

// saveParameter names the save that is open, in place of a ref for each of its files.
const saveParameter = "save"

// SavesOnAPage is the length of a page of the list.
const SavesOnAPage = 100

// InSaves reports whether the list of saves is shown, as it is on a page that has one while nothing else is open.
func (m *Model) InSaves() bool {
	return m.Config.Saves != nil && len(m.Recordings) == 0 && !m.InGallery()
}

// ShowSaves goes to the list.
func (m *Model) ShowSaves() {
	m.ShowDialog("")
	m.open(&opening{view: view.Default(), jump: !m.InSaves()})
}

// OpenSave opens a save of the list.
func (m *Model) OpenSave(name string) {
	m.awaited = nil
	m.openRefs(m.saveRefs(name), &opening{view: view.Default(), anyMode: true, jump: true})
}

// listedSave returns nil if the list has no save of that name.
func (m *Model) listedSave(name string) *shell.Save {
	if folder := m.Config.Saves; folder != nil {
		for _, list := range [][]shell.Save{folder.List, folder.Damaged} {
			if i := slices.IndexFunc(list, func(s shell.Save) bool { return s.Name == name }); i >= 0 {
				return &list[i]
			}
		}
	}
	return nil
}

// saveRefs names the files of a save. For one that cannot be opened it returns a ref that says why when it is resolved.
func (m *Model) saveRefs(name string) (refs []string) {
	save := m.listedSave(name)
	if save == nil || len(save.Files) == 0 {
		return []string{saveRef + name}
	}
	for _, file := range save.Files {
		refs = append(refs, saveRef+name+"/"+file)
	}
	return refs
}

func parseSaveRef(ref string) (name, file string) {
	name, file, _ = strings.Cut(strings.TrimPrefix(ref, saveRef), "/")
	return name, file
}

// openSaveName returns the name of the save whose files are all that is open, or "".
func (m *Model) openSaveName() string {
	if len(m.Recordings) == 0 {
		return ""
	}
	if name, _ := parseSaveRef(m.Recordings[0].Ref); slices.Equal(refsOf(m.Recordings), m.saveRefs(name)) {
		return name
	}
	return ""
}

// noteOpenSave has the list go on at the save that is open, if one is.
func (m *Model) noteOpenSave() {
	if name := m.openSaveName(); name != "" && m.Config.Saves != nil {
		place := slices.IndexFunc(m.Config.Saves.List, func(s shell.Save) bool { return s.Name == name })
		m.LastSave, m.SavesPage = name, max(place, 0)/SavesOnAPage
	}
}

func (m *Model) saveFile(ref string) (*library.Recording, error) {
	name, file := parseSaveRef(ref)
	switch save := m.listedSave(name); {
	case m.Config.Saves == nil:
		return nil, fmt.Errorf("the address names the save %.80q, but this page has no folder of saves: run `kvreel view` on that folder", name)
	case save != nil && save.Damage != "":
		return nil, fmt.Errorf("the save is damaged: %s", save.Damage)
	case save == nil || !slices.Contains(save.Files, file):
		return nil, fmt.Errorf("%.80s: %s", name, shell.SaveGone)
	}
	return m.Library.File(ref, file, m.Host.URL(shell.SaveAddress(name, file))), nil
}
