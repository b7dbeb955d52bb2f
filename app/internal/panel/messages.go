package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
)

func init() {
	register(Spec{Name: "messages", Title: "Messages", Anytime: true, New: plain(renderMessages)})
}

func renderMessages(c *Context) ui.Part {
	message := func(id, text string) ui.Part {
		return ui.If(text != "", ui.Div("message "+id, ui.P("", text, ui.ID(id)), ui.IconButton(ui.Close, "Dismiss", action.Dismiss{})))
	}
	return ui.Div("messages",
		ui.Div("", ui.Attr("role", "alert"), message("problem", c.Problem)),
		ui.Div("", ui.Attr("role", "status"), message("notice", c.Notice)),
		ui.Div("", renderReading(c)),
		ui.Div("", renderFilming(c)),
	)
}

func renderReading(c *Context) ui.Part {
	r := c.Reading()
	if r == nil {
		return nil
	}
	done, total := r.Progress.Done, r.Progress.Total
	return ui.Div("message "+when(c.MayBeQuick(r), "late"), ui.ID("progress"),
		ui.P("", r.Activity()+" "+r.Name+when(total == 0 && done > 0, ": "+words.Bytes(done))),
		ui.Progress(done, total),
		ui.Button("", "Cancel", action.CancelReading{}),
	)
}
