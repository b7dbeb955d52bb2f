//go:build js

package app

import (
	"strings"
	"syscall/js"
	"time"

	"github.com/kvreel/kvreel/app/browser"
)

// This file ties the model to the address bar, and to Back and Forward.

func (h *host) Push(fragment, state string)    { h.writeHistory("pushState", fragment, state) }
func (h *host) Replace(fragment, state string) { h.writeHistory("replaceState", fragment, state) }
func (*host) Go(entries int)                   { window.Get("history").Call("go", entries) }

func (h *host) writeHistory(method, fragment, state string) {
	if currentAddress() != h.known { // the user has changed it, and the event is on its way
		return
	}
	address := strings.TrimSuffix(h.PageAddress()+"#"+fragment, "#")
	// A sandboxed frame refuses this, and has no address bar to keep current.
	_ = browser.Try(func() { window.Get("history").Call(method, state, "", address) })
	h.known = currentAddress()
}

func currentAddress() string { return window.Get("location").Get("href").String() }

// navigate shows what the browser's current entry names.
func (p *page) navigate() {
	p.host.known = currentAddress()
	state := ""
	if value := window.Get("history").Get("state"); value.Type() == js.TypeString {
		state = value.String()
	}
	p.model.Navigate(window.Get("location").Get("hash").String(), state)
	p.clock.changed()
}

func (*host) PageAddress() string {
	address, _, _ := strings.Cut(currentAddress(), "#")
	return address
}

// addressTimer has the address written as soon after a change as browsers allow.
type addressTimer struct {
	page      *page
	timer     *time.Timer
	last, due time.Time // due is zero unless the timer is set
}

func (a *addressTimer) follow() {
	interval := 350 * time.Millisecond // Safari refuses more than 100 changes in 30 s
	if a.page.model.View.Playing {
		interval = 2 * time.Second // writing it takes the browser half a frame
	}
	due := a.last.Add(interval)
	if !a.due.IsZero() && !due.Before(a.due) {
		return
	}
	if a.timer != nil {
		a.timer.Stop()
	}
	a.due = due
	a.timer = time.AfterFunc(max(time.Until(due), 0), func() {
		a.page.run(func() {
			a.last, a.due = time.Now(), time.Time{}
			a.page.model.WriteAddress()
		})
	})
}
