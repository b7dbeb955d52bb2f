package saved

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const workSuffix = ".partial"

// work is the hidden folder in which a save is made. Making it reserves the save's name among recorders that share a folder.
type work struct {
	name   string // of the save, with no extension
	path   string
	parent *os.File // locked
}

// beginWork adds a number to a name that is taken, and makes dir if somebody has removed it. The caller defers end.
func beginWork(dir, name string) (*work, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	parent, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	lockShared(parent)
	w := &work{parent: parent}
	for n := 1; ; n++ {
		w.name = name
		if n > 1 {
			w.name += fmt.Sprint("-", n)
		}
		w.path = filepath.Join(dir, "."+w.name+workSuffix)
		switch err := os.Mkdir(w.path, 0o777); {
		case errors.Is(err, fs.ErrExist):
		case err != nil:
			return nil, errors.Join(err, parent.Close())
		case exists(filepath.Join(dir, w.name)) || exists(filepath.Join(dir, w.name+extension)):
			_ = os.Remove(w.path) // if it stays, it is a leftover like any other
		default:
			return w, nil
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// publish moves a finished file or folder out of the work, and returns its path.
func (w *work) publish(finished string) (string, error) {
	path := filepath.Join(w.parent.Name(), filepath.Base(finished))
	if f, err := os.Open(finished); err == nil {
		_ = f.Sync() // for a folder's entries; the files are synced already, and not every file system can do this
		_ = f.Close()
	}
	if err := os.Rename(finished, path); err != nil {
		return "", err
	}
	_ = w.parent.Sync()
	return path, nil
}

func (w *work) end() {
	_ = os.RemoveAll(w.path) // as above
	_ = w.parent.Close()
}

// clearLeftovers removes the work of recorders that were killed. While any recorder is saving here, it leaves it for later.
func clearLeftovers(dir string) {
	parent, err := os.Open(dir)
	if err != nil {
		return
	}
	defer func() { _ = parent.Close() }()
	if !lockAlone(parent) {
		return
	}
	entries, _ := parent.ReadDir(0) // saving reports a folder that cannot be used
	for _, entry := range entries {
		name, hidden := strings.CutPrefix(entry.Name(), ".")
		name, isWork := strings.CutSuffix(name, workSuffix)
		if hidden && isWork && entry.IsDir() && saveName.MatchString(name) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // the next save tries again
		}
	}
}
