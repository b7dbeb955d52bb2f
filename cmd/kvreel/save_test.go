//go:build unix

package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kvreel/kvreel/internal/saved"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

const slowToken = 150 * time.Millisecond

// startSaver records tap.sock, unless the flags attach others, and returns once it has a file.
func (r *recordRun) startSaver(flags string) {
	if !strings.Contains(flags, "--attach") {
		flags += " --attach tap.sock"
	}
	r.start(strings.Fields("-o window.jsonl.zst " + flags)...)
	r.awaitLog("recording", 1)
}

func (r *recordRun) awaitLog(text string, times int) {
	r.Helper()
	r.await(fmt.Sprintf("%d of %q", times, text), func() bool { return strings.Count(r.text("stderr"), text) >= times })
}

func (r *recordRun) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// saves returns the folder's saves, which must be whole, sound, of those triggers, and each in one line of the log.
func (r *recordRun) saves(triggers ...string) []saved.Save {
	r.Helper()
	saves, err := saved.List(r.path("saved"))
	r.must(err)
	var got []string
	for _, save := range saves {
		r.must(save.Err)
		got = append(got, save.Trigger)
		for _, path := range save.Files {
			if file := r.read(strings.TrimPrefix(path, r.dir)); file.keyframes == 0 {
				r.Errorf("%s holds %+v", path, file)
			}
		}
		if log := r.text("stderr"); strings.Count(log, "saved saved/"+save.Name) != 1 || !strings.Contains(log, save.Summary+"\n") {
			r.Errorf("the log lacks %s: %s\n%s", save.Name, save.Summary, log)
		}
	}
	if !slices.Equal(got, triggers) {
		r.Fatalf("saved %q, want %q; record said:\n%s", got, triggers, r.text("stderr"))
	}
	return saves
}

func (r *recordRun) analyze(path string) *analysis.Analysis {
	r.Helper()
	reader, err := store.Open(path)
	r.must(err)
	defer func() { _ = reader.Close() }()
	a, err := analysis.New(reader.Header)
	r.must(err)
	r.must(reader.Each(a.Apply))
	if len(reader.Warnings) > 0 {
		r.Error(reader.Warnings)
	}
	return a
}

// cued returns the request of a save's one cue, after holding its caption to the summary and to `report --request`.
func (r *recordRun) cued(save saved.Save, file int) *analysis.Detail {
	r.Helper()
	a := r.analyze(save.Files[file])
	cues := a.Cues()
	if len(cues) != 1 || cues[0].Caption != save.Summary || cues[0].Req == 0 {
		r.Fatalf("%s has the cues %+v, and says %q", save.Name, cues, save.Summary)
	}
	d := a.Request(cues[0].Req)
	report, err := exec.Command("kvreel", "report", r.path("saved/"+save.Name), "--request", d.ID).CombinedOutput()
	if said := strings.Join(strings.Fields(string(report)), " "); err != nil || !strings.Contains(said, d.Answer.Text) || !strings.Contains(save.Summary, d.Answer.Text) {
		r.Errorf("%v: the summary is %q, and report says:\n%s", err, save.Summary, report)
	}
	return d
}

func TestAStormMakesOneSaveAndADeathAnother(t *testing.T) {
	r := newRecordRun(t)
	tap := r.startScriptedTap("tap.sock")
	r.startSaver("--keep 1m --save-on ttft=100ms --save-on itl=1s,death")
	tap.serveHealthy(20)
	tap.serve("slow", slowToken)
	tap.serve("slowest", 2*slowToken)
	tap.serve("slow again", slowToken)
	tap.kill()
	r.awaitLog("lost the tap", 1)
	r.end(syscall.SIGTERM, 0, "") // both saves were still waiting for what follows
	saves := r.saves("ttft", "death")
	if d := r.cued(saves[0], 0); d.ID != "slowest" || saves[0].Limit != "ttft=100ms" {
		r.Errorf("%+v is cued on %s", saves[0], d.ID)
	}
	if a, b := r.analyze(saves[0].Files[0]), r.analyze(saves[1].Files[0]); a.Header().RunID == b.Header().RunID || b.Requests(analysis.TableQuery{}).Total != 23 {
		r.Errorf("the death's save has %+v", b.Header())
	}
}

