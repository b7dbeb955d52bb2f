package viewfiles

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/internal/saved"
)

// ListSaves returns what a folder of saves holds now, for the viewer's page.
func ListSaves(dir string) *shell.Saves {
	folder := &shell.Saves{Folder: dir}
	saves, err := saved.List(dir)
	if err != nil {
		folder.Problem = "The folder cannot be read: " + err.Error() + "."
		return folder
	}
	isSave := map[string]bool{}
	for _, s := range slices.Backward(saves) {
		isSave[s.Name] = true
		if s.Err != nil {
			folder.Damaged = append(folder.Damaged, shell.Save{Name: s.Name, Damage: s.Err.Error()})
		} else {
			folder.List = append(folder.List, describe(&s))
		}
	}
	entries, _ := os.ReadDir(dir) // it has just been read
	for _, entry := range entries {
		if name := entry.Name(); !isSave[name] && name[0] != '.' && strings.Contains(name, ".jsonl") {
			folder.Others = append(folder.Others, name)
		}
	}
	return folder
}

func describe(s *saved.Save) shell.Save {
	save := shell.Save{Name: s.Name, Paths: s.Files, Time: s.UTC, Trigger: cmp.Or(s.Limit, s.Trigger), Engine: s.Engine, Summary: s.Summary}
	for _, path := range s.Files {
		save.Files = append(save.Files, filepath.Base(path))
	}
	return save
}
