import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Cron } from "croner";
import { admissionEndpoints } from "../../functions/admission/index.ts";
import { clusterEndpoints, recommendationEndpoints, reportEndpoints, runEndpoints } from "../../functions/api/index.ts";
import { ingestEndpoints } from "../../functions/ingest/index.ts";
import { DEFINITIONS } from "../../functions/registry.ts";
import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { MINUTE, timestamp } from "../../shared/base/time.ts";
import type { ConnectWatchable } from "../../shared/controller/connect.ts";
import { watchesIn } from "../../shared/engine/definition.ts";
import { needsAttentionAt, type Item } from "../../shared/engine/item.ts";
import { messageSchema } from "../../shared/engine/messages.ts";
import type { Publisher, Runtime } from "../../shared/engine/ports.ts";
import { KINDS } from "../../shared/kinds/kinds.ts";
import { keyOf } from "../../shared/kinds/run.ts";
import type { Endpoint } from "../../shared/server/endpoints.ts";
import type { HookKey } from "../../shared/server/hook-token.ts";
import { watchClusters } from "../cluster/watch.ts";
import { openDatabase, type Database } from "./database.ts";
import { endpointListener, listenOnLoopback } from "./loopback-server.ts";
import { deleteExpired, repairIndexes } from "./repair.ts";
import { embeddedRuntime, type EmbeddedOptions } from "./runtime.ts";
import { unfinishedDrillReporter } from "./unfinished-drills.ts";

interface Serving {
  readonly url: string;
  close(): Promise<void>;
}

/** The whole service in one process: the stack's routes, reconcilers and minute cron, with its state in `folder`. */
export async function serve(
  port: number,
  folder: string,
  options: EmbeddedOptions & { readonly connect: ConnectWatchable; readonly resyncSeconds?: number },
): Promise<Serving> {
  const { log, resyncSeconds = 60 } = options;
  const database = await openOnDisk(folder);
  const unsettled = await repairIndexes(database.client);
  const trackDrills = unfinishedDrillReporter({ durable: true });
  for (const item of unsettled) trackDrills(item);
  const runtime = embeddedRuntime(database, { ...options, onWrite: trackDrills });
  const listener = endpointListener(servedEndpoints(runtime, await hookKeyIn(folder)), log);
  const server = await listenOnLoopback(port, listener).catch(async (error: unknown) => {
    await runtime.close();
    throw error;
  });

  for (const item of unsettled) await resume(runtime, item);
  const logged = { catch: (error: unknown) => log.error("a cron job failed", { error: messageOf(error) }) };
  const jobs = [
    new Cron(`*/${resyncSeconds} * * * * *`, logged, () => tick(runtime)),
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
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new InvalidInput(`cannot open the data in ${folder}: ${messageOf(error)}`, { cause: error });
  });
  return openDatabase(folder);
}

/** Schedules a run's wake again and pokes it, since the timers and any pokes ended with the last process. */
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

/** Every route of the stack, answered in this process. */
export function servedEndpoints(runtime: Runtime, hookKey: HookKey): Endpoint[] {
  const { config, log } = runtime;
  return [
    ...ingestEndpoints({ config, hookKey, log, publisher: changeRules(runtime) }),
    ...admissionEndpoints({ ...runtime, hookKey }),
    ...runEndpoints(runtime, log),
    ...recommendationEndpoints(runtime),
    ...reportEndpoints(runtime),
    ...clusterEndpoints(
      runtime,
      hookKey,
      KINDS.map(({ name }) => name),
    ),
  ];
}

/** Made once and kept beside the runs, so that printed webhooks go on working after a restart. */
async function hookKeyIn(folder: string): Promise<HookKey> {
  const file = join(folder, "hook-key");
  if (!existsSync(file)) {
    await writeFile(`${file}.new`, randomBytes(32).toString("hex"), { mode: 0o600, flush: true });
    await rename(`${file}.new`, file);
  }
  const key = await readFile(file, "utf8");
  return () => Promise.resolve(key);
}

/** Stands in for the bus's rules, by sending a change to each reconciler that watches its kind. */
function changeRules({ config, workQueue }: Runtime): Publisher {
  return {
    async publish(events) {
      for (const change of events
        .map(({ detail }) => messageSchema.parse(detail))
        .filter((message) => message.type === "changed")) {
        for (const definition of DEFINITIONS) {
          const watched = watchesIn(config, definition, change.cluster).some(
            ({ resource }) => resource.kind === change.object.kind,
          );
          if (watched && definition.reconciles) await workQueue.send(definition.reconciles.name, change);
        }
      }
    },
  };
}