func TestEveryLossIsLoggedWithItsOwnReason(t *testing.T) {
	r := newRecordRun(t)
	tap := r.startScriptedTap("tap.sock")
	r.startSaver("--keep 1m --save-on death")
	tap.serveHealthy(1)
	tap.send(`{"kind":"stopping","time":%f}`, tap.now())
	tap.kill()
	tap = r.startScriptedTap("tap.sock")
	tap.serveHealthy(1)
	r.awaitLog("the engine shut down", 1)
	tap.kill()
	r.awaitLog("lost the tap", 2)
	r.end(syscall.SIGINT, 0, "")
	r.saves("death")
}

func TestAHungEngineIsSavedAndAPlainStopIsNot(t *testing.T) {
	r := newRecordRun(t)
	tap := r.startScriptedTap("tap.sock")
	r.startSaver("--keep 2s --save-on ttft=100ms")
	tap.begin("stuck")
	r.await("a save", func() bool {
		tap.heartbeat()
		return strings.Contains(r.text("stderr"), "saved saved/")
	})
	tap.send(`{"kind":"stopping","time":%f}`, tap.now())
	tap.kill()
	r.awaitLog("lost the tap", 1)
	r.end(syscall.SIGINT, 0, "")
	if d := r.cued(r.saves("ttft")[0], 0); d.Answer.Seconds < 0.1 || !strings.Contains(d.Answer.Text, "has not ended after") {
		r.Errorf("%+v", d.Answer)
	}
}

func TestASaveForPreemptionsIsCuedOnTheVictim(t *testing.T) {
	r := newRecordRun(t)
	tap := r.startScriptedTap("tap.sock")
	r.startSaver("--keep 1m --save-on preemptions=0/m")
	at := tap.begin("victim")
	tap.send(`{"kind":"complete","step":1,"time":%[1]f,"counts":[0,1,0]}
{"kind":"schedule","step":2,"time":%[1]f,"counts":[1,0,1],"ops":[{"op":"release","id":"victim","blocks":[1],"whole":true},{"op":"preempt","id":"victim"}]}`, at)
	time.Sleep(slowToken)
	tap.send(`{"kind":"complete","step":2,"time":%f,"counts":[1,0,1]}`, tap.now())
	r.awaitSteps("window.jsonl.zst", 2)
	r.end(syscall.SIGINT, 0, "")
	if d := r.cued(r.saves("preemptions")[0], 0); d.ID != "victim" || !strings.Contains(d.Answer.Text, "all of it preempted") {
		r.Errorf("%s: %s", d.ID, d.Answer.Text)
	}
}

func TestAFleetsSaveHasEveryEngine(t *testing.T) {
	r := newRecordRun(t)
	idle, busy, failing := r.startScriptedTap("a.sock"), r.startScriptedTap("b.sock"), r.startScriptedTap("c.sock")
	r.startSaver("--keep 1m --save-on ttft=100ms --attach idle=a.sock --attach busy=b.sock --attach failing=c.sock")
	r.awaitLog("recording", 3)
	busy.serve("slow", slowToken)
	idle.heartbeat()
	failing.send(`{"kind":"bye","time":%f,"text":"OutOfMemoryError"}`, failing.now())
	failing.kill()
	r.awaitLog("lost the tap", 1)
	r.end(syscall.SIGINT, 0, "")
	saves := r.saves("ttft", "death")
	if len(saves[0].Files) != 3 || saves[0].Engine != "busy" || r.cued(saves[0], 1).ID != "slow" || len(r.analyze(saves[0].Files[0]).Cues()) > 0 {
		r.Errorf("%+v", saves[0])
	}
	if len(saves[1].Files) != 3 || saves[1].Engine != "failing" || !strings.Contains(saves[1].Summary, "failed with OutOfMemoryError") {
		r.Errorf("%+v", saves[1])
	}
}

