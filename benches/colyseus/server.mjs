// The process that is measured: rooms of moving points, 30 patches a second. Its arguments are
// the points in each room and the clients in each.
// Positions are uint16, Colyseus's smallest, and there are no collisions to compute.
import { Room, Server } from "@colyseus/core";
import { Encoder, schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const [BALLS, CLIENTS_PER_ROOM] = process.argv.slice(2).map(Number);
const WORLD = 2000;
Encoder.BUFFER_SIZE = 16384 + 48 * BALLS;
const Ball = schema({ x: t.uint16(), y: t.uint16(), radius: t.uint8(), colour: t.uint32() }, "Ball");
const State = schema({ balls: t.array(Ball) }, "State");

class BallRoom extends Room {
  /** @returns {void} */
  onCreate() {
    this.maxClients = CLIENTS_PER_ROOM;
    this.state = new State();
    const bodies = Array.from({ length: BALLS }, (_, index) => {
      const ball = Object.assign(new Ball(), { radius: 5, colour: index });
      this.state.balls.push(ball);
      return { ball, x: (index * 37) % WORLD, y: (index * 91) % WORLD, speed: 1 + (index % 3) };
    });
    this.patchRate = 1000 / 30;
    this.setFixedTimestep(() => {
      for (const body of bodies) {
        body.x = (body.x + body.speed) % WORLD;
        body.y = (body.y + body.speed) % WORLD;
      }
    }, 60);
    this.onBeforePatch = () => {
      for (const { ball, x, y } of bodies) {
        ball.x = x * 32;
        ball.y = y * 32;
      }
    };
  }
}

const transport = new WebSocketTransport();
const server = new Server({ transport, greet: false, gracefullyShutdown: false });
server.define("balls", BallRoom);
await server.listen(0, "127.0.0.1");
process.on("disconnect", () => process.exit());
process.on("message", () => process.send({ ...process.cpuUsage(), rss: process.memoryUsage.rss() }));
process.send(transport.server.address().port);
