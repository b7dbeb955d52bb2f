package browsertests

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestFromAFindingToTheEviction(t *testing.T) {
	b := open(t, site(t, "chat", thrashing(t))+"#t=0")
	b.shows("#detail", "(?s)whole recording.*Requests\\s+240")
	b.shows("[data-kind=cache_thrash]", "evict")
	b.snap("findings")
	b.clickAt(b.find("[data-kind=cache_thrash] button", "Worst case", 0.5, 0.5))
	forWhom := b.shows("#prompt", `evicted.* for (\S+)`)[1]
	victim := b.text("#detail h2")
	missed := b.text("#time")
	b.snap("request")
	b.clickAt(b.find("#prompt button", "^evicted", 0.5, 0.5))
	b.shows("#detail h2", `^Block \d+$`)
	b.shows("#block-life .evict", forWhom+`\b`)
	b.shows("#block-life", victim+`\b`)
	b.paints("pool", "evicted", 0.0001, 0.5)
	if evicted := b.text("#time"); evicted >= missed {
		t.Errorf("the eviction is at %s, and the miss at %s", evicted, missed)
	}
	b.snap("eviction")

	for _, colour := range []string{"request", "age", "reuse"} {
		b.choose("Colour the pool", colour)
		b.paints("pool", "used", 0, 0)
		b.snap("colour-" + colour)
	}
	b.choose("Colour the pool", "state")
	b.choose("Order the pool", "eviction")
	b.shows("#counts", "next to be handed out")
	b.showsTip(b.find(".pool canvas", "", 0.5, 0.04), "cached, idle")
	b.click("^Prefixes$")
	b.shows("#prefixes", `blocks`)
	b.snap("prefixes")
}

func TestWhatIfLeadsToAComparison(t *testing.T) {
	b := open(t, site(t, "chat", thrashing(t))+"#t=0")
	b.clickAt(b.find("[data-kind=cache_thrash] button", "^Try ", 0.5, 0.5))
	b.shows("#fidelity", "(?s)Recorded.*Simulated.*TTFT")
	b.shows("dialog", "Arrival times .* held fixed")
	b.snap("what-if")
	b.fill(`[name="knob max_num_seqs"]`, "many"+kb.Enter)
	b.shows("dialog[open] [role=alert]", "max.num.seqs")
	b.fill(`[name="knob max_num_seqs"]`, "200")
	b.fill(`[name="knob num_blocks"]`, "40"+kb.Enter)
	b.shows("#comparison", "(?is)About B.*(reject|never fit)")
	b.click("^What if")
	b.fill(`[name="knob num_blocks"]`, "8000")
	b.click("^Simulate$")
	b.shows("#comparison", `(?s)num_blocks\s+2,?000\s+8,?000`)

	// The browser's answer is the command line's.
	var report struct {
		HitRate float64 `json:"hit_rate"`
	}
	larger := made(t, "larger.jsonl.zst", "simulate", thrashing(t), "--num-blocks", "8000", "--max-num-seqs", "200")
	check(t, json.Unmarshal(kvreel(t, "report", larger, "--json"), &report))
	b.until(func() string {
		got := number(b.shows("#comparison", `Hit rate\t[\d.]+%\t([\d.]+)%\t.*\sbetter`)[1]) / 100
		return unless(got > report.HitRate-0.005 && got < report.HitRate+0.005, "the what-if's hit rate differs from simulate's")
	})
	b.press(" ")
	b.clickAt(b.find(".overview canvas", "", 0.6, 0.5))
	b.shows(`.sides [aria-label^="B "]`, "(?s)simulated.*8,000 blocks")
	b.snap("compare")
	b.click("^what if.*8000")
	b.shows("#counts", `empty [1-9]`)
}

func TestADroppedTraceIsSimulated(t *testing.T) {
	b := open(t, site(t, "public"))
	b.pick(write(t, "trace.csv", []byte("TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46.6,374,44\n2023-11-16 18:15:47.9,396,109\n")))
	b.shows("dialog[open]", "2 requests of trace.csv")
	b.click("^Simulate$")
	b.shows("#name", "^trace.csv, simulated")
	b.shows("#summary", `Requests\s+2\b`)
}

