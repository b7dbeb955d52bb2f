// Starts the WebAssembly viewer, in the page or in its worker. It follows Go's wasm_exec.js inside the function
// kvreelLoader (see app/shell), whose text becomes the worker: a Blob works from file:// and in sandboxed frames too.

async function run(module) {
  const go = new Go();
  await go.run(await WebAssembly.instantiate(module, go.importObject));
}

if (typeof document === "undefined") {
  globalThis.kvreelInbox = []; // messages that come before Go listens
  onmessage = (first) => {
    onmessage = (next) => kvreelInbox.push(next);
    const stopped = () => postMessage({ stopped: true });
    run(first.data).then(stopped, stopped);
  };
} else {
  startPage(document.currentScript.dataset.wasm).catch((error) => fail(`The viewer could not start: ${error.message}`));
}

function fail(text) {
  const page = document.createElement("main");
  page.id = "boot";
  page.append(Object.assign(document.createElement("h1"), { textContent: "kvreel" }));
  page.append(Object.assign(document.createElement("p"), { textContent: text, role: "alert" }));
  document.body.firstElementChild.replaceWith(page);
}

async function startPage(wasmURL) {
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
  const body = wasmURL ? await download(wasmURL) : embedded("app.wasm.gz").stream();
  const wasm = new Response(await gunzip(body), { headers: { "Content-Type": "application/wasm" } });
  const module = await WebAssembly.compileStreaming(wasm);
  const script = `(${kvreelLoader})();\n`;
  const workerURL = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  const newWorker = () => {
    const worker = new Worker(workerURL);
    worker.postMessage(module);
    return worker;
  };
  globalThis.kvreel = { script, embedded, preferences, newWorker, worker: newWorker() };
  await run(module);
  fail("The viewer stopped, from a bug or for lack of memory; the browser's console says which. Reload the page to start again.");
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
