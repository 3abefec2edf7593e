import { mkdir } from "node:fs/promises";
import { Cron } from "croner";
import { Level } from "level";
import { DEFINITIONS } from "../../functions/registry.ts";
import type { ConnectWatchable } from "../../shared/controller/connect.ts";
import { needsAttentionAt, type Item } from "../../shared/engine/item.ts";
import type { Runtime } from "../../shared/engine/ports.ts";
import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { keyOf } from "../../shared/kinds/run-id.ts";
import { MINUTE, timestamp } from "../../shared/base/time.ts";
import { watchClusters } from "../cluster/watch.ts";
import { openDatabase, type Database } from "./database.ts";
import { hookKeyIn, servedEndpoints } from "./endpoints.ts";
import { endpointListener, listenOnLoopback } from "./loopback-server.ts";
import { embeddedRuntime, type EmbeddedOptions } from "./runtime.ts";
import { deleteExpired, repairIndexes } from "./repair.ts";

interface Serving {
  readonly url: string;
  close(): Promise<void>;
}

/** The whole service in one process: the stack's routes, reconcilers and minute cron, with its state in `folder`. */
export async function serve(
  port: number,
  folder: string,
  options: EmbeddedOptions & { readonly connect: ConnectWatchable },
): Promise<Serving> {
  const { log } = options;
  const database = await openOnDisk(folder);
  const unsettled = await repairIndexes(database.client);
  const runtime = embeddedRuntime(database, options);
  const listener = endpointListener(servedEndpoints(runtime, await hookKeyIn(folder)), log);
  const server = await listenOnLoopback(port, listener).catch(async (error: unknown) => {
    await runtime.close();
    throw error;
  });

  for (const item of unsettled) await resume(runtime, item);
  const logged = { catch: (error: unknown) => log.error("a cron job failed", { error: messageOf(error) }) };
  const jobs = [
    new Cron("* * * * *", logged, () => tick(runtime)),
    new Cron("17 * * * *", logged, () => deleteExpired(database.client, runtime.now())),
  ];
  for (const job of jobs) await job.trigger();
  const closing = new AbortController();
  const watching = watchClusters({
    ...options,
    definitions: DEFINITIONS,
    signal: closing.signal,
    deliver: ({ reconciles }, change) => reconciles && runtime.workQueue.send(reconciles.name, change),
  });

  return {
    url: server.url,
    async close() {
      for (const job of jobs) job.stop();
      server.close();
      closing.abort();
      await watching;
      await runtime.close();
    },
  };
}

async function openOnDisk(folder: string): Promise<Database> {
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    // dynalite would hide why LevelDB does not open, and crash on its first request.
    const trial = new Level(folder);
    await trial.open();
    await trial.close();
    return await openDatabase(folder);
  } catch (error) {
    const cause = error instanceof Error ? (error.cause ?? error) : error;
    throw new InvalidInput(
      `cannot open the data in ${folder}: ${messageOf(cause)}. Is another podless serve using it?`,
      { cause },
    );
  }
}

/**
 * Schedules a run's wake again, since the timers ended with the last process. It is also poked, in case a poke was
 * lost.
 */
async function resume({ workQueue }: Runtime, item: Item): Promise<void> {
  const { id } = item.run;
  const { kind } = keyOf(id);
  await workQueue.send(kind, { type: "poke", id });
  const at = needsAttentionAt(item);
  if (at !== undefined) await workQueue.send(kind, { type: "wake", id, revision: item.revision }, at);
}

async function tick({ workQueue, now }: Runtime): Promise<void> {
  const scheduledTime = timestamp(now() - (now() % MINUTE));
  for (const { reconciles } of DEFINITIONS)
    if (reconciles) await workQueue.send(reconciles.name, { type: "tick", scheduledTime });
}
