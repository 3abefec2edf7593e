import { mkdir } from "node:fs/promises";
import { Cron } from "croner";
import { Level } from "level";
import { DEFINITIONS } from "../../functions/definitions.ts";
import type { ConnectWatchable } from "../../shared/cluster/connect.ts";
import { attentionAt, type Item } from "../../shared/engine/item.ts";
import type { Platform } from "../../shared/engine/platform.ts";
import { InvalidInput, messageOf } from "../../shared/errors.ts";
import { keyOf } from "../../shared/kinds/run-id.ts";
import { MINUTE, timestamp } from "../../shared/units/time.ts";
import { watchClusters } from "../cluster/watch.ts";
import { openDatabase, type Database } from "./database.ts";
import { hookKeyIn, servedEndpoints } from "./endpoints.ts";
import { endpointListener, listenOnLoopback } from "./loopback-server.ts";
import { embeddedPlatform, type EmbeddedOptions } from "./platform.ts";
import { deleteExpired, recover } from "./recover.ts";

interface Serving {
  readonly url: string;
  close(): Promise<void>;
}

/** The whole platform in one process: the stack's routes, reconcilers and minute cron, with its state in `folder`. */
export async function serve(
  port: number,
  folder: string,
  options: EmbeddedOptions & { readonly connect: ConnectWatchable },
): Promise<Serving> {
  const { log } = options;
  const database = await openOnDisk(folder);
  const unsettled = await recover(database.client);
  const platform = embeddedPlatform(database, options);
  const listener = endpointListener(servedEndpoints(platform, await hookKeyIn(folder)), log);
  const server = await listenOnLoopback(port, listener).catch(async (error: unknown) => {
    await platform.close();
    throw error;
  });

  for (const item of unsettled) await resume(platform, item);
  const logged = { catch: (error: unknown) => log.error("a cron job failed", { error: messageOf(error) }) };
  const jobs = [
    new Cron("* * * * *", logged, () => tick(platform)),
    new Cron("17 * * * *", logged, () => deleteExpired(database.client, platform.now())),
  ];
  for (const job of jobs) await job.trigger();
  const closing = new AbortController();
  const watching = watchClusters({
    ...options,
    definitions: DEFINITIONS,
    signal: closing.signal,
    deliver: ({ reconciles }, change) => reconciles && platform.alarm.send(reconciles.name, change),
  });

  return {
    url: server.url,
    async close() {
      for (const job of jobs) job.stop();
      server.close();
      closing.abort();
      await watching;
      await platform.close();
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

/** The timers died with the last process. A run at rest is poked, in case its poke was among them. */
async function resume({ alarm }: Platform, item: Item): Promise<void> {
  const { id } = item.run;
  const { kind } = keyOf(id);
  await alarm.send(kind, { type: "poke", id });
  const at = attentionAt(item);
  if (at !== undefined) await alarm.send(kind, { type: "wake", id, revision: item.revision }, at);
}

async function tick({ alarm, now }: Platform): Promise<void> {
  const scheduledTime = timestamp(now() - (now() % MINUTE));
  for (const { reconciles } of DEFINITIONS)
    if (reconciles) await alarm.send(reconciles.name, { type: "tick", scheduledTime });
}