func TestAFailedSaveIsTriedAgainAndRemovesNothing(t *testing.T) {
	r := newRecordRun(t)
	tap := r.startScriptedTap("tap.sock")
	r.startSaver("--keep 2s --save-on ttft=100ms")
	r.must(os.Remove(r.path("saved")))
	r.must(os.WriteFile(r.path("saved"), nil, 0o666))
	tap.serve("slow", slowToken)
	r.awaitLog("not a directory; trying again", 1)
	r.must(os.Remove(r.path("saved")))
	r.awaitLog("saved saved/", 1)
	r.end(syscall.SIGINT, 0, "")
	r.cued(r.saves("ttft")[0], 0)

	// Now there is room for the window but not for a save's index, and the first save is over the budget.
	tap.kill()
	tap = r.startScriptedTap("tap.sock")
	r.startCommand(exec.Command("sh", "-c", "ulimit -f 8 && exec kvreel record --attach tap.sock -o next.jsonl.zst --keep 1m --save-on death --save-budget 1kB"))
	tap.serve("slow", 4*slowToken)
	tap.kill()
	r.awaitLog("lost the tap", 1)
	r.end(syscall.SIGINT, 1, "file too large; giving up") // the window has no room for its index either
	if entries, _ := os.ReadDir(r.path("saved")); len(entries) != 1 || !strings.Contains(entries[0].Name(), "ttft") {
		r.Errorf("a failed save left %v", entries)
	}
}

// askForSave returns when the log has one more line with that text.
func (r *recordRun) askForSave(outcome string) {
	r.Helper()
	before := strings.Count(r.text("stderr"), outcome)
	r.must(r.cmd.Process.Signal(syscall.SIGUSR1))
	r.awaitLog(outcome, before+1)
}

func TestASaveOverTheBudgetIsShortenedOrRefused(t *testing.T) {
	const budget = 30_000 // a file's index has up to 20 kB
	var longID strings.Builder
	for longID.Len() < 2*budget {
		longID.WriteString(rand.Text())
	}
	r := newRecordRun(t)
	tap := r.startScriptedTap("tap.sock")
	r.startSaver(fmt.Sprintf("--keep 1m --save-on signal --save-budget %dB", budget))
	tap.serve(longID.String(), 0)
	time.Sleep(slowToken)
	tap.serveHealthy(1)
	r.awaitSteps("window.jsonl.zst", 2)
	r.askForSave("for --save-budget)")
	short := r.saves("signal")[0]
	if rows := r.analyze(short.Files[0]).Requests(analysis.TableQuery{}).Rows; short.Bytes > budget || len(rows) != 1 || rows[0].Req != 2 {
		r.Errorf("%+v has %d requests", short, len(rows))
	}
	tap.begin(longID.String())
	r.askForSave("even at its shortest")
	r.saves("signal")
}

func TestAKillDuringASaveLeavesNoHalf(t *testing.T) {
	r := newRecordRun(t)
	tap := r.startScriptedTap("tap.sock")
	r.startSaver("--keep 10m --save-on signal")
	tap.serveHealthy(500)
	r.askForSave("saved saved/")
	whole := r.saves("signal")[0]

	inProgress := func() bool {
		files, _ := filepath.Glob(r.path("saved/.*.partial/*")) // the pattern is well formed
		return len(files) > 0
	}
	r.await("a save to stop in", func() bool {
		r.must(r.cmd.Process.Signal(syscall.SIGUSR1))
		for until := time.Now().Add(time.Second); !inProgress() && time.Now().Before(until); {
			time.Sleep(time.Millisecond)
		}
		r.must(r.cmd.Process.Signal(syscall.SIGSTOP))
		_, _ = syscall.Wait4(r.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
		return inProgress() || r.cmd.Process.Signal(syscall.SIGCONT) != nil
	})
	startAnother := func() {
		another := exec.Command("kvreel", strings.Fields("record --attach none.sock --duration 1ms --keep 1m -o other.jsonl --save-on signal")...)
		another.Dir = r.dir
		if said, _ := another.CombinedOutput(); !strings.Contains(string(said), "never appeared") {
			r.Fatalf("%s", said)
		}
	}
	if startAnother(); !inProgress() {
		r.Error("a recorder removed the work of another that is alive")
	}
	r.end(syscall.SIGKILL, -1, "")
	startAnother()
	entries, err := os.ReadDir(r.path("saved"))
	r.must(err)
	for _, entry := range entries {
		r.analyze(r.path("saved/" + entry.Name()))
	}
	if _, err := os.Stat(whole.Files[0]); err != nil || inProgress() {
		r.Errorf("%v; the folder has %v", err, entries)
	}
}
