package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
)

// DiskFile is a file that the user has picked or dropped.
type DiskFile struct {
	Name string
	File work.File

	folder string // that was dropped, if it came in one
}

// OpenFiles opens files from the user's disk. With add, they join what is open, and the last is compared with the current one.
func (m *Model) OpenFiles(files []DiskFile, add bool) {
	if len(files) == 0 {
		return
	}
	m.ShowDialog("")
	if !add && m.resume(files) {
		return
	}
	o := &opening{view: view.Default(), anyMode: true, jump: true}
	o.view.Playing = !m.ReducedMotion
	var refs []string
	if add && len(m.Recordings) > 0 {
		refs = refsOf(m.Recordings)
		o.view.A, o.view.B = slices.Index(m.Recordings, m.Current()), len(refs)+len(files)-1
	}
	for _, f := range files {
		refs = append(refs, m.addDiskFile(f))
	}
	m.awaited = nil
	m.openRefs(refs, o)
}

// resume follows the address again if it was waiting for all of these files, and reports whether it was.
func (m *Model) resume(files []DiskFile) bool {
	if m.awaited == nil {
		return false
	}
	found, refs := map[string]DiskFile{}, fileRefs(m.awaited.refs)
	for _, f := range files {
		i := slices.IndexFunc(refs, func(ref string) bool {
			return diskName(ref) == f.Name && m.disk[ref].File == nil && found[ref].File == nil
		})
		if i < 0 {
			return false
		}
		found[refs[i]] = f
	}
	maps.Copy(m.disk, found)
	m.Navigate(m.awaited.fragment, m.awaited.state)
	return true
}

// fileRefs returns the refs of the files that some recordings come from: their own, or those of what they simulate.
func fileRefs(refs []string) (files []string) {
	for _, ref := range refs {
		if _, base, _, isWhatIf := parseWhatIfRef(ref); !isWhatIf {
			files = append(files, ref)
		} else if parts := library.PartRefs(base); parts != nil {
			files = append(files, parts...)
		} else {
			files = append(files, base)
		}
	}
	return files
}

// addDiskFile returns a new ref for a file.
func (m *Model) addDiskFile(f DiskFile) string {
	for serial := len(m.disk) + 1; ; serial++ {
		if ref := diskRef + strconv.Itoa(serial) + ":" + f.Name; m.disk[ref].File == nil {
			m.disk[ref] = f
			return ref
		}
	}
}

// diskName returns the name in the ref of a file from disk, and "" for any other.
func diskName(ref string) string {
	rest, fromDisk := strings.CutPrefix(ref, diskRef)
	if !fromDisk {
		return ""
	}
	_, name, _ := strings.Cut(rest, ":")
	return name
}
