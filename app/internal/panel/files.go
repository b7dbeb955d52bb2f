package panel

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
)

const filesDialog = "files"

func init() {
	register(Spec{Name: filesDialog, Title: "Open files", Place: Dialog, New: plain(renderFilesDialog)})
}

// listed returns what the lists of files have an entry for: each open file, but of a run of replicas only the first.
func listed(c *Context) []*library.Recording {
	return slices.DeleteFunc(slices.Clone(c.Recordings), func(r *library.Recording) bool { return r.Whole()[0] != r })
}

// listedName returns the name of a file, or of the run that it stands for.
func listedName(r *library.Recording) string {
	if r.Run.OfReplicas() {
		return r.Run.Name + " (" + words.Plural(len(r.Run.Files), "file") + ")"
	}
	return r.Name
}

// renderFiles is the header's list of the open files.
func renderFiles(c *Context) ui.Node {
	const fewFiles = 3 // with more, the buttons for A and B would leave no room for names, so only the dialog has them
	files := listed(c)
	n := len(files)
	if n == 1 {
		r := files[0]
		return ui.Div("files single", ui.Span("name clip", listedName(r), ui.ID("name"), ui.Title(describeFile(r))), renderCloseFile(r))
	}
	return ui.Tag("nav", "files"+when(n <= fewFiles, " few"), ui.Label("Open files"),
		ui.Button("tab", "Side by side", action.ShowComparison{}, ui.Pressed(c.Comparing())),
		ui.If(library.OneRun(files), ui.Button("tab", "Fleet", action.ShowFleet{}, ui.Pressed(c.ShowsFleet()))),
		ui.If(n > fewFiles, ui.Button("tab", itoa(n)+" files…", action.ShowDialog{Name: filesDialog}, ui.Title("Their full names, and which is A or B"))),
		ui.Div("chips", ui.Each(files, func(_ int, file **library.Recording) ui.Part {
			r := *file
			var role ui.Part = ui.B("role", roleOf(c, r))
			if n <= fewFiles {
				role = renderRoleButtons(c, r)
			}
			return ui.Div("file", role, renderShowFile(c, r, ui.Label(listedName(r)), renderName(c, r)), renderCloseFile(r))
		})),
	)
}

func renderFilesDialog(c *Context) ui.Part {
	return ui.Group{
		ui.Each(listed(c), func(_ int, file **library.Recording) ui.Part {
			r := *file
			return ui.Div("file", renderRoleButtons(c, r), renderShowFile(c, r, ui.Text(describeFile(r))), badge(r.Header()), renderCloseFile(r))
		}),
		ui.Div("toolbar", ui.Button("", "Compare with a file…", action.PickFiles{Add: true}), ui.Button("primary", "Done", action.ShowDialog{})),
	}
}

// hasRoles reports whether two of the open files are A and B. The ranks of one run are all shown together.
func hasRoles(c *Context) bool { return len(c.Recordings) > 1 && !library.OneRun(c.Recordings) }

// roleOf returns "A", "B" or "" for an open file.
func roleOf(c *Context, r *library.Recording) string {
	if !hasRoles(c) {
		return ""
	}
	sides := c.Sides()
	return when(slices.Contains(sides[0], r), "A") + when(slices.Contains(sides[1], r), "B")
}

func renderRoleButtons(c *Context, r *library.Recording) ui.Part {
	button := func(role string) ui.Part {
		label := "Make " + listedName(r) + " " + role
		return ui.Button("role", role, action.SetSide{Ref: r.Ref, B: role == "B"}, ui.Pressed(roleOf(c, r) == role), ui.Label(label), ui.Title(label))
	}
	return ui.If(hasRoles(c), ui.Group{button("A"), button("B")})
}

func renderShowFile(c *Context, r *library.Recording, parts ...ui.Part) ui.Node {
	if r.Run.OfReplicas() {
		return ui.Button("show", "", action.ShowFleet{Ref: r.Ref}, ui.Pressed(r.Run == c.Run() && !c.Comparing()), ui.Group(parts))
	}
	return ui.Button("show", "", action.ShowFile{Ref: r.Ref}, ui.Pressed(r == c.Current() && !c.Comparing() && !c.ShowsFleet()), ui.Group(parts))
}

func renderCloseFile(r *library.Recording) ui.Node {
	return ui.IconButton(ui.Close, "Close "+listedName(r), action.CloseFile{Ref: r.Ref})
}

// describeFile returns a recording's name, and what it is a what-if of.
func describeFile(r *library.Recording) string {
	if r.Base == nil || r.Base.IsTrace() { // a trace is in the name
		return listedName(r)
	}
	return listedName(r) + ", from " + listedName(r.Base)
}

// renderName shows an open recording's name. Short of room, it keeps what tells it from the others.
func renderName(c *Context, r *library.Recording) ui.Node {
	var names []string
	for _, other := range listed(c) {
		names = append(names, listedName(other))
	}
	common, own := splitName(listedName(r), names)
	return ui.Span("file-name", "", ui.Title(describeFile(r)), ui.Span("clip common", common), ui.Span("clip own", own))
}

// splitName cuts a name before the word in which it differs from the most similar of the others.
func splitName(name string, all []string) (common, own string) {
	const separators = " -_.,=/"
	cut := 0
	for _, other := range all {
		a, b, same := name+" ", other+" ", 0
		for same < min(len(a), len(b)) && a[same] == b[same] {
			same++
		}
		if at := strings.LastIndexAny(a[:same], separators) + 1; at < len(name) { // otherwise it has no word of its own
			cut = max(cut, at)
		}
	}
	return name[:cut], name[cut:]
}
