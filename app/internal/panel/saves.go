package panel

import (
	"cmp"
	"strings"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/words"
)

func init() {
	register(Spec{Name: "saves", Title: "The saves", Anytime: true, New: func() Panel { return new(saves) }})
}

// saves is the page that lists a folder of saves.
type saves struct{}

func (*saves) Depends(c *Context) any { return [...]any{c.SavesPage, c.LastSave} }

func (*saves) Render(c *Context) ui.Part {
	folder := c.Config.Saves
	first := min(c.SavesPage*model.SavesOnAPage, len(folder.List))
	shown := folder.List[first:min(first+model.SavesOnAPage, len(folder.List))]
	// It scrolls in a box of its own, so that a save does not open as far down the page as its row was.
	return ui.Div("saves", ui.KeepsFocus, ui.Div("gallery",
		ui.Tag("header", "",
			ui.Tag("h1", "grow", ui.Span("muted", "kvreel "), ui.Text("Saves")),
			ui.Div("toolbar",
				ui.Button("", "Open", action.ShowDialog{Name: model.OpenDialog}),
				ui.IconButton(ui.Theme, "Light or dark", action.ToggleTheme{}),
			),
		),
		ui.Tag("main", "",
			ui.Div("gallery-heading", ui.P("muted wrap", describeSaves(folder), ui.ID("saves-count")),
				ui.If(len(shown) < len(folder.List), ui.Div("toolbar",
					ui.Span("muted number", words.Count(first+1)+"–"+words.Count(first+len(shown)), ui.ID("saves-page")),
					ui.IconButton(ui.Back, "Newer saves", action.TurnSaves{Page: c.SavesPage - 1}, ui.Disabled(first == 0)),
					ui.IconButton(ui.Forward, "Older saves", action.TurnSaves{Page: c.SavesPage + 1}, ui.Disabled(first+len(shown) == len(folder.List)))))),
			ui.P("warning wrap", folder.Problem, ui.ID("saves-problem")),
			renderDamaged(folder.Damaged),
			ui.If(len(shown) > 0, ui.Tag("ol", "", ui.ID("saves"), ui.Each(shown, func(_ int, s *shell.Save) ui.Part {
				return renderSave(s, s.Name == c.LastSave)
			}))),
			ui.P("muted wrap", describeOthers(folder.Others), ui.ID("saves-others")),
		),
	))
}

func describeSaves(folder *shell.Saves) string {
	const reload = " Reload the page for any that have come since."
	switch n := len(folder.List); {
	case folder.Problem != "":
		return ""
	case n == 0:
		return folder.Folder + " holds no save" + when(len(folder.Damaged) > 0, " that can be opened") + "." + reload
	default:
		return words.Plural(n, "save") + " in " + folder.Folder + when(n > 1, ", newest first") + "." + reload
	}
}

func renderDamaged(damaged []shell.Save) ui.Part {
	return ui.If(len(damaged) > 0, ui.Fold("damaged", words.Plural(len(damaged), "damaged save")+" cannot be opened", ui.ID("saves-damaged"),
		ui.Each(damaged, func(_ int, s *shell.Save) ui.Part { return ui.P("wrap", s.Damage) })))
}

func describeOthers(names []string) string {
	const mostNamed = 3
	if len(names) == 0 {
		return ""
	}
	named := strings.Join(names[:min(len(names), mostNamed)], ", ") + when(len(names) > mostNamed, " and "+words.Count(len(names)-mostNamed)+" more")
	return "Also in the folder, and not saved by a trigger: " + named + ". Give such a file to kvreel view by its name."
}

func renderSave(s *shell.Save, last bool) ui.Part {
	return ui.Tag("li", "", ui.Button("save "+when(last, "current"), "", action.OpenSave{Name: s.Name}, ui.Title(s.Name), ui.If(last, ui.Resumes),
		ui.Span("number name-link", utc(s.Time)), ui.Span("badge", s.Trigger), ui.Span("muted wrap", s.Engine), ui.Span("wrap summary", s.Summary)))
}

func utc(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// renderWhySaved is the line over the panels of a recording that a trigger saved.
func renderWhySaved(c *Context) ui.Part {
	saved := c.WhySaved()
	if saved == nil {
		return ui.If(false, ui.Node{})
	}
	title, why := "Saved", cmp.Or(saved.Summary, "The trigger was "+cmp.Or(saved.Limit, saved.Trigger)+".") // a redacted file has no summary
	if epoch := c.Recording.Header().Epoch; !epoch.IsZero() {
		title += " at " + utc(epoch.Add(time.Duration(saved.Time*float64(time.Second))))
	}
	return ui.Div("panel why-saved", ui.P("grow wrap", "", ui.ID("why-saved"), ui.B("", title+"."), ui.Text(" "+why)),
		ui.Link("Go to that moment", action.GoToTrigger{}))
}

// showsCaptions reports whether the cues have a line among the panels. A save's own cue would only repeat renderWhySaved.
func showsCaptions(c *Context) bool {
	r := c.Recording
	return len(r.Cues) > 1 || (len(r.Cues) == 1 && (c.WhySaved() == nil || r.CuesEdited))
}
