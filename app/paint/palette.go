package paint

import (
	"math"
	"strconv"
	"strings"
)

// Colour is a pixel as a canvas stores it: red in the lowest byte, and alpha in the highest.
type Colour uint32

// Palette gives each meaning one colour. The style sheet defines them, so that pictures and controls agree.
type Palette struct {
	Page, Panel, Ink, Muted, Line Colour

	Empty, Cached, Used, Shared Colour // blocks; Used is also decode, and Shared a hit
	Prefill, Waiting            Colour
	Evicted, Preempted          Colour

	behind, noBlocks, budget, seat, otherLimit Colour // why a request waited

	warning Colour // of what got worse, or is in doubt
}

// NewPalette reads each colour, as #rrggbb, from the CSS variable of its name.
func NewPalette(variable func(name string) string) *Palette {
	p := new(Palette)
	for name, field := range map[string]*Colour{
		"page": &p.Page, "panel": &p.Panel, "ink": &p.Ink, "muted": &p.Muted, "line": &p.Line,
		"empty": &p.Empty, "cached": &p.Cached, "used": &p.Used, "shared": &p.Shared,
		"prefill": &p.Prefill, "waiting": &p.Waiting, "evicted": &p.Evicted, "preempted": &p.Preempted,
		"behind": &p.behind, "no-blocks": &p.noBlocks, "budget": &p.budget, "seat": &p.seat, "other-limit": &p.otherLimit,
		"warning": &p.warning,
	} {
		n, _ := strconv.ParseUint(strings.Trim(variable("--"+name), " #"), 16, 32) // a missing one shows as black
		*field = rgb(float64(n>>16&255), float64(n>>8&255), float64(n&255))
	}
	return p
}

// Of returns the colour that the style sheet gives a class: a state of blocks, a phase, an analysis.Cause or an
// analysis.Class.
func (p *Palette) Of(class string) Colour {
	switch class {
	case "used", "decode":
		return p.Used
	case "shared", "hit":
		return p.Shared
	case "loaded":
		return p.Panel.towards(p.Shared, 0.55)
	case "cached_elsewhere":
		return p.Ink
	case "cached":
		return p.Cached
	case "empty", "unknown":
		return p.Empty
	case "prefill", "preempted", "recompute":
		return p.phase(class)
	case "evicted":
		return p.Evicted
	case "other_salt_or_lora", "queue":
		return p.Ink.towards(p.Waiting, 0.45)
	case "rule":
		return p.Panel.towards(p.Waiting, 0.6)
	case "behind":
		return p.behind
	case "no_blocks":
		return p.noBlocks
	case "token_budget":
		return p.budget
	case "no_seat":
		return p.seat
	case "blocked", "kv_transfer", "paused", "pp_microbatch", "prefill_schedule_interval", "encoder_budget", "max_loras", "mamba_state":
		return p.otherLimit
	case "smaller_causes", "unknown-phase":
		return p.Line
	}
	return p.Waiting
}

func rgb(r, g, b float64) Colour { return Colour(r) | Colour(g)<<8 | Colour(b)<<16 | 255<<24 }

// CSS returns the colour as #rrggbbaa.
func (c Colour) CSS() string {
	swapped := uint64(c&255)<<24 | uint64(c>>8&255)<<16 | uint64(c>>16&255)<<8 | uint64(c>>24)
	return "#" + strconv.FormatUint(1<<32|swapped, 16)[1:]
}

// towards returns the opaque colour that is a share of the way to another.
func (c Colour) towards(other Colour, share float64) Colour {
	const redBlue, green = 0xff00ff, 0xff00
	w := Colour(clamp(share, 0, 1) * 256)
	return ((c&redBlue)*(256-w)+(other&redBlue)*w)>>8&redBlue | ((c&green)*(256-w)+(other&green)*w)>>8&green | 255<<24
}

func (c Colour) alpha(a float64) Colour { return c&0xffffff | Colour(clamp(a, 0, 1)*255)<<24 }

// readable returns black or white, whichever stands out on c.
func (c Colour) readable() Colour {
	if 299*(c&255)+587*(c>>8&255)+114*(c>>16&255) > 128000 {
		return rgb(12, 15, 22)
	}
	return rgb(255, 255, 255)
}

// hue gives each request a colour unlike its neighbours'.
func hue(req int) Colour {
	angle := float64(req) * 2.39996 // the golden angle
	wave := func(shift float64) float64 { return 150 + 85*math.Cos(angle+shift) }
	return rgb(wave(0), wave(-2.094), wave(2.094))
}
