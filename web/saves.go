package web

import (
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/kvreel/kvreel/app/shell"
)

// saveFolder serves the files of the saves that it last listed, and nothing else of their folder.
type saveFolder struct {
	list  func() *shell.Saves
	paths atomic.Pointer[map[string]string] // by the save's name, a slash and the file's
}

// refresh lists the folder again.
func (f *saveFolder) refresh() *shell.Saves {
	saves, paths := f.list(), map[string]string{}
	for _, save := range saves.List {
		for i, file := range save.Files {
			paths[save.Name+"/"+file] = save.Paths[i]
		}
	}
	f.paths.Store(&paths)
	return saves
}

func (f *saveFolder) serve(w http.ResponseWriter, r *http.Request, name string) {
	file, err := os.Open((*f.paths.Load())[name]) // one that is not listed has the path "", which does not exist
	if err != nil {
		reason := "it can no longer be read"
		if os.IsNotExist(err) {
			reason = shell.SaveGone
		}
		w.Header().Set(shell.ReasonHeader, reason)
		http.Error(w, reason, http.StatusGone)
		return
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, file)
}
