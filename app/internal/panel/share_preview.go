package panel

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
)

// posterPreview is the saved picture, smaller.
type posterPreview struct {
	pane.Base
	board *Board
}

// Paint implements pane.Pane.
func (p *posterPreview) Paint(c *pane.Context, s pane.Canvas) {
	s.Clear()
	if p.board == nil || c.Comparing() || !c.Settled() {
		return
	}
	sat := p.board.pose()
	whole := paint.Rect{W: paint.PosterWidth, H: sat.poster.Height(s, sat.frame)}
	factor := min(p.Area.W/whole.W, p.Area.H/whole.H)
	sat.poster.Draw(paint.Magnify(s, p.Area, whole, s.Scale()*factor), whole, sat.frame)
}

// Click implements pane.Pane. Nothing in a preview can be selected.
func (*posterPreview) Click(*pane.Context, *pane.Gesture) {}

func (p *share) Update(c *Context) { p.preview.board = c.slot.board }

// canPreviewEmbed is false in a single file, whose policy lets it load nothing, not even itself.
func canPreviewEmbed(c *Context) bool { return c.CanLink() && !c.Host.IsSingleFile() }

func (p *share) renderPreview(c *Context, sat *sitting) ui.Part {
	embed := c.PreviewEmbed && canPreviewEmbed(c)
	tabs := ui.Div("tabs", ui.Attr("role", "group"), ui.Label("Preview"), ui.Span("muted", "Preview"),
		ui.Button("tab", "Picture and clip", action.PreviewEmbed{}, ui.Pressed(!embed)),
		ui.If(canPreviewEmbed(c), ui.Button("tab", "Embed", action.PreviewEmbed{Embed: true}, ui.Pressed(embed))))
	switch {
	case embed:
		return ui.Group{tabs, ui.Div("", renderEmbedPreview(c))}
	case sat.blank:
		return ui.Group{tabs, ui.P("muted", "Nothing on screen can be saved as a picture.")}
	}
	var shown []string
	for _, panel := range sat.poster.Panels {
		shown = append(shown, panel.Title)
	}
	about := "The picture to be saved: " + either(c.View.OnStage(), "the stage", strings.Join(shown, ", "))
	return ui.Group{tabs, ui.Div("", c.Picture("preview", &p.preview, about),
		ui.P("warning", when(len(sat.leftOut) > 0, "Left out of the picture: "+strings.Join(sat.leftOut, ", ")+"."), ui.ID("left-out")))}
}

// renderEmbedPreview runs the embed itself, so it shows what a visitor gets.
func renderEmbedPreview(c *Context) ui.Part {
	size := model.EmbedSizes[c.EmbedSize]
	// Browsers refuse a frame whose address is its page's but for the fragment.
	page := c.Host.PageAddress()
	address := page + either(strings.Contains(page, "?"), "&", "?") + "embed=1#" + c.EmbedFragment()
	return ui.Group{
		// Each address gets an element of its own, since changing a frame's would add to the browser's history.
		ui.Div("embed-preview size-"+itoa(size[0]), c.Steady(address, func() ui.Node {
			return ui.Tag("iframe", "", ui.Title("Preview of the embed"), ui.Attr("src", address))
		})),
		ui.Div("toolbar", ui.Attr("role", "group"), ui.Label("Size of the embed"), ui.Span("muted", "Size"), ui.Each(model.EmbedSizes, func(i int, size *[2]int) ui.Part {
			return ui.Button("toggle", sizeName(*size), action.SizeEmbed{Index: i}, ui.Pressed(i == c.EmbedSize))
		})),
	}
}
