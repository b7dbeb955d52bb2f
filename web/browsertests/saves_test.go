package browsertests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const podName = "llama-3-1-70b-instruct-decode-7d9f8c6b5d-"

// writeSave simulates chats of several tenants, and writes them as a trigger would, with a cue on a request of the last replica.
func writeSave(t *testing.T, path string, replicas, second int) {
	plain := filepath.Join(t.TempDir(), "events.jsonl")
	kvreel(t, "simulate", "gen:chat,sessions=10,turns=3,rate=20,think=0.3,output=20", "--num-blocks", "150", "--max-model-len", "2000", "--max-num-seqs", "2",
		"--replicas", fmt.Sprint(replicas), "--routing", "round_robin", "-o", plain)
	arrival := regexp.MustCompile(`(?m)^\{"type":"request",("step":\d+,"timestamp":[\d.]+),"payload":\{"req":12,.*\n`)
	for rank, file := range must(filepath.Glob(filepath.Join(filepath.Dir(plain), "*"))) {
		saved := fmt.Sprintf(`"epoch":"2027-01-01T03:09:%02dZ","saved":{"trigger":"ttft","limit":"ttft=100ms","time":0.5,"engine":"%s","summary":"%s"},"settings":`,
			second, strings.Repeat(podName+"x1", replicas-1), "Request 12 took 0.4 s to its first token, mostly waiting for a seat: all 2 of max_num_seqs were taken.")
		text := strings.Replace(string(must(os.ReadFile(file))), `"settings":`, saved, 1)
		text = strings.Replace(text, `"replica":{`, fmt.Sprintf(`"replica":{"name":"%sx%d",`, podName, rank), 1)
		text = strings.Replace(text, `"sketch":{`, `"sketch":{"salt":2,`, 5)
		if rank == replicas-1 {
			text = arrival.ReplaceAllStringFunc(text, func(line string) string {
				line = strings.NewReplacer(`"req":12,`, `"req":12,"trace_id":"4bf92f3577b34da6a3ce929d0e0e4736",`, `"sketch":{`, `"sketch":{"salt":1,"lora":1,"lora_name":"sql",`).Replace(line)
				return line + arrival.ReplaceAllString(line, `{"type":"cue",$1,"payload":{"title":"Slow","req":12}}`+"\n")
			})
		}
		check(t, os.WriteFile(file, []byte(text), 0o666))
		out := path
		if replicas > 1 {
			check(t, os.MkdirAll(path, 0o777))
			out = filepath.Join(path, filepath.Base(file)+".zst")
		}
		kvreel(t, "convert", file, "-o", out)
	}
}

// showsWhole checks that no element within a selector has its text cut short.
func (b *tab) showsWhole(selector string) {
	b.t.Helper()
	if cut := eval[[]string](b, `[...document.querySelectorAll(%s + " *")].filter((e) => e.innerText?.includes(%s) && e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0).
		map((e) => e.innerText)`, selector, podName); len(cut) > 0 {
		b.t.Errorf("%s cuts %q short", selector, cut)
	}
}

func TestAFolderOfSaves(t *testing.T) {
	dir := t.TempDir()
	alone := filepath.Join(dir, "2027-01-01T03-09-10Z-ttft.jsonl.zst")
	writeSave(t, alone, 1, 10)
	check(t, os.WriteFile(filepath.Join(dir, "2027-01-01T03-09-15Z-itl.jsonl.zst"), nil, 0o666))
	check(t, os.Link(twoRequests(t), filepath.Join(dir, "window.jsonl")))
	address, _ := serve(t, "view", dir, "--no-open")
	b := newTab(t)
	b.expect("status of 410")
	b.inject(axe(t))
	look := func(name string) {
		t.Helper()
		b.fitsItsWidth(name)
		b.audit(name)
		b.snap("saves-" + name)
	}
	b.resize(1366, 650)
	b.visit(address)
	b.shows("#saves-count", "^1 save in")
	b.click("^2027-01-01 03:09:10 UTC")
	b.sees("#answer")
	b.sees("#why-saved")
	b.click("^Breakdown$")
	b.click("^By cache salt$")
	b.shows(".breakdown", "salt 2")
	look("one")
	b.click("^salt 2$")
	b.shows("#table-count", "of 5$")
	b.snap("saves-table")

	writeSave(t, filepath.Join(dir, "2027-01-01T03-09-20Z-ttft"), 2, 20)
	b.click("^Saves$")
	b.shows("#saves-count", "^1 save in")
	b.visit(address)
	b.shows("#saves", `(?s)^2027-01-01 03:09:20 UTC.*x1.*03:09:10 UTC`)
	b.shows("#saves-damaged", "1 damaged save")
	check(t, os.Remove(alone))
	b.click("^2027-01-01 03:09:10 UTC")
	b.shows("#problem", "no longer in the folder")
	look("list")
	b.click("^2027-01-01 03:09:20 UTC")
	b.shows("#sent-to", podName+"x1$")
	b.sees(".answer")
	b.showsWhole("#detail")
	look("fleet")
	b.click("^Open " + podName + "x0 at that moment$")
	b.shows("#trail", "x0")
	b.snap("saves-replica")
	b.click("^All replicas$")
	b.click("^Requests$")
	b.shows("#table", "x1")
	b.snap("saves-fleet-table")

	b.press("t")
	b.resize(390, 844)
	b.click("^Saves$")
	b.shows("#saves-count", "^2 saves in")
	b.shows(".save:focus", "^2027-01-01 03:09:20 UTC")
	look("list-phone-light")
	b.click("^2027-01-01 03:09:20 UTC")
	b.shows("#answer", "first token")
	b.until(func() string { // a narrow window scrolls to the inspector
		return unless(eval[bool](b, `((r) => r.top >= 0 && r.bottom <= innerHeight)(document.querySelector("#answer").getBoundingClientRect())`), "the answer is out of sight")
	})
	b.showsWhole("#detail")
	look("fleet-phone-light")
	b.click("^Breakdown$")
	b.find(".breakdown", "sql", 0, 0)
	look("breakdown-phone-light")
}
