// Package firstpicture runs the viewer on the tour's opening while a site is being made. What it shows first goes into
// the page as markup, and what it asks the worker goes there with the answers. It is no part of the viewer's programs.
package firstpicture

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/panel"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/shell"
)

// sizes are those of the stage's canvas in some usual windows. The loader takes the nearest, and scales it to fit.
var sizes = []paint.Rect{
	{W: 1844, H: 643}, // 1920 × 950
	{W: 1377, H: 534}, // 1440 × 790
	{W: 1375, H: 634}, // 1440 × 900
	{W: 1314, H: 439}, // 1366 × 650
	{W: 978, H: 513},  // 1024 × 700
	{W: 780, H: 832},  // 820 × 1100
	{W: 374, H: 511},  // 390 × 750
	{W: 344, H: 361},  // 360 × 600
	{W: 828, H: 155},  // 844 × 340
}

var themes = []string{"dark", "light"}

// Add gives the config of a site its FirstPicture and its ReadyMade. file is the site's shell.DefaultFile, which stands
// for the tour, and style is its style sheet.
func Add(config *shell.Config, file []byte, style string) error {
	v := newViewer(*config, file)
	defer v.model.Library.KeepOnly(nil)
	v.board.Palette = paletteOf(style, themes[0])
	v.model.Navigate("", "")
	v.frame(sizes[0])
	if !v.model.InIntro() {
		return errors.New("the tour's opening did not open: " + v.model.Problem)
	}
	var pictures strings.Builder
	for _, size := range sizes {
		for _, theme := range themes {
			v.board.Palette = paletteOf(style, theme)
			fmt.Fprintf(&pictures, `<svg data-for-theme="%s" viewBox="0 0 %g %g">%s</svg>`, theme, size.W, size.H, v.frame(size))
		}
	}
	page := inertMarkup(v.render(), pictures.String())
	v.playThrough()
	answers, err := json.Marshal(v.host.made)
	config.FirstPicture, config.ReadyMade = page, answers
	return err
}

// viewer is the real model and panels, with a worker that answers at once.
type viewer struct {
	host  *host
	model *model.Model
	board *panel.Board
}

func newViewer(config shell.Config, file []byte) *viewer {
	h := newHost(file)
	m := model.New(h, config, "")
	return &viewer{h, m, &panel.Board{Model: m, Changed: func() {}}}
}

func (v *viewer) render() string { return goapp.HTMLString(v.board.Render().UI) }

// frame paints the stage until it has all that it asks for, and returns the last painting as SVG elements.
func (v *viewer) frame(size paint.Rect) string {
	var picture svg
	for answered := true; answered; answered = v.host.deliver() {
		v.model.Settle()
		v.render()
		v.board.Update()
		for _, canvas := range v.board.Canvases() {
			canvas.Pane.Resize(size.W, size.H)
			canvas.Use(func(c *pane.Context) { canvas.Pane.Paint(c, &picture) })
		}
	}
	return picture.String()
}

// playThrough plays once to the end, so that the stage asks about each request that comes on.
func (v *viewer) playThrough() {
	const stride = 0.5 // seconds, in which no request both comes and goes
	for t, end := v.model.Span(); t < end; t += stride {
		v.model.SeekTo(t)
		v.frame(sizes[0])
	}
}

var (
	themeRule = regexp.MustCompile(`(?m)^:root(?:\[data-theme="(\w+)"\])? \{([^}]*)\}`)
	variable  = regexp.MustCompile(`(--[\w-]+): *(#\w+)`)
)

// paletteOf reads a theme's colours from the style sheet, as the page has the browser do.
func paletteOf(style, theme string) *paint.Palette {
	colours := map[string]string{}
	for _, rule := range themeRule.FindAllStringSubmatch(style, -1) {
		if rule[1] == "" || rule[1] == theme {
			for _, match := range variable.FindAllStringSubmatch(rule[2], -1) {
				colours[match[1]] = match[2]
			}
		}
	}
	return paint.NewPalette(func(name string) string { return colours[name] })
}

// go-app indents its markup, and writes an attribute's value as a Go string.
var (
	indentation = regexp.MustCompile(`\n *`)
	attribute   = regexp.MustCompile(` ([\w-]+)(?:="(?:[^"\\]|\\.)*")?`)
	openingTag  = regexp.MustCompile(`<[\w-]+(?:` + attribute.String() + `)*>`)
)

// inertMarkup keeps of a rendered page only what the style sheet needs, so that nothing in it passes for a control of the
// live page. The pictures take the place of its canvas.
func inertMarkup(page, pictures string) string {
	page = openingTag.ReplaceAllStringFunc(indentation.ReplaceAllString(page, ""), func(tag string) string {
		var kept []string
		for _, match := range attribute.FindAllStringSubmatch(tag, -1) {
			if name := match[1]; name == "class" || name == "viewBox" || name == "d" {
				kept = append(kept, match[0])
			}
		}
		slices.Sort(kept) // go-app's order varies
		name, _, _ := strings.Cut(strings.TrimSuffix(tag, ">"), " ")
		return name + strings.Join(kept, "") + ">"
	})
	return strings.Replace(page, "<canvas></canvas>", pictures, 1)
}
