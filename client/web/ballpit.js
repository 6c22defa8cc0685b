// Starts the wasm client, and lends it a WebSocket, a clock, the keyboard and files.
// `src/window/browser.rs` is the other half of this file.

/** The kinds of message in the queue. */
const [BINARY, TEXT, CLOSED, FAILED, DROPPED] = [1, 2, 3, 4, 5];
const [FILE_NAME, FILE_BYTES, FILES_END, PASTED, ANSWERED, PATH] = [6, 7, 8, 9, 10, 11];
/** A hidden tab draws no frames. Once the queue is this far behind, the stream in it is dropped. */
const MAX_WAIT_MS = 2000;
/** A server pings an idle socket, but a page cannot see that: only a missing reply tells. */
const TIMEOUT_MS = 15000;
/** Any shorter delay ends before the display's next frame anyway. */
const SHORTEST_DELAY_MS = 16;
/** A stream that has been quiet for this long is paused, so its next message is drawn at once. */
const QUIET_MS = 100;
const INPUT_EVENTS =
  "pointerdown pointermove pointerup wheel keydown keyup resize".split(" ");
/** The keys that would scroll the page, or start a search in it. The browser keeps the rest. */
const OWN_KEYS = /^(Arrow|Page|Home|End|Backspace|[ '/]$)/;
/** The shortcuts with Control or Cmd that are the sandbox's and not the browser's. */
const OWN_SHORTCUTS = /^[aosyz]$/i;
const MAX_NAME_CHARACTERS = 32;

/** @typedef {{ kind: number, bytes: Uint8Array, at: number }} Message */

/** What has arrived and is not yet taken, oldest first. @type {Message[]} */
let queue = [];
/** @type {WebSocket | undefined} */
let socket;
/** True from dropping the stream until the client has been told so. */
let dropping = false;
/** Times the oldest message that has had no answer. @type {number | undefined} */
let watchdog;
/** Requests the next frame of an idle window. @type {number | undefined} */
let frameTimer;
let lastArrival = 0;
let lastPixelRatio = devicePixelRatio;
/** Whether Tab, and Shift+Tab, would take the focus out of the canvas. */
let tabLeaves = [false, true];

/** Asks for a frame at the display's next refresh. */
function requestFrame() {
  clearTimeout(frameTimer);
  importObject.env.sapp_schedule_update();
}

/**
 * @param {number} kind
 * @param {string | ArrayBuffer} data
 */
function enqueue(kind, data) {
  const at = performance.now();
  if (at - lastArrival > QUIET_MS) {
    requestFrame();
  }
  lastArrival = at;
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : new Uint8Array(data);
  if (kind === BINARY && !dropping && at - (queue[0]?.at ?? at) > MAX_WAIT_MS) {
    queue = queue.filter((message) => message.kind !== BINARY);
    queue.push({ kind: DROPPED, bytes: new Uint8Array(), at });
    dropping = true;
  }
  if (kind !== BINARY || !dropping) {
    queue.push({ kind, bytes, at });
  }
}

/**
 * Stores `value` if there is one, and gives what is stored. A browser may forbid both.
 * @param {string} item
 * @param {string} [value]
 */
function stored(item, value) {
  try {
    if (value !== undefined) {
      localStorage.setItem(`ballpit ${item}`, value);
    }
    return localStorage.getItem(`ballpit ${item}`);
  } catch {
    return null;
  }
}

/** Each `?name=` has a name and a key of its own, so that two tabs can be two players. */
const alias = new URLSearchParams(location.search).get("name") ?? "";
let name = [...(stored(`name ${alias}`) ?? alias)].slice(0, MAX_NAME_CHARACTERS).join("");
/** A key carries a role, so servers that share an origin behind a proxy each get their own. */
const keyItem = `key ${location.pathname.replace(/\/r\/[^/]+\/$/, "/")} ${alias}`;
const key = stored(keyItem) ?? crypto.getRandomValues(new BigUint64Array(2)).join("-");
stored(keyItem, key);

/** @param {string} newName */
function rememberName(newName) {
  stored(`name ${alias}`, (name = newName));
}

/** The URL is relative to the page, so that it works under a proxy's sub-path. */
function socketUrl() {
  const url = new URL("ws", location.href);
  const token = new URLSearchParams(location.search).get("token");
  for (const [parameter, value] of Object.entries({ token, name, key })) {
    if (value) {
      url.searchParams.set(parameter, value);
    }
  }
  return url;
}

/**
 * A page is not told why a handshake failed, so this asks again over plain HTTP.
 * @returns {Promise<string>} the status or 0, a space, and the reason
 */
async function explainFailure() {
  try {
    const response = await fetch(socketUrl(), { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const isOurs = response.headers.get("content-type")?.startsWith("text/plain");
    if (response.status === 401 && !socketUrl().searchParams.has("token")) {
      return "401 this sandbox is by invitation: ask its host for an invite link or a QR code";
    }
    if (isOurs && response.status !== 400) {
      return `${response.status} ${(await response.text()).trim().slice(0, 300)}`;
    }
    return "0 the server is full or starting, or a proxy does not pass WebSockets on";
  } catch {
    return `0 cannot reach ${location.host}`;
  }
}

function connect() {
  const own = new WebSocket(socketUrl().href.replace("http", "ws"), "ballpit.v1");
  let opened = false;
  own.binaryType = "arraybuffer";
  own.onopen = () => (opened = true);
  own.onmessage = ({ data }) => {
    stopWatchdog();
    enqueue(typeof data === "string" ? TEXT : BINARY, data);
  };
  own.onclose = async ({ reason }) => {
    const text = opened ? reason : await explainFailure();
    if (socket === own) {
      enqueue(opened ? CLOSED : FAILED, text);
    }
  };
  socket = own;
  startWatchdog();
}

function startWatchdog() {
  watchdog ??= setTimeout(() => enqueue(CLOSED, "the server does not answer"), TIMEOUT_MS);
}

function stopWatchdog() {
  clearTimeout(watchdog);
  watchdog = undefined;
}

function disconnect() {
  if (socket) {
    socket.onmessage = socket.onclose = null;
    socket.close();
  }
  [socket, dropping] = [undefined, false];
  queue = queue.filter(({ kind }) => kind >= FILE_NAME);
  stopWatchdog();
}

/** Moving to a screen of another pixel ratio sends no `resize`, so one follows this frame. */
function followPixelRatio() {
  if (lastPixelRatio !== devicePixelRatio) {
    queueMicrotask(() => dispatchEvent(new UIEvent("resize")));
  }
  return (lastPixelRatio = devicePixelRatio);
}

/**
 * A view of wasm's memory, which is good until wasm next runs.
 * @param {number} pointer
 * @param {number} length
 */
const bytesAt = (pointer, length) => new Uint8Array(wasm_memory.buffer, pointer >>> 0, length);
/** @type {(pointer: number, length: number) => string} */
const textAt = (pointer, length) => new TextDecoder().decode(bytesAt(pointer, length));

const imports = {
  ballpit_now: () => performance.now(),
  ballpit_connect: connect,
  ballpit_disconnect: disconnect,
  ballpit_pixel_ratio: followPixelRatio,
  ballpit_choose_files: () => chooser.click(),
  ballpit_next: () => queue[0]?.kind ?? 0,
  ballpit_next_length: () => queue[0]?.bytes.length ?? 0,

  /** @type {(millis: number) => void} */
  ballpit_schedule_frame(millis) {
    if (millis < SHORTEST_DELAY_MS) {
      requestFrame();
    } else {
      clearTimeout(frameTimer);
      frameTimer = setTimeout(requestFrame, millis);
    }
  },

  /** @type {(pointer: number, length: number) => void} */
  ballpit_remember_name: (pointer, length) => rememberName(textAt(pointer, length)),
  /** The query goes along, since it holds the token. @type {(path: number, length: number) => void} */
  ballpit_visit: (path, length) => void (location.pathname = textAt(path, length)),

  /** @type {(forward: number, backward: number) => void} */
  ballpit_let_tab_out(forward, backward) {
    tabLeaves = [forward !== 0, backward !== 0];
  },

  /** @type {(title: number, titleLength: number, text: number, length: number) => void} */
  ballpit_prompt(title, titleLength, text, length) {
    const [question, suggestion] = [textAt(title, titleLength), textAt(text, length)];
    // The box stops the page, which must not happen in the middle of a frame.
    setTimeout(() => {
      const answer = prompt(question, suggestion);
      if (answer !== null) {
        enqueue(ANSWERED, answer);
      }
    });
  },

  /** @type {(into: number) => number} */
  ballpit_take(into) {
    const message = queue.shift();
    dropping &&= message?.kind !== DROPPED;
    bytesAt(into, message?.bytes.length ?? 0).set(message?.bytes ?? []);
    return message?.at ?? 0;
  },

  /** @type {(pointer: number, length: number, isText: number) => void} */
  ballpit_send(pointer, length, isText) {
    if (socket?.readyState === WebSocket.OPEN) {
      socket.send(isText ? textAt(pointer, length) : bytesAt(pointer, length));
      startWatchdog();
    }
  },

  /** @type {(pointer: number, length: number) => void} */
  ballpit_copy(pointer, length) {
    // `navigator.clipboard` is missing on plain HTTP, which is how a local network is served.
    const field = document.createElement("textarea");
    Object.assign(field, { value: textAt(pointer, length), readOnly: true });
    document.body.append(field);
    field.select();
    document.execCommand("copy");
    field.remove();
    canvas.focus();
  },

  /** @type {(name: number, nameLength: number, pointer: number, length: number) => void} */
  ballpit_download(name, nameLength, pointer, length) {
    const href = URL.createObjectURL(new Blob([bytesAt(pointer, length)]));
    const download = textAt(name, nameLength);
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  },
};

/**
 * gl.js knows no Cmd, drops the character of a shortcut, and keeps Tab and F5 from the browser.
 * So its key handlers are replaced.
 */
function takeKeys() {
  /** @type {(event: KeyboardEvent) => [number, number]} */
  const codeAndModifiers = ({ code, shiftKey, ctrlKey, altKey, metaKey }) => [
    into_sapp_keycode(code) ?? 0,
    +shiftKey + 2 * +ctrlKey + 4 * +altKey + 8 * +metaKey,
  ];
  canvas.onkeypress = null;
  canvas.onkeyup = (event) => wasm_exports.key_up(...codeAndModifiers(event));
  canvas.onkeydown = (event) => {
    const { key, code } = event;
    if (key === "Tab" && tabLeaves[+event.shiftKey]) {
      return;
    }
    const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey);
    const letter = /^[ -~]/.test(key) ? key : code.replace("Key", "");
    const isOwn = isShortcut ? OWN_SHORTCUTS.test(letter) : key === "Tab" || OWN_KEYS.test(key);
    if (isOwn && !event.altKey) {
      event.preventDefault();
    }
    wasm_exports.key_down(...codeAndModifiers(event), event.repeat);
    if ([...key].length === 1) {
      wasm_exports.key_press(key.codePointAt(0) ?? 0);
    }
  };
  // Copying borrows the focus in the middle of a frame, when wasm must not be called.
  const reportBlur = () => document.activeElement === canvas || wasm_exports.focus(false);
  canvas.onblur = () => queueMicrotask(reportBlur);
  addEventListener("paste", (event) => enqueue(PASTED, event.clipboardData?.getData("text") ?? ""));
  canvas.focus();
}

/** @param {File[]} files */
async function giveFiles(files) {
  files.forEach(({ name }) => enqueue(FILE_NAME, name));
  // Reading a folder fails.
  const contents = await Promise.all(files.map((file) => file.arrayBuffer())).catch(() => []);
  contents.forEach((bytes) => enqueue(FILE_BYTES, bytes));
  enqueue(FILES_END, "");
  requestFrame();
}

function takeFiles() {
  window.ondrop = (event) => {
    event.preventDefault();
    giveFiles([...(event.dataTransfer?.files ?? [])]);
  };
  chooser.onchange = () => {
    giveFiles([...(chooser.files ?? [])]);
    chooser.value = "";
  };
}

const chooser = /** @type {HTMLInputElement} */ (document.getElementById("chooser"));
const status = /** @type {HTMLElement} */ (document.getElementById("status"));

/** @param {unknown} reason */
function fail(reason) {
  status.textContent = `Ballpit has stopped (${reason}). It needs WebGL; reload to try again.`;
  [canvas.hidden, status.hidden] = [true, false];
  INPUT_EVENTS.forEach((input) => removeEventListener(input, requestFrame));
  clearTimeout(frameTimer);
  disconnect();
}

/**
 * Makes an exception inside the client stop it, since a trap leaves its memory in an unknown state.
 * A listener for `error` would also hear the scripts that browsers and extensions add to a page.
 * @param {WebAssembly.Exports} exports
 */
function stopOnException(exports) {
  let stopped = false;
  /** @type {(call: Function) => (...args: unknown[]) => unknown} */
  const guard = (call) => (...args) => {
    try {
      return stopped ? undefined : call(...args);
    } catch (error) {
      stopped = true;
      fail(error);
      throw error;
    }
  };
  const guarded = Object.entries(exports).map(([name, value]) => [
    name,
    typeof value === "function" ? guard(value) : value,
  ]);
  return /** @type {typeof wasm_exports} */ (Object.fromEntries(guarded));
}

// A drag goes on outside the window, and the right button belongs to the sandbox.
canvas.addEventListener("pointerdown", ({ pointerId }) => canvas.setPointerCapture(pointerId));
canvas.addEventListener("contextmenu", (event) => event.preventDefault());
// A phone takes the GPU away from a tab that has been hidden for long.
canvas.addEventListener("webglcontextlost", () => {
  const reload = () => document.hidden || location.reload();
  document.addEventListener("visibilitychange", reload);
  reload();
});
// A page that is kept for the back button must not stay on as a player.
addEventListener("pagehide", () => socket?.close());

try {
  const env = { ...importObject.env, ...imports };
  const { instance } = await WebAssembly.instantiateStreaming(fetch("ballpit.wasm"), { env });
  wasm_memory = /** @type {WebAssembly.Memory} */ (instance.exports.memory);
  wasm_exports = stopOnException(instance.exports);
  const path = new TextEncoder().encode(new URL(".", location.href).pathname);
  queue.push({ kind: PATH, bytes: path, at: 0 });
  wasm_exports.main();
  blocking_event_loop = true;
  for (const input of INPUT_EVENTS) {
    addEventListener(input, requestFrame, { passive: true });
  }
  takeKeys();
  takeFiles();
  status.hidden = true;
} catch (error) {
  fail(error);
}

export {};
