package browsertests

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// compareClip decodes the last frame of clip.webm, and holds it to picture.png wherever that has one colour for 4 pixels
// on all sides. It counts the flat pixels of each of the colours that it is given.
const compareClip = `(async () => {
	const video = document.querySelector("video"), image = document.querySelector("img");
	const once = (name) => new Promise((resolve, reject) => Object.assign(video, {["on" + name]: resolve, onerror: reject}));
	if (video.readyState < 2) await once("loadeddata");
	await image.decode();
	const w = video.videoWidth, h = video.videoHeight, canvas = new OffscreenCanvas(w, h).getContext("2d", {willReadFrequently: true});
	const read = (source) => (canvas.drawImage(source, 0, 0, w, h), canvas.getImageData(0, 0, w, h).data);
	const first = read(video);
	const shown = new Promise((resolve) => video.requestVideoFrameCallback(function wait(_, frame) {
		frame.mediaTime > 1 ? resolve() : video.requestVideoFrameCallback(wait);
	}));
	video.currentTime = video.duration - 0.02;
	await shown;
	const got = read(video), want = read(image), pixels = new Uint32Array(want.buffer), flat = {};
	let worst = 0;
	for (let y = 4; y < h - 4; y += 2) next: for (let x = 4; x < w - 4; x += 2) {
		const i = y * w + x;
		for (let dy = -4; dy <= 4; dy++) for (let dx = -4; dx <= 4; dx++) if (pixels[i + dy * w + dx] !== pixels[i]) continue next;
		for (let c = 0; c < 3; c++) worst = Math.max(worst, Math.abs(got[4 * i + c] - want[4 * i + c]));
		flat[pixels[i]] = (flat[pixels[i]] ?? 0) + 1;
	}
	const count = (hex) => flat[(0xff000000 | parseInt(hex.slice(5, 7) + hex.slice(3, 5) + hex.slice(1, 3), 16)) >>> 0] ?? 0;
	return {Width: w, PictureWidth: image.naturalWidth, Seconds: video.duration, Worst: worst, Flat: %s.map(count),
		Moves: got.some((v, i) => Math.abs(v - first[i]) > 100)};
})()`

func TestAClipHasTheScreensColoursAndItsStatedLength(t *testing.T) { checkClip(t, "dark") }

func checkClip(t *testing.T, theme string) {
	// The pool's regions are large and flat. The clip ends on a cue, so that its last frame can be saved as a picture too.
	recording := must(os.ReadFile(made(t, "few.jsonl", "simulate", "gen:chat,sessions=8,turns=3,rate=20,think=0.3,output=20", "--num-blocks", "600", "--max-model-len", "1800")))
	cue := `{"type":"cue","step":0,"timestamp":0.5,"payload":{"title":"So","view":"picture=pool"}}` + "\n"
	write(t, "film.jsonl", regexp.MustCompile(`^.*\n`).ReplaceAll(recording, []byte("${0}"+cue)))
	address := site(t, "film", filepath.Join(scratch, "film.jsonl"))
	b := newTab(t)
	b.resize(1366, 650)
	b.prefer("prefers-reduced-motion", "reduce") // so that the picture is at rest at once
	b.visit(address + "#mode=stage&picture=pool&t=0.5&from=0.2&to=0.5&theme=" + theme)
	b.shows("#caption", "^So")
	b.paints("stage", "shared", 0.01, 1)
	colours := eval[[]string](b, `["page", "panel", "shared", "used"].map((name) => getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim())`)
	b.click("^Share$")
	stated := number(b.shows("#clip-length", `lasts 00:(\d+\.\d)\. .* stops for 1.\d+ s at cues`)[1])
	b.snap("share-stage-" + theme)
	if eval[bool](b, `(e => e.scrollHeight > e.clientHeight)(document.querySelector("dialog"))`) {
		t.Error("the dialog does not fit a laptop")
	}
	b.click("Save as PNG")
	keep := func(pattern, name string) {
		path := b.download(pattern)
		contents := must(os.ReadFile(path))
		write(t, theme+"-"+name, contents)
		check(t, os.Remove(path))
		if dir := os.Getenv("KVREEL_SCREENSHOTS"); dir != "" {
			check(t, os.WriteFile(filepath.Join(dir, theme+"-"+name), contents, 0o666))
		}
	}
	keep("film.png", "picture.png")
	b.click("Record a clip")
	b.shows(".messages", "Making the clip|Saved film.webm")
	b.press(" " + kb.Escape + kb.End + "ts")
	keep("film.webm", "clip.webm")
	// Chromium decodes by the file's matrix, and ffmpeg by the one after the sync code of VP9's first frame.
	file := must(os.ReadFile(filepath.Join(scratch, theme+"-clip.webm")))
	const smpte170Limited = 0b0110
	_, frame, _ := bytes.Cut(file, []byte("\x49\x83\x42"))
	if len(frame) == 0 || frame[0]>>4 != smpte170Limited || !bytes.Contains(file, []byte("\x55\xb1\x01\x00\x00\x00\x00\x00\x00\x04\x00\x00\x00\x06")) {
		t.Error("the file and its stream do not both say BT.601 in the limited range")
	}

	write(t, theme+"-cinema.html", fmt.Appendf(nil, `<!doctype html><link rel="icon" href="data:,"><video src="%s-clip.webm" muted></video><img src="%[1]s-picture.png">`, theme))
	b.visit(host() + "/some/project/" + theme + "-cinema.html")
	clip := eval[struct {
		Width, PictureWidth, Seconds, Worst float64
		Flat                                []int
		Moves                               bool
	}](b, compareClip, colours)
	t.Logf("%s: %+v", theme, clip)
	if clip.Width != 1280 || clip.PictureWidth != 2560 || !clip.Moves || clip.Seconds < stated-0.1 || clip.Seconds > stated+0.1 || clip.Worst > 3 {
		t.Errorf("in the %s theme, a clip said to last %g s decodes as %+v", theme, stated, clip)
	}
	for i, pixels := range clip.Flat {
		if pixels < 50 {
			t.Errorf("in the %s theme, only %d flat pixels have the screen's colour %s", theme, pixels, colours[i])
		}
	}
}
