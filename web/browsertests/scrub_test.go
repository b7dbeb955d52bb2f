package browsertests

import (
	"path/filepath"
	"testing"
)

// A mouse moves on before every frame, so each seek is overtaken by the next before it can be drawn.
func TestThePoolFollowsAFastDrag(t *testing.T) {
	file := made(t, "scrub.jsonl.zst", "simulate", "gen:system-prompt,requests=12000,rate=20", "--num-blocks", "4000")
	b := newTab(t)
	b.inject(probe + `
		const nextFrame = requestAnimationFrame;
		requestAnimationFrame = (f) => nextFrame((now) => { if (f.name !== "look") window.beforeFrame?.(); f(now) });`)
	b.visit(site(t, "public") + "?session=../" + filepath.Base(file) + "#step=1")
	const wanted = 5
	drawn := eval[int](b, `analysed.then(async () => {
		const canvas = document.querySelector(".overview canvas"), box = canvas.getBoundingClientRect();
		let moves = 0, seen = 1, drawn = 0;
		const point = (type) => canvas.dispatchEvent(new PointerEvent(type, {
			bubbles: true, pointerId: 1, buttons: 1, clientX: box.x + box.width * (0.05 + moves++ * 0.382 %% 0.9), clientY: box.y + box.height / 2,
		}));
		point("pointerdown");
		beforeFrame = () => point("pointermove");
		await when(() => {
			if (moves === seen) point("pointermove"); // the page is idle, and asks for no frame until the mouse moves
			seen = moves;
			if (poolDrawn && moves > 5) drawn++;
			poolDrawn = 0;
			return drawn === %s || moves > 300;
		});
		return drawn;
	})`, wanted)
	if drawn != wanted {
		t.Errorf("the pool was drawn %d times in 300 moves", drawn)
	}
}
