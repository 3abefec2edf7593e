import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** How many of the latest orders `/stats` describes. */
const WINDOW = 40;

export interface Release {
  readonly version: string;
  /** Its bug, if it has one: every so-manyth order fails. */
  readonly failsEvery?: number;
}

export const GOOD: Release = { version: "v2" };
export const BAD: Release = { version: "v3", failsEvery: 4 };

export interface Checkout {
  readonly url: string;
  stop(): Promise<void>;
}

/** A small shop on loopback, with a steady stream of customers. It reports at `/stats` and, for Prometheus, `/metrics`. */
export async function startCheckout({ version, failsEvery = Infinity }: Release, port = 0): Promise<Checkout> {
  const totals = { "200": 0, "500": 0 };
  const recent: { ok: boolean; milliseconds: number }[] = [];
  let orders = 0;

  async function order(response: ServerResponse): Promise<void> {
    const started = performance.now();
    const ok = ++orders % failsEvery !== 0;
    await sleep(2 + Math.random() * 12);
    totals[ok ? "200" : "500"]++;
    if (recent.push({ ok, milliseconds: performance.now() - started }) > WINDOW) recent.shift();
    response.writeHead(ok ? 200 : 500).end();
  }

  function stats(): string {
    const times = recent.map(({ milliseconds }) => milliseconds).sort((a, b) => a - b);
    const successRate = recent.filter(({ ok }) => ok).length / recent.length;
    return JSON.stringify({ version, successRate, medianMs: Math.round(times[times.length >> 1] ?? 0) });
  }

  function metrics(): string {
    const series = Object.entries(totals).map(
      ([code, total]) => `http_requests_total{service="checkout",version="${version}",code="${code}"} ${total}\n`,
    );
    return `# TYPE http_requests_total counter\n${series.join("")}`;
  }

  const server = createServer(({ url }, response) => {
    if (url === "/order") void order(response);
    else if (url === "/stats") response.writeHead(200, { "content-type": "application/json" }).end(stats());
    else if (url === "/metrics") response.writeHead(200, { "content-type": "text/plain" }).end(metrics());
    else response.writeHead(404).end();
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  // It listens on a port, not on a pipe.
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const buy = async (): Promise<unknown> => (await fetch(`${url}/order`, { method: "POST" })).arrayBuffer();
  await Promise.all(Array.from({ length: WINDOW / 4 }, buy));
  // An order that is under way when the shop closes is lost, which is no matter.
  const customers = setInterval(() => void buy().catch(() => undefined), 40);

  return {
    url,
    async stop() {
      clearInterval(customers);
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
