package browsertests

import (
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

const (
	releaseCommit = "3e210b0"
	seeksInARun   = 200
)

var releaseBinary = flag.String("release", "", "kvreel as of commit "+releaseCommit+", which BenchmarkSeek otherwise builds from git")

// release returns the released kvreel, with its viewer.
func release(b *testing.B) string {
	if *releaseBinary != "" {
		return *releaseBinary
	}
	dir := b.TempDir()
	archive := filepath.Join(dir, "source.tar")
	if out, err := exec.Command("git", "-C", root, "archive", "-o", archive, releaseCommit).CombinedOutput(); err != nil {
		b.Skipf("git cannot give the release, %s, so there is nothing to compare with; -release names a binary of it: %v %s", releaseCommit, err, out)
	}
	succeed(b, "tar", "-C", dir, "-xf", archive)
	succeed(b, "make", "-C", dir, "build")
	return filepath.Join(dir, "bin", "kvreel")
}

func succeed(b testing.TB, program string, args ...string) {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		b.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
}

// timeSeek rests, and then gives the milliseconds from changing the address until the pool is drawn at a step, and until the
// text follows. notice is the event by which the viewer learns of the address; no pool drawn before it counts.
func timeSeek(t *tab, notice string, step, restMS int) (picture, text float64) {
	times := eval[[]float64](t, `(async (notice, step, rest) => {
		await new Promise((resolve) => setTimeout(resolve, rest));
		const start = performance.now();
		await new Promise((resolve) => {
			addEventListener(notice, () => resolve(poolDrawn = 0), {once: true});
			location.hash = "step=" + step;
		});
		const worded = await when(() => poolDrawn && text("step").replaceAll(",", "").startsWith("step " + step + " "));
		return [poolDrawn - start, worded - start];
	})(%s, %s, %s)`, notice, step, restMS)
	return times[0], times[1]
}

func lastStep(t *tab) int { return int(number(t.shows("#step", `of ([\d,]+)$`)[1])) }

// BenchmarkSeek goes to the same random steps of the hour in the release's viewer and in this one, which take turns. Each has
// the file that its own binary writes. The seeks begin when this viewer's analysis ends, so its worker is still trying advice.
func BenchmarkSeek(b *testing.B) {
	old, file := release(b), hours(b, 1)
	oldFile := filepath.Join(scratch, "released-hour.jsonl.zst")
	succeed(b, old, append(slices.Clone(madeBy[filepath.Base(file)]), "-o", oldFile)...)
	check(b, os.RemoveAll(filepath.Join(scratch, "released")))
	succeed(b, old, "site", "-o", filepath.Join(scratch, "released"))
	address := site(b, "public")
	compare := func(open func(b *testing.B, address, file string) *tab) func(*testing.B) {
		return func(b *testing.B) {
			analysed := func(address, file string) *tab {
				t := open(b, address, file)
				eval[float64](t, `when(() => text("summary") && !text("progress") && text("detail").includes("whole recording"))`)
				t.link("#step=1")
				return t
			}
			medians(b, func() map[string]float64 {
				return compareSeeks(analysed(address+"../released/", oldFile), analysed(address, file))
			})
		}
	}
	b.Run("file", compare(func(b *testing.B, address, file string) *tab {
		t, _ := pickInto(b, address, file)
		return t
	}))
	b.Run("range", compare(func(b *testing.B, address, file string) *tab {
		return probed(b, address+"?session=../"+filepath.Base(file)+"#step=1")
	}))
}

func compareSeeks(old, current *tab) map[string]float64 {
	const restMS = 40 // each also rests while the other seeks
	defer old.close()
	defer current.close()
	eval[bool](old, `{ // the release draws its pool as an image, and nothing else so
		const drawImage = CanvasRenderingContext2D.prototype.drawImage;
		CanvasRenderingContext2D.prototype.drawImage = function (...args) { drawImage.apply(this, args); poolDrawn ||= performance.now() };
		true
	}`)
	pictures, notices := map[*tab][]float64{}, map[*tab]string{old: "hashchange", current: "popstate"}
	random, last := rand.New(rand.NewPCG(1, 2)), min(lastStep(old), lastStep(current))
	for range seeksInARun {
		step := 1 + random.IntN(last)
		for _, t := range []*tab{old, current} {
			picture, _ := timeSeek(t, notices[t], step, restMS)
			pictures[t] = append(pictures[t], picture)
		}
	}
	return map[string]float64{
		"release-p50-ms": quantile(pictures[old], 0.5), "release-p95-ms": quantile(pictures[old], 0.95),
		"p50-ms": quantile(pictures[current], 0.5), "p95-ms": quantile(pictures[current], 0.95),
		"times-as-fast": quantile(pictures[old], 0.95) / quantile(pictures[current], 0.95),
	}
}
