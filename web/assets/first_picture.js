// Shows the picture of the tour's opening that a public site's page holds, until the viewer removes it. It is part of
// kvreelLoader.

async function showFirstPicture() {
  const template = document.getElementById("first-picture-template");
  if (!template) return;
  const shown = (await opensOnTour()) && document.getElementById("boot-status"); // or the viewer has started, or failed to
  if (shown) {
    const root = document.documentElement.dataset;
    root.theme ??= matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const picture = Object.assign(document.createElement("div"), { id: "first-picture", inert: true });
    picture.append(template.content);
    const drawings = [...picture.querySelectorAll("[data-for-theme]")];
    const stage = drawings[0].parentElement;
    stage.replaceChildren();
    document.body.append(picture);
    const misfit = ({ viewBox: { baseVal: size } }) => {
      const [across, down] = [Math.log(size.width / stage.clientWidth), Math.log(size.height / stage.clientHeight)];
      return 3 * Math.abs(across - down) + Math.abs(across); // scaling mends a wrong size, but not a wrong shape
    };
    stage.append(drawings.filter((svg) => svg.dataset.forTheme === root.theme).sort((a, b) => misfit(a) - misfit(b))[0]);
    addEventListener("hashchange", removeFirstPicture);
  }
  template.remove();
}

function removeFirstPicture() {
  document.getElementById("first-picture")?.remove();
}

// The address must name nothing but where the visitor came from, and the site's owner may have replaced the tour's file.
async function opensOnTour() {
  const namesNothing = () =>
    !location.hash && [...new URLSearchParams(location.search).keys()].every((name) => /^(utm_\w+|ref|fbclid|gclid)$/.test(name));
  if (!namesNothing()) return false;
  try {
    const reader = (await fetch("events.jsonl", { cache: "no-store" })).body.getReader();
    const { value } = await reader.read();
    reader.cancel().catch(() => {});
    const run = JSON.parse(document.getElementById("site-config").textContent).tour_run;
    return new TextDecoder().decode(value).includes(run) && namesNothing();
  } catch {
    return false; // the viewer says what is wrong
  }
}
