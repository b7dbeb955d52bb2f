package model

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
)

// A ref names a recording in an address. None holds a URL, so a fragment cannot make the page contact another host.
const (
	pageRef       = "page:"      // and a place among the recordings that the page was made for, or that ?session= names
	defaultRef    = "default"    // the file beside the page
	sceneRef      = "scene:"     // and a name in the gallery, perhaps a colon and a choice of its control, and perhaps a slash and a replica
	saveRef       = "save:"      // and a name in the folder of saves, a slash and that of one of its files
	diskRef       = "file:"      // and a serial number, a colon and the name of a file that the user chose
	whatIfRef     = "what-if:"   // and the changes as a query string, an @ and the ref of what is simulated
	replicaRef    = "replica:"   // and a rank above 0, a colon and the ref of a what-if, which alone names its first replica
	playgroundRef = "playground" // and, unless it is as a visitor finds it, a colon and its Script as a query string
)

// sources is where recordings come from.
type sources struct {
	search string              // the query string of the page's address
	disk   map[string]DiskFile // every file that the user has chosen, by ref, so that Back can open it again
}

// pageRecordings returns the recordings that the page opens by itself, if it names any.
func (m *Model) pageRecordings() []shell.Recording {
	sessions := new(view.View).Apply(m.search)["session"]
	if sessions == nil {
		return m.Config.Recordings
	}
	recordings := make([]shell.Recording, len(sessions))
	for i, reference := range sessions {
		recordings[i].URL = cmp.Or(reference, ".")
	}
	return recordings
}

// homeRefs returns what an address opens if it names nothing.
func (m *Model) homeRefs() []string {
	if m.Config.Saves != nil && len(m.pageRecordings()) == 0 { // which shows their list
		return nil
	}
	refs := []string{defaultRef}
	for i := range m.pageRecordings() {
		refs = append(refs[:i], pageRef+strconv.Itoa(i))
	}
	return refs
}

func refsOf(recordings []*library.Recording) []string {
	refs := make([]string, len(recordings))
	for i, r := range recordings {
		refs[i] = r.Ref
	}
	return refs
}

// resolve returns the recordings that refs name, once each. Those that are open are not read again.
func (m *Model) resolve(refs []string) ([]*library.Recording, error) {
	known := slices.Clone(m.Recordings)
	for _, r := range m.Recordings {
		if r.Base != nil {
			known = append(append(known, r.Base), r.Base.Parts...)
		}
	}
	var recordings []*library.Recording
	for _, ref := range refs {
		r, err := m.resolveAmong(&known, ref)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(recordings, r) {
			recordings = append(recordings, r)
		}
	}
	return recordings, nil
}

func (m *Model) resolveAmong(known *[]*library.Recording, ref string) (r *library.Recording, err error) {
	if i := library.Index(*known, ref); i >= 0 {
		return (*known)[i], nil
	}
	if changes, baseRef, rank, isWhatIf := parseWhatIfRef(ref); isWhatIf {
		var base *library.Recording
		base, err = m.resolveBase(known, baseRef)
		r = m.Library.WhatIf(ref, base, changes, rank)
	} else {
		r, err = m.newFile(ref)
	}
	if err != nil {
		return nil, err
	}
	*known = append(*known, r)
	return r, nil
}

func (m *Model) newFile(ref string) (*library.Recording, error) {
	listed := m.pageRecordings()
	n, err := strconv.Atoi(strings.TrimPrefix(ref, pageRef))
	_, isScript := scriptQuery(ref)
	switch {
	case ref == defaultRef:
		return m.Library.File(ref, shell.DefaultFile, m.Host.URL(shell.DefaultFile)), nil
	case isScript:
		return m.playgroundFile(ref)
	case strings.HasPrefix(ref, pageRef) && err == nil && n >= 0 && n < len(listed):
		return m.pageFile(ref, n, listed[n]), nil
	case strings.HasPrefix(ref, saveRef):
		return m.saveFile(ref)
	case strings.HasPrefix(ref, sceneRef):
		return m.sceneFile(ref)
	case strings.HasPrefix(ref, diskRef) && m.disk[ref].File != nil:
		r := m.Library.File(ref, diskName(ref), m.disk[ref].File)
		r.Folder = m.disk[ref].folder
		return r, nil
	case strings.HasPrefix(ref, diskRef):
		return nil, fmt.Errorf("%s came from your disk, which a page cannot read by itself. Open it again to go on from the same moment", diskName(ref))
	}
	return nil, fmt.Errorf("the address names %q, which this site does not have", ref)
}

// makeSceneRef names a recording of the gallery under a choice of its control. The usual choice is left out.
func (m *Model) makeSceneRef(name, choice string) string {
	if e := m.Exhibit(name); choice == "" || (e != nil && e.Control != nil && choice == e.Control.Usual) {
		return sceneRef + name
	}
	return sceneRef + name + ":" + choice
}

// sceneRefs is makeSceneRef for all the files of a scene, which has several if it is a run.
func (m *Model) sceneRefs(name, choice string) []string {
	refs := []string{m.makeSceneRef(name, choice)}
	if e := m.Exhibit(name); e != nil {
		for replica := 1; replica < e.Replicas; replica++ {
			refs = append(refs, refs[0]+"/"+strconv.Itoa(replica))
		}
	}
	return refs
}

func parseSceneRef(ref string) (name, choice string, ok bool) {
	rest, ok := strings.CutPrefix(ref, sceneRef)
	rest, _, _ = strings.Cut(rest, "/")
	name, choice, _ = strings.Cut(rest, ":")
	return name, choice, ok
}

// sceneFile returns the gallery's own file, or else a simulation: under another choice, or of a replica.
func (m *Model) sceneFile(ref string) (*library.Recording, error) {
	name, choice, _ := parseSceneRef(ref)
	e, replica := m.Exhibit(name), slices.Index(m.sceneRefs(name, choice), ref)
	switch {
	case e == nil || (replica < 0 && strings.Contains(ref, "/")):
		return nil, fmt.Errorf("the address names the scene %.60q, which this site does not have", strings.TrimPrefix(ref, sceneRef))
	case choice == "" && e.Replicas == 0:
		return m.Library.File(ref, path.Base(e.URL), m.Host.URL(e.URL)), nil
	case choice != "" && (e.Control == nil || !slices.Contains(e.Control.Choices, choice)):
		return nil, fmt.Errorf("the address names the choice %.60q, which the scene %q does not have", choice, name)
	}
	scene := work.SceneArgs{Name: name, Choice: choice, Replica: max(replica, 0)}
	if e.Replicas > 0 {
		name += ".rank" + strconv.Itoa(scene.Replica)
	}
	return m.Library.Scene(ref, name, scene), nil
}

func (m *Model) pageFile(ref string, n int, listed shell.Recording) *library.Recording {
	if listed.URL == "" {
		return m.Library.File(ref, listed.Name, m.Host.Embedded(n))
	}
	name := listed.Name
	if u, err := url.Parse(listed.URL); name == "" && err == nil {
		name = path.Base(u.Path)
	}
	r := m.Library.File(ref, cmp.Or(name, listed.URL), m.Host.URL(listed.URL))
	r.Live, r.Folder = listed.Live, listed.Folder
	return r
}
