//go:build browsers

package browsertests

import (
	"net/http/httptest"
	"os"
	"testing"
)

func TestAPhonesPartialTableIsMarkedAboveItsRows(t *testing.T) {
	h := &haltingHost{contents: must(os.ReadFile(chat(t, ".jsonl")))}
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	b := newTab(t)
	b.resize(390, 760)
	func() {
		h.Lock()
		defer h.Unlock()
		b.visit(site(t, "public") + "?session=" + server.URL + "/chat.jsonl#t=0&tab=table")
		b.shows("#requests .partial", "^Partial")
		b.find("#table", "", 0, 0)
		b.snap("partial-table-phone")
		if !eval[bool](b, `(() => {
			const [tools, mark, table] = [".tools", ".partial", "#table"].map((s) => document.querySelector("#requests " + s).getBoundingClientRect());
			return tools.bottom <= mark.top && mark.bottom <= table.top;
		})()`) {
			t.Error("the mark is not between the tools and the table")
		}
	}()
	b.shows("#requests .partial", "absent")
}