func TestTablesAndCharts(t *testing.T) {
	b := open(t, site(t, "chat", thrashing(t))+"#t=0")
	b.click("Worst TTFTs")
	b.shows("#table-count", "^1–50 of 240$")
	b.click("^CSV$")
	rows := must(csv.NewReader(must(os.Open(b.download("*.csv")))).ReadAll())
	id, ttft := slices.Index(rows[0], "name"), slices.Index(rows[0], "ttft_s")
	worst := slices.MaxFunc(rows[1:], func(a, b []string) int { return int(1e9 * (number(a[ttft]) - number(b[ttft]))) })
	if len(rows) != 241 {
		t.Errorf("the CSV has %d rows", len(rows))
	}
	b.shows("#table tbody td", "^"+worst[id]+"$")
	b.snap("table")
	b.click("Next page")
	b.shows("#table-count", "^51–100 of 240$")
	b.link("#t=0&tab=table&from=0&to=10")
	b.shows("#table-count", `^1–\d\d of \d\d$`)
	b.link("#t=0&tab=table")
	b.fill("[type=search]", rows[100][id])
	b.until(func() string {
		return unless(strings.Contains(b.text("#table tbody"), rows[100][id]), "the search finds nothing")
	})
	b.shows("#table-count", `of \d$`)

	b.link("#t=10&tab=charts&from=0&to=10")
	b.paints("chart", "ink", 0.001, 0.3)
	b.paints("histogram", "muted", 0.02, 0.9)
	if n := number(b.shows("#summary", `Requests\s+(\d\d)\b`)[1]); n < 20 {
		t.Errorf("%v requests arrive in the first 10 s, at 3 chats a second", n)
	}
	b.snap("charts")
}

func TestRanksOpenTogether(t *testing.T) {
	var ranks []string
	for rank, scene := range []string{"paging", "eviction"} {
		text := regexp.MustCompile(`"run_id":"[^"]*","rank":0`).ReplaceAll(kvreel(t, "demo", scene), fmt.Appendf(nil, `"run_id":"run","rank":%d,"ranks":2`, rank))
		ranks = append(ranks, write(t, fmt.Sprintf("run.rank%d.jsonl", rank), text))
	}
	b := open(t, site(t, "ranks", ranks...)+"#t=5")
	b.shows("#comparison", `(?s)Rank 0\s+Rank 1.*Requests\s+2\s+4\s+1\.33`)
	b.snap("ranks")
}

func TestObservedRecording(t *testing.T) {
	file := write(t, "observed.jsonl", []byte(`{"type":"header","payload":{"version":1,"source":"observed"}}
{"type":"metrics","timestamp":0.5,"payload":{"values":{"num_requests_running":1,"num_requests_waiting":0}}}
{"type":"client","timestamp":2,"payload":{"id":"first","due":0.1,"sent":0.1,"token_times":[0.6,1.2,2],"end":2,"prompt_len":40,"generated":3,"cached":32}}
{"type":"end","timestamp":2,"payload":{}}
`))
	b := open(t, site(t, "observed", file)+"#t=1")
	b.shows(".badge", "^observed$")
	b.shows("#pool", "pool was not seen")
	b.shows("#detail", `(?s)timed by the client.*TTFT\s+500 ms.*Preemptions\s+unknown`)
	b.paints("lanes", "used", 0.3, 1)
	b.snap("observed")
}

func TestAdviceIsTriedInThePage(t *testing.T) {
	storm := made(t, "storm.jsonl.zst", "simulate", "../../recorder/testdata/advice/readmit_loop.jsonl.zst", "--num-blocks", "6000", "--no-scheduler-reserve-full-isl")
	var report struct {
		Trials struct{ Combined struct{ Flags string } }
	}
	check(t, json.Unmarshal(kvreel(t, "report", storm, "--json"), &report))

	b := open(t, site(t, "storm", storm)+"#t=0")
	b.click("^Preemption storm$")
	b.shows("[data-kind=preemption_storm][data-status=helps]", `Use --scheduler-reserve-full-isl\. Simulated: preemptions from 3 to 0`)
	b.shows("#advice", `(?s)Preemptions\s+3 → 0\s.*reproduce`)
	b.until(func() string {
		flags := eval[string](b, `document.getElementById("copy-flags").innerText`)
		return unless(flags != "" && flags == report.Trials.Combined.Flags, "the page advises "+flags+", unlike report")
	})
	for _, size := range [][2]int64{{390, 844}, {1366, 650}} {
		b.resize(size[0], size[1])
		b.find("#advice dl", "", 0.5, 0.5)
		b.snap(fmt.Sprint("advice-", size[0]))
	}
	b.clickAt(b.find("[data-kind=preemption_storm] button", "^Try ", 0.5, 0.5))
	b.shows("dialog", "scheduler_reserve_full_isl")
	b.click("^Simulate$")
	b.shows("#comparison", `Preemptions\t3\t0\t`)
}

func TestAnEpisodeCanBeSelected(t *testing.T) {
	long := made(t, "episode.jsonl.zst", "simulate", "../../recorder/testdata/advice/hol_in_long_run.jsonl.zst")
	b := open(t, site(t, "episode", long)+"#t=0")
	b.shows("[data-kind=head_of_line][data-status=helps]", `From 299\.9 s to 311\.6 s`)
	b.snap("episode")
	b.click("Select the episode")
	b.shows("#detail", `(?s)in the selected range.*Head-of-line.*TTFT, mean\s5\.92 s →`)
}

func TestFindingsSayWhatResetsCost(t *testing.T) {
	b := open(t, site(t, "reset", "../../recorder/testdata/engine/reset.jsonl.zst")+"#t=0")
	b.shows("body", "6 resets of the prefix cache cost 4,000 prompt tokens")
}
