package browsertests

import (
	"fmt"
	"net/url"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
)

// parameter returns one from the address, or "".
func (b *tab) parameter(name string) string {
	b.t.Helper()
	return must(url.ParseQuery(eval[string](b, "location.hash.slice(1)"))).Get(name)
}

// travel presses Back, or with 1 Forward. It does not wait, since the page stays loaded.
func (b *tab) travel(entries int) { b.t.Helper(); eval[bool](b, `(history.go(%s), true)`, entries) }

func (b *tab) openExhibit(title string) {
	b.t.Helper()
	b.click("^Open$")
	b.find("dialog[open] button", "^Gallery$", 0, 0)
	b.click("^Gallery$")
	b.clickAt(b.find(".exhibit", title, 0.5, 0.3))
}

func TestBackAndForwardRetraceEveryJump(t *testing.T) {
	b := newTab(t)
	b.resize(1366, 650)
	b.visit(site(t, "public"))
	var screens []func() // each waits for what one entry of the history should show
	arrives := func(shows func()) {
		t.Helper()
		shows()
		screens = append(screens, shows)
	}
	// inspects is the present recording, moment and selection.
	inspects := func(subject string) func() {
		b.shows("#detail h2", subject)
		name, heading, clock, step := b.text("#name"), b.text("#detail h2"), b.shows("#time", `^\d\d:\d\d\.\d{3}.*`)[0], b.text("#step")
		return func() {
			t.Helper()
			for selector, text := range map[string]string{"#name": name, "#detail h2": heading, "#time": clock, "#step": step} {
				b.shows(selector, "^"+regexp.QuoteMeta(text)+"$")
			}
		}
	}

	arrives(func() { b.find("button", "^Take the tour", 0, 0) })
	b.toWorkbench()
	arrives(func() { b.find("button", "^Stage$", 0, 0); b.shows("#name", `^events\.jsonl$`) })

	inGallery := func() { b.shows("h1", "Gallery") }
	b.openExhibit("The real vLLM scheduler")
	screens = append(screens, inGallery)
	b.shows("#name", `^vllm\.`)
	b.click("^Pause$")
	b.clickAt(b.find(".overview canvas", "", 0.5, 0.7))
	b.find("#running button", "", 0, 0)
	arrives(inspects(""))
	request := b.shows("#running button", `^\S+`)[0]
	b.clickAt(b.find("#running button", "", 0.5, 0.5))
	arrives(inspects("^" + regexp.QuoteMeta(request)))
	b.clickAt(b.find(".pool canvas", "", 0.3, 0.3))
	arrives(inspects(`^Block \d+`))

	b.openExhibit(`\d\.\s+Eviction`)
	screens = append(screens, inGallery)
	arrives(func() { b.shows("h1", "Eviction") })

	for i := len(screens) - 2; i >= 0; i-- {
		b.travel(-1)
		screens[i]()
	}
	for i, shows := range screens[1:] {
		b.travel(1)
		shows()
		if i%2 == 0 { // the entries on either side outlive a reload
			b.do(chromedp.Reload())
			shows()
		}
	}
	// The tab's blank page, and then one for each screen: so Back leaves the site only from the first.
	if got := eval[int](b, "history.length"); got != 1+len(screens) {
		t.Errorf("%d screens have made a history of %d entries", len(screens), got)
	}
}

func TestTheAddressNamesWhatIsPlaying(t *testing.T) {
	b := open(t, site(t, "public")+"#scene=overview&t=1")
	for _, exhibit := range []struct{ scene, title, file string }{
		{"vllm", "The real vLLM scheduler", "vllm"}, {"overview", "Two requests, one prefix", "overview"},
	} {
		b.openExhibit(exhibit.title)
		b.shows("#name", "^"+exhibit.file)
		b.find("button", "^Pause$", 0, 0)
		if got := b.parameter("scene"); got != exhibit.scene {
			t.Fatalf("while %s plays, the address names %q", exhibit.scene, got)
		}
		var seconds float64
		b.until(func() string {
			_, _ = fmt.Sscan(b.parameter("t"), &seconds) // it has none at first
			return unless(seconds > 0.5, "the address does not follow the clock")
		})
		b.do(chromedp.Reload())
		b.shows("#name", "^"+exhibit.file)
		b.until(func() string { // it is paused, as the thousandths show, but the moment's part of the file may be on its way
			clock := b.shows("#time", `^(\d\d):(\d\d\.\d{3})`)
			got := 60*number(clock[1]) + number(clock[2])
			return unless(got >= seconds-0.001, fmt.Sprintf("a reload after %v s opens %s at %v s", seconds, exhibit.scene, got))
		})
	}
}
