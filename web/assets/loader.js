// Starts the WebAssembly viewer, in the page or in its worker. It follows Go's wasm_exec.js inside the function
// kvreelLoader (see app/shell), whose text becomes the worker: a Blob works from file:// and in sandboxed frames too.

async function run(module) {
  const go = new Go();
  await go.run(await WebAssembly.instantiate(module, go.importObject));
}

if (typeof document === "undefined") {
  globalThis.kvreelInbox = []; // calls that come before Go listens
  const stopped = () => postMessage({ stopped: true });
  let reason; // why its program did not load, which is told only once there is a call to fail with it
  onmessage = (message) => {
    const { module, failure } = message.data;
    if (module) run(module).then(stopped, stopped);
    else if (failure) reason = failure;
    else kvreelInbox.push(message);
    if (reason && kvreelInbox.length > 0) postMessage({ stopped: true, reason });
  };
} else {
  startPage(document.currentScript.dataset).catch((error) => fail(`The viewer could not start: ${error.message}`));
}

function fail(text) {
  removeFirstPicture();
  const page = document.createElement("main");
  page.id = "boot";
  page.append(Object.assign(document.createElement("h1"), { textContent: "kvreel" }));
  page.append(Object.assign(document.createElement("p"), { textContent: text, role: "alert" }));
  document.body.firstElementChild.replaceWith(page);
}

// urls has those of the two programs, wasm and worker, unless the page holds them.
async function startPage(urls) {
  if (typeof WebAssembly !== "object") {
    return fail("The viewer needs WebAssembly, which this browser lacks or has turned off.");
  }
  const storage = protectGoApp();
  const preferences = {
    recall: () => storage?.getItem("kvreel") ?? "",
    remember: (text) => storage?.setItem("kvreel", text),
  };
  const theme = /"theme":"(light|dark)"/.exec(preferences.recall())?.[1];
  if (theme) document.documentElement.dataset.theme = theme; // so that the loading page has it too
  document.getElementById("boot-status").textContent = "Loading the viewer…";
  showFirstPicture();
  const module = await compile(urls.wasm, "app.wasm.gz");
  // The worker's program is asked for only now, so that it does not delay the page's.
  const hasWorker = Boolean(urls.worker ?? document.getElementById("worker.wasm.gz"));
  const script = `(${kvreelLoader})();\n`;
  const newWorker = workerStarter(script, async () => (hasWorker ? compile(urls.worker, "worker.wasm.gz") : workerInside(module)));
  globalThis.kvreel = { script, embedded, preferences, hasWorker, newWorker, worker: newWorker() };
  await run(module);
  fail("The viewer stopped, from a bug or for lack of memory; the browser's console says which. Reload the page to start again.");
}

// Returns a function that starts a worker, which takes calls at once. Its program is loaded once, or again after a failure.
function workerStarter(script, load) {
  const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  let program;
  return () => {
    const worker = new Worker(url);
    (program ??= load()).then(
      (module) => worker.postMessage({ module }),
      (error) => {
        program = undefined;
        worker.postMessage({ failure: `its program did not load (${error.message.replace(/\.$/, "")})` });
      },
    );
    return worker;
  };
}

// Compiles a program as it arrives from its URL, or without one from the page's part of that name.
async function compile(url, part) {
  const body = url ? await download(url) : embedded(part).stream();
  return WebAssembly.compileStreaming(new Response(await gunzip(body), { headers: { "Content-Type": "application/wasm" } }));
}

// Returns the worker's program from the section of the page's that holds it. Without one, the page's program does both jobs.
async function workerInside(module) {
  const [program] = WebAssembly.Module.customSections(module, "worker");
  return program ? WebAssembly.compile(program) : module;
}

async function download(url) {
  const response = await fetch(url).catch((error) => {
    if (location.protocol === "file:") {
      throw new Error("a site needs a web server. For a page that opens from disk, use kvreel site --single-file.");
    }
    if (origin === "null") {
      throw new Error("this frame's sandbox needs allow-same-origin, or a host that allows cross-origin requests.");
    }
    throw error;
  });
  if (!response.ok) throw new Error(`${url} gave HTTP ${response.status}.`);
  return response.body;
}

// Some hosts send a .gz file with Content-Encoding, and then it arrives unpacked.
async function gunzip(stream) {
  const [probe, body] = stream.tee();
  const reader = probe.getReader();
  const { value } = await reader.read();
  reader.cancel();
  return value[0] === 0x1f ? body.pipeThrough(new DecompressionStream("gzip")) : body;
}

// Returns a part of a single-file page as a Blob, or null.
function embedded(id) {
  const text = document.getElementById(id)?.textContent;
  if (text === undefined) return null;
  if (Uint8Array.fromBase64) return new Blob([Uint8Array.fromBase64(text)]);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Blob([bytes]);
}

// go-app dies on a stray % in the address, and on storage that a sandbox denies. Returns the real storage, or null.
function protectGoApp() {
  const mend = () => {
    const mended = location.href.replace(/%(?![0-9a-f]{2})/gi, "%25");
    if (mended !== location.href) history.replaceState(null, "", mended);
  };
  mend();
  addEventListener("popstate", mend);
  let storage = null;
  try {
    storage = localStorage;
  } catch {
    // Then the layout and the theme last only as long as the page.
  }
  const empty = { length: 0, key: () => null, getItem: () => null, setItem() {}, removeItem() {}, clear() {} };
  for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(window, name, { value: empty });
  return storage;
}
