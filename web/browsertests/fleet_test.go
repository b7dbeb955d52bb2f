package browsertests

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// scattered is chats that a router sends to each of some replicas in turn.
func scattered(t testing.TB, replicas int) string {
	workload := fmt.Sprintf("gen:chat,sessions=%d,turns=4,rate=%d,think=1,output=250", 20*replicas, 2*replicas)
	return made(t, fmt.Sprint("scattered-", replicas), "simulate", workload, "--num-blocks", "1500", "--replicas", strconv.Itoa(replicas), "--routing", "round_robin")
}

func (b *tab) fitsItsWidth(what string) {
	b.t.Helper()
	b.until(func() string {
		return unless(eval[bool](b, `document.documentElement.scrollWidth <= innerWidth`), what+" scrolls sideways")
	})
}

func TestAFleetLeadsToAReplica(t *testing.T) {
	script := axe(t)
	b := newTab(t)
	b.resize(1366, 650)
	b.prefer("prefers-color-scheme", "dark", "prefers-reduced-motion", "reduce")
	b.inject(script)
	b.visit(site(t, "public"))
	b.shows("#caption", "LLM server")
	for _, phase := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		folder := &input.DragData{Items: []*input.DragDataItem{}, Files: []string{scattered(t, 3)}, DragOperationsMask: 1}
		must(chromedp.Call(b.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: phase, X: 300, Y: 300, Data: folder}))
	}
	b.shows(".engine", "^3 replicas · round_robin routing")
	b.shows("#detail", "in the whole run")
	b.shows("#run-tokens", "cached on another replica")
	b.link("#t=6")
	b.paints("replica-cards", "used", 0.005, 1)
	b.paints("overview", "cached", 0.05, 1)
	b.audit("the fleet")
	b.snap("fleet")

	b.clickAt(b.find("[data-kind=scattered_routing] button", "^Worst case", 0.5, 0.5))
	holder := b.shows("#elsewhere", `of its tokens were cached on (replica \d)`)[1]
	b.click("^See all replicas then$")
	b.paints("replica-cards", "ink", 0.01, 1)
	moment := b.text("#time")
	b.audit("a request in the fleet")
	b.snap("fleet-request")

	b.click("^Open " + holder + " at that moment$")
	b.shows("#counts", "cached")
	b.shows("#sent-to", "^sent to replica")
	b.shows("#time", "^"+moment+"$")
	b.audit("another replica's request")
	b.snap("fleet-replica")
	eval[bool](b, `(history.back(), true)`)
	b.shows("#fleet-legend", "’s prefix")
	card := b.find(".replica-cards canvas", "", 0.5, 0.5)
	b.showsTip(card, "Click to open")
	b.clickAt(card)
	b.shows("#to-fleet", "All replicas")
	if tip := b.text("#tooltip"); strings.Contains(tip, "Click to open") {
		t.Errorf("the card has gone, and its tooltip still says %q", tip)
	}
	b.press("g")
	b.shows("#fleet-legend", "’s prefix")

	b.press("t")
	b.resize(390, 844)
	b.fitsItsWidth("the fleet on a phone")
	b.audit("the light fleet on a phone")
	b.snap("fleet-phone-light")
	b.press(kb.Tab) // which tells the page that the keyboard has taken over from the mouse
	eval[bool](b, `(document.querySelector(".replica-cards canvas").focus(), true)`)
	b.press(kb.ArrowDown + kb.Enter)
	b.shows("#to-fleet", "All replicas")
	b.fitsItsWidth("a replica on a phone")
	b.snap("fleet-replica-phone")
	b.click("^All replicas$")
	b.click("^Figures$")
	b.shows("#replica-figures", "replica 2")
	b.fitsItsWidth("the figures on a phone")
	b.audit("the replicas' figures")
	b.snap("fleet-figures-phone")
}
