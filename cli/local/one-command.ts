import { recommendationEndpoints, runEndpoints } from "../../functions/api/index.ts";
import { isObject } from "../../shared/base/json.ts";
import { SILENT_LOG, type Log } from "../../shared/base/log.ts";
import { MINUTE, SECOND } from "../../shared/base/time.ts";
import { hasEnded, type Item } from "../../shared/engine/item.ts";
import { stopRun } from "../../shared/engine/requests.ts";
import { notificationKind } from "../../shared/kinds/notification/kind.ts";
import { keyOf, type Run, type RunId } from "../../shared/kinds/run.ts";
import { dispatch } from "../../shared/server/endpoints.ts";
import type { Transport } from "../api-client.ts";
import { onInterrupt } from "../interrupt.ts";
import { note } from "../terminal/output.ts";
import { openDatabase } from "./database.ts";
import { embeddedRuntime, type EmbeddedOptions } from "./runtime.ts";
import { terminalLog } from "./terminal-log.ts";
import { unfinishedDrillReporter } from "./unfinished-drills.ts";
import { localUser } from "./user.ts";

/** A countdown in a live view needs redrawing even when nothing is written. */
const MAX_PAUSE = SECOND / 4;
const CLEANUP_TIMEOUT = 2 * MINUTE;
const DELIVERY_TIMEOUT = 30 * SECOND;

interface OneCommandRuntime {
  readonly transport: Transport;
  /** Resolves on the next write, at once if there was one since the last call, and else shortly. */
  readonly pause: () => Promise<void>;
  close(): Promise<void>;
}

/** The embedded runtime in memory. It has no ticks, so it does only what the command starts. */
export async function oneCommandRuntime(
  options: Pick<EmbeddedOptions, "config" | "connect" | "environment">,
): Promise<OneCommandRuntime> {
  const log: Log = process.env.PODLESS_DEBUG ? terminalLog() : { ...SILENT_LOG, error: terminalLog().error };
  const busy = new Set<RunId>();
  const notifications = new Map<RunId, Run>();
  let writes = 0;
  let seen = 0;
  const waiting = new Set<() => void>();
  const trackDrills = unfinishedDrillReporter({ durable: false });

  function onWrite(item: Item): void {
    const { run, outbox, unseen, unmirrored, wakeAt = Infinity, writtenAt } = item;
    trackDrills(item);
    // Without this, a deadline would have to wait for a step that hangs.
    if (unseen && run.deadline)
      void runtime.workQueue.send(keyOf(run.id).kind, { type: "poke", id: run.id }, run.deadline);
    // A run that ends may ask for one more step at once, to clean up.
    if (hasEnded(run) && outbox.length === 0 && !unmirrored && wakeAt > writtenAt) busy.delete(run.id);
    else busy.add(run.id);
    if (keyOf(run.id).kind === notificationKind.name && isObject(run.spec) && run.spec.event)
      notifications.set(run.id, run);
    writes++;
    for (const wake of waiting) wake();
  }

  async function pause(): Promise<void> {
    if (seen === writes) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(wake, MAX_PAUSE);
        function wake(): void {
          clearTimeout(timer);
          waiting.delete(wake);
          resolve();
        }
        waiting.add(wake);
      });
    }
    seen = writes;
  }

  const publisher = { publish: () => Promise.resolve() };
  const runtime = embeddedRuntime(await openDatabase(), { ...options, log, publisher, onWrite });
  const endpoints = [...recommendationEndpoints(runtime), ...runEndpoints(runtime, log)];

  async function waitFor(chosen: (id: RunId) => boolean, timeout: number): Promise<void> {
    for (const until = Date.now() + timeout; [...busy].some(chosen) && Date.now() < until;) await pause();
  }

  async function stopAll(chosen: (id: RunId) => boolean): Promise<void> {
    for (const id of [...busy].filter(chosen))
      await stopRun(runtime, id, { cause: "user", message: "stopped because the command ended" });
    await waitFor(chosen, CLEANUP_TIMEOUT);
  }

  return {
    pause,

    async transport({ query, headers = {}, body = "", ...request }) {
      const response = await dispatch(
        endpoints,
        { ...request, query: new URLSearchParams(query), headers, body, caller: localUser() },
        log,
      );
      return { status: response.status, body: JSON.parse(JSON.stringify(response.body)) };
    },

    /** Nobody will be left to finish a run, so whatever is still going is stopped and gets to clean up. */
    async close() {
      using _held = onInterrupt();
      await stopAll((id) => !notifications.has(id));
      // A verdict's event has started its notifications by now, and they get a little time to be delivered.
      await waitFor((id) => notifications.has(id), DELIVERY_TIMEOUT);
      await stopAll((id) => notifications.has(id));
      for (const { id, status } of notifications.values()) {
        const outcome = status.phase === "Successful" ? "Notified" : "Did not notify";
        note(`${outcome} ${keyOf(id).name}: ${status.message ?? ""}`);
      }
      if (busy.size > 0) note(`podless: left without finishing the clean-up of ${[...busy].join(", ")}`);
      await runtime.close();
    },
  };
}
