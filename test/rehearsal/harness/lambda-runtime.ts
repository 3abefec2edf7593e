// One execution environment of a function. Node 24 runs this file as it is, so it imports only Node's own modules.
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, Socket } from "node:net";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

let clockOffset = Number(process.argv[2]);

/** Makes `Date` tell the rehearsal's time. Timers keep the real pace. */
function shiftClock() {
  const realNow = Date.now;
  Date.now = () => realNow() + clockOffset;
  globalThis.Date = new Proxy(Date, {
    construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], newTarget),
  });
}

/** Makes every timeout of two seconds or more longer, for a test whose result must not depend on moto's speed. */
function stretchTimeouts(factor: number) {
  globalThis.setTimeout = new Proxy(setTimeout, {
    apply: (target, self, [callback, ms, ...rest]) =>
      Reflect.apply(target, self, [callback, ms >= 2000 ? Math.min(ms * factor, 2 ** 31 - 1) : ms, ...rest]),
  });
}

/** A client that ignored its endpoint must fail here, and not dial the real service. */
function stayOnLoopback() {
  const connect: (...args: any[]) => Socket = Reflect.get(Socket.prototype, "connect");
  Socket.prototype.connect = function (this: Socket, ...args: any[]) {
    const [first, second] = args.flat();
    const host = (typeof first === "object" ? first.host : second) ?? "localhost";
    if (typeof host !== "string" || /^(127\.\d+\.\d+\.\d+|::1|localhost)$/.test(host)) return connect.apply(this, args);
    process.nextTick(() => this.destroy(new Error(`The rehearsal reaches only loopback, not ${host}.`)));
    return this;
  };
}

// Node would first print the line at fault, which in a bundle is the whole file.
process.on("uncaughtException", (error) => {
  console.error(error);
  process.exit(1);
});
shiftClock();
stretchTimeouts(Number(process.argv[3]));
stayOnLoopback();

const [file, exported = ""] = process.env._HANDLER!.split(".");
const path = [".mjs", ".js", ".cjs"].map((extension) => `${process.cwd()}/${file}${extension}`).find(existsSync);
const handler = path && (await import(pathToFileURL(path).href))[exported];
if (typeof handler !== "function") throw new Error(`Runtime.HandlerNotFound: ${process.env._HANDLER}`);

interface Invocation {
  event: unknown;
  context: object;
  timeoutMs: number;
  offset: number;
}

async function invoke({ event, context, timeoutMs, offset }: Invocation) {
  clockOffset = offset;
  const deadline = performance.now() + timeoutMs;
  const getRemainingTimeInMillis = () => Math.max(0, Math.floor(deadline - performance.now()));
  try {
    return { result: await handler(event, { ...context, getRemainingTimeInMillis }) };
  } catch (error) {
    return { error: error instanceof Error ? error.stack : String(error) };
  }
}

const server = createServer((request, response) => {
  // A frozen process could not look after an idle connection.
  response.setHeader("connection", "close");
  void json(request)
    .then((invocation) => invoke(invocation as Invocation))
    .then((outcome) => response.end(JSON.stringify(outcome)));
});
server.listen(0, "127.0.0.1", () => console.log(`INIT_DONE ${(server.address() as AddressInfo).port}`));
