// `node measure.mjs ROOMS BALLS CLIENTS` connects clients to server.mjs on loopback, and prints what
// they cost it as one line of JSON. The clients count patches without decoding them.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";

const [ROOMS, BALLS, CLIENTS] = process.argv.slice(2).map(Number);
const JOIN_ROOM = 10;
const ROOM_STATE_PATCH = 15;

const server = fork(new URL("server.mjs", import.meta.url), [BALLS, CLIENTS / ROOMS].map(String));
const signal = AbortSignal.timeout(60_000);
const [port] = await once(server, "message", { signal });
const rooms = new Set();
let patches = 0;

/** @returns {Promise<{user: number, system: number, rss: number}>} */
async function sample() {
  server.send("sample");
  return (await once(server, "message", { signal }))[0];
}

/** @returns {Promise<void>} */
async function join() {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: "{}" };
  const reply = await fetch(`http://127.0.0.1:${port}/matchmake/joinOrCreate/balls`, request);
  const { processId, roomId, sessionId } = await reply.json();
  rooms.add(roomId);
  const socket = new WebSocket(`ws://127.0.0.1:${port}/${processId}/${roomId}?sessionId=${sessionId}`);
  await once(socket, "message", { signal });
  socket.on("message", (/** @type {Buffer} */ data) => (patches += data[0] === ROOM_STATE_PATCH));
  socket.send(Buffer.of(JOIN_ROOM));
}

// The first client creates the first room. Each further one is created when the last is full.
await join();
const idle = await sample();
for (let joined = 1; joined < CLIENTS; joined += 100) {
  await Promise.all(Array.from({ length: Math.min(100, CLIENTS - joined) }, join));
}
await sleep(1500);
const before = await sample();
const start = performance.now();
patches = 0;
await sleep(4000);
const after = await sample();
const cpu = after.user + after.system - before.user - before.system;
const seconds = (performance.now() - start) / 1e3;
const each = { cpu_us: cpu / patches, kib: (after.rss - idle.rss) / 1024 / CLIENTS };
const whole = { cores: cpu / 1e6 / seconds, mib: after.rss / 2 ** 20, rooms: rooms.size };
console.log(JSON.stringify({ ...each, ...whole, patch_hz: patches / CLIENTS / seconds }));
server.kill();
process.exit();
