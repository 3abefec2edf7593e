import type { Connect } from "../cluster/cluster.ts";
import type { Config } from "../config/config.ts";
import type { Definition } from "../definition.ts";
import type { Instant } from "../units/time.ts";
import type { WorkQueue, Log, Meter, Publisher, Store } from "./ports.ts";
import type { Reconciler } from "./reconciler.ts";
import type { Records } from "./records.ts";

/** Enough to start and stop runs, which the API does without being a reconciler. */
export interface RunClient {
  readonly config: Config;
  readonly store: Store;
  readonly workQueue: WorkQueue;
  readonly now: () => Instant;
  readonly newRevision: () => string;
}

/** Everything outside the engine: AWS, the embedded platform, or a simulation. */
export interface Runtime extends RunClient {
  readonly records: Records;
  readonly publisher: Publisher;
  readonly connect: Connect;
  readonly log: Log;
  readonly meter: Meter;
}

/** One reconciler on a platform: what a queue's messages are given to. */
export interface Engine extends Runtime {
  readonly definition: Definition;
  readonly reconciler: Reconciler;
}

export interface Delivery {
  /** An earlier try at this same message may have died at any point. */
  readonly retried: boolean;
  /** Aborts when the reconciler's time is up, early enough for the engine to write and send afterwards. */
  readonly signal: AbortSignal;
}
