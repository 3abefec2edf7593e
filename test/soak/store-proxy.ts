import { setTimeout as sleep } from "node:timers/promises";
import { decode } from "../../cli/local/level-table.ts";
import type { Attributes } from "../../shared/lambda/run-attributes.ts";
import { startHttpServer } from "../lab/http-server.ts";

export type StoreFault = "refused" | "reply dropped" | "delayed";

const DELAY_MS = 2500;

interface Options {
  fault: () => StoreFault | undefined;
  /** Told of each item that the store has taken, whether or not the writer hears of it. */
  stored: (item: Attributes) => void;
}

/** The other end of `detour.cjs`, for one process's life. */
export async function startStoreProxy({ fault, stored }: Options) {
  let reader: number;
  const entriesOf = (name: string, entries: [string, string][]) =>
    entries.filter(([key]) => key.startsWith(`${name}\0`)).map(([key, value]) => decode(key, value));

  const server = await startHttpServer(async ({ target, body }) => {
    server.requests.length = 0;
    if (target === "/reader") reader = JSON.parse(body);
    if (target === "/stored") {
      const puts = JSON.parse(body).flatMap(({ type, key, value }: any) => (type === "put" ? [[key, value]] : []));
      entriesOf("items", puts).forEach(stored);
    }
    const trouble = target === "/before" ? fault() : undefined;
    if (trouble === "delayed") await sleep(DELAY_MS);
    return { body: trouble ?? "" };
  });

  return {
    port: server.port,
    /** All of the table, or of one index, with no faults. */
    scan: async (name = "items") => entriesOf(name, (await (await fetch(`http://127.0.0.1:${reader}`)).json()) as any),
    stop: () => server.stop(),
  };
}
