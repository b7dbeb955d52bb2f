package panel

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
)

const filesDialog = "files"

func init() {
	register(Spec{Name: filesDialog, Title: "Open files", Place: Dialog, New: plain(renderFilesDialog)})
}

// renderFiles is the header's list of the open files.
func renderFiles(c *Context) ui.Node {
	const fewFiles = 3 // with more, the buttons for A and B would leave no room for names, so only the dialog has them
	n := len(c.Recordings)
	if n == 1 {
		r := c.Recordings[0]
		return ui.Div("files single", ui.Span("name clip", r.Name, ui.ID("name"), ui.Title(describeFile(r))), renderCloseFile(c, 0))
	}
	return ui.Tag("nav", "files"+when(n <= fewFiles, " few"), ui.Label("Open files"),
		ui.Button("tab", "Side by side", action.ShowComparison{}, ui.Pressed(c.Comparing())),
		ui.If(n > fewFiles, ui.Button("tab", itoa(n)+" files…", action.ShowDialog{Name: filesDialog}, ui.Title("Their full names, and which is A or B"))),
		ui.Div("chips", ui.Each(c.Recordings, func(i int, file **library.Recording) ui.Part {
			r := *file
			var role ui.Part = ui.B("role", roleOf(c, i))
			if n <= fewFiles {
				role = renderRoleButtons(c, i)
			}
			return ui.Div("file", role,
				renderShowFile(c, i, ui.Label(r.Name), renderName(c, r)),
				renderCloseFile(c, i))
		})),
	)
}

func renderFilesDialog(c *Context) ui.Part {
	return ui.Group{
		ui.Each(c.Recordings, func(i int, r **library.Recording) ui.Part {
			return ui.Div("file", renderRoleButtons(c, i), renderShowFile(c, i, ui.Text(describeFile(*r))), badge((*r).Header()), renderCloseFile(c, i))
		}),
		ui.Div("toolbar", ui.Button("", "Compare with a file…", action.PickFiles{Add: true}), ui.Button("primary", "Done", action.ShowDialog{})),
	}
}

// hasRoles reports whether two of the open files are A and B. The ranks of one run are all shown together.
func hasRoles(c *Context) bool { return len(c.Recordings) > 1 && !library.OneRun(c.Recordings) }

// roleOf returns "A", "B" or "" for the ith open file.
func roleOf(c *Context, i int) string {
	if !hasRoles(c) {
		return ""
	}
	a, b := c.Pair()
	return when(i == a, "A") + when(i == b, "B")
}

func renderRoleButtons(c *Context, i int) ui.Part {
	button := func(role string) ui.Part {
		label := "Make " + c.Recordings[i].Name + " " + role
		return ui.Button("role", role, action.SetSide{Ref: c.Recordings[i].Ref, B: role == "B"}, ui.Pressed(roleOf(c, i) == role), ui.Label(label), ui.Title(label))
	}
	return ui.If(hasRoles(c), ui.Group{button("A"), button("B")})
}

func renderShowFile(c *Context, i int, parts ...ui.Part) ui.Node {
	return ui.Button("show", "", action.ShowFile{Ref: c.Recordings[i].Ref}, ui.Pressed(c.Recordings[i] == c.Current() && !c.Comparing()), ui.Group(parts))
}

func renderCloseFile(c *Context, i int) ui.Node {
	return ui.IconButton(ui.Close, "Close "+c.Recordings[i].Name, action.CloseFile{Ref: c.Recordings[i].Ref})
}

// describeFile returns a recording's name, and what it is a what-if of.
func describeFile(r *library.Recording) string {
	if r.Base == nil || r.Base.IsTrace() { // a trace is in the name
		return r.Name
	}
	return r.Name + ", from " + r.Base.Name
}

// renderName shows an open recording's name. Short of room, it keeps what tells it from the others.
func renderName(c *Context, r *library.Recording) ui.Node {
	common, own := splitName(r, c.Recordings)
	return ui.Span("file-name", "", ui.Title(describeFile(r)), ui.Span("clip common", common), ui.Span("clip own", own))
}

// splitName cuts r's name before the word in which it differs from the most similar of the others.
func splitName(r *library.Recording, all []*library.Recording) (common, own string) {
	const separators = " -_.,=/"
	cut := 0
	for _, other := range all {
		a, b, same := r.Name+" ", other.Name+" ", 0
		for same < min(len(a), len(b)) && a[same] == b[same] {
			same++
		}
		if at := strings.LastIndexAny(a[:same], separators) + 1; at < len(r.Name) { // otherwise it has no word of its own
			cut = max(cut, at)
		}
	}
	return r.Name[:cut], r.Name[cut:]
}
