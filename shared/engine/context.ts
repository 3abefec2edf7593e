import type { Kind } from "../kinds/kind.ts";
import { keyOf, type RunId } from "../kinds/run-id.ts";
import { isVerdict, type Run, type RunStatus } from "../kinds/run.ts";
import { countingFaults } from "./cluster-faults.ts";
import type { Runtime } from "./platform.ts";
import type { Store } from "./ports.ts";
import type { Context, RunReader } from "./reconciler.ts";

export function contextFor(runtime: Runtime, cluster: string, signal: AbortSignal): Context {
  const { now, log, config, records, store, connect, meter } = runtime;
  const connected = countingFaults(connect, meter);
  return {
    now,
    signal,
    log,
    config,
    records,
    runs: runReader(store),
    cluster: (name = cluster) => connected(name, signal),
  };
}

function runReader(store: Store): RunReader {
  return {
    async get<Spec, Status extends RunStatus>(kind: Kind<Spec, Status>, id: RunId) {
      if (keyOf(id).kind !== kind.name) throw new Error(`${id} is not a ${kind.name}`);
      // An item under this kind's name was checked when it was started, and only its reconciler has written it since.
      return (await store.read(id))?.run as Run<Spec, Status> | undefined;
    },
    async *live(kind, cluster) {
      for await (const summary of store.unsettled(kind.name, cluster)) {
        if (!isVerdict(summary.status.phase)) yield summary;
      }
    },
  };
}

/** Gives up on work that ignores the signal, so that the engine still gets to write what happened. */
export async function inTime<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
  const tooLate = (): Error => new Error("it ran out of time");
  if (signal.aborted) throw tooLate();
  let giveUp = (): void => undefined;
  const expired = new Promise<never>((_, reject) => {
    giveUp = () => reject(tooLate());
  });
  signal.addEventListener("abort", giveUp);
  try {
    return await Promise.race([work(), expired]);
  } finally {
    signal.removeEventListener("abort", giveUp);
  }
}
