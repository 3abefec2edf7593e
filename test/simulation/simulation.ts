import { setImmediate as flush, setTimeout as sleep } from "node:timers/promises";
import { SILENT_LOG } from "../../shared/base/log.ts";
import { HOUR, MINUTE, SECOND, timestamp } from "../../shared/base/time.ts";
import { configSchema, type Config, type ConfigInput } from "../../shared/config/config.ts";
import { handle } from "../../shared/controller/handle.ts";
import type { Definition } from "../../shared/engine/definition.ts";
import { isSettled } from "../../shared/engine/item.ts";
import type { Message } from "../../shared/engine/messages.ts";
import type { BusEvent, Delivery, Engine, Runtime } from "../../shared/engine/ports.ts";
import type { Context, Reconciler } from "../../shared/engine/reconciler.ts";
import { startRun, stopRun } from "../../shared/engine/requests.ts";
import { keyOf, type NewRun, type Run, type RunId } from "../../shared/kinds/run.ts";
import type { Connect } from "../../shared/kubernetes/cluster.ts";
import { ClusterError } from "../../shared/kubernetes/errors.ts";
import { Clock, seeded } from "./clock.ts";
import { faultyPorts } from "./faulty-ports.ts";
import { watchInvariants } from "./invariants.ts";
import { Invocation, type CallOptions } from "./invocation.ts";
import { MemoryRecords, MemoryStore } from "./memory-store.ts";

export interface SimulationOptions {
  readonly seed?: number;
  readonly functions: readonly { definition: Definition; reconciler: Reconciler<any, any> }[];
  readonly config?: ConfigInput;
  readonly connect?: Connect;
  /** The chance of a crash, a stall, a refusal, a lost reply or a duplicate at each call. */
  readonly faultRate?: number;
  /** With ticks, messages can also be lost for good, as to a dead-letter queue. */
  readonly ticks?: boolean;
  readonly start?: number;
  /** Makes this a second installation, with a store of its own, on the clock of the first. */
  readonly beside?: Simulation;
  /** Lets a test take one of the engine's rules away, to see that the simulation then fails. */
  readonly sabotage?: (engine: Engine, delivery: Delivery) => [Engine, Delivery];
}

/** The real engine and reconcilers on a virtual clock. The same seed gives the same history. */
export class Simulation {
  readonly clock: Clock;
  readonly random: () => number;
  readonly config: Config;
  readonly store = new MemoryStore();
  readonly records = new MemoryRecords();
  /** As delivered, so with duplicates. */
  readonly published: (BusEvent & { detail: any })[] = [];
  /** The messages that are waiting or being handled. */
  readonly queued = new Set<{ kind: string; message: Message }>();
  /** The ports without faults, for the test's own use. */
  readonly runtime: Runtime;
  /** Set it to 0 for calm weather. */
  faultRate: number;
  /** Throws if anything that the engine promises for every kind was broken. Call it once the runs have settled. */
  readonly checkInvariants: () => void;

  readonly #options: SimulationOptions;
  readonly #invocations: Map<AbortSignal, Invocation>;
  #revisions = 0;

  constructor(options: SimulationOptions) {
    this.#options = options;
    this.random = seeded(options.seed ?? 0);
    this.clock = options.beside?.clock ?? new Clock(options.start ?? Date.parse("2030-01-01T00:00:00Z"));
    this.#invocations = options.beside ? options.beside.#invocations : new Map();
    this.config = configSchema.parse(options.config ?? {});
    this.faultRate = options.faultRate ?? 0;
    this.runtime = {
      config: this.config,
      store: this.store,
      records: this.records,
      workQueue: {
        send: async (kind, message, at) => this.send(kind, message, at),
        sendAll: async (kind, messages) => messages.forEach((message) => this.send(kind, message)),
      },
      publisher: { publish: async (events) => void this.published.push(...JSON.parse(JSON.stringify(events))) },
      connect:
        options.connect ?? ((name) => Promise.reject(new ClusterError(name, "NotConfigured", "is not simulated"))),
      log: SILENT_LOG,
      meter: () => undefined,
      now: this.now,
      newRevision: () => `v${++this.#revisions}`,
    };
    this.store.indexed = (item, before) => (this.now() - item.writtenAt < SECOND && this.#chance(3) ? before : item);
    this.checkInvariants = watchInvariants(this.store, this.published);
    if (options.ticks) this.#tickAt(Math.ceil(this.now() / MINUTE) * MINUTE);
  }

  readonly now = () => this.clock.now;

  /** Something that the world does later: a controller, a user or a change of weather. */
  after(wait: number, action: () => unknown) {
    this.clock.at(this.now() + wait, action);
  }

  async start(run: Omit<NewRun, "startedBy"> & { startedBy?: string }) {
    await startRun(this.runtime, this.#functionOf(keyOf(run.id).kind).reconciler.kind, {
      startedBy: "the test",
      ...run,
    });
  }

  async stop(id: RunId) {
    await stopRun(this.runtime, id, { cause: "user", message: "stopped by the test" });
  }

  run(id: RunId): Run<any, any> | undefined {
    return this.store.items.get(id)?.run;
  }

  runs(kind: string): Run<any, any>[] {
    return [...this.store.items.values()].map(({ run }) => run).filter(({ id }) => keyOf(id).kind === kind);
  }

  /** Each event once, in the order of first delivery. */
  get events() {
    return [...new Map(this.published.map((event) => [event.detail.id, event])).values()];
  }

  get settled() {
    return [...this.store.items.values()].every(isSettled);
  }

  /** For a reconciler's other outside calls, such as to a provider or to AWS: they take time and meet faults too. */
  call<Result>({ signal }: Pick<Context, "signal">, effect: () => Promise<Result> | Result, options?: CallOptions) {
    return this.#invocations.get(signal)?.call(async () => effect(), options) ?? new Promise<Result>(() => undefined);
  }

  /** Ends the function that has this context, as running out of memory would. */
  kill({ signal }: Pick<Context, "signal">) {
    this.#invocations.get(signal)?.die();
    return new Promise<never>(() => undefined);
  }

  send(kind: string, message: Message, at = this.now()) {
    // Scheduler is told to fire early, and does so at any time within its minute.
    const arrival = at - this.now() > 2 * MINUTE ? at - (5 + 60 * this.random()) * SECOND : Math.max(at, this.now());
    const copies = this.#chance() ? 2 : this.#options.ticks && this.#chance(0.3) ? 0 : 1;
    for (let copy = 0; copy < copies; copy++) {
      const entry = { kind, message };
      this.queued.add(entry);
      this.clock.at(arrival + 1 + this.random() * (this.#chance() ? 20 * SECOND : 30), () => this.#deliver(entry, 1));
    }
  }

  async runFor(duration: number) {
    await this.#advance(this.now() + duration, () => false);
  }

  /** By default, until every run has ended and nothing is left to send. Throws if that takes longer than `within`. */
  async runUntil(done = () => this.settled && this.#invocations.size === 0, within = 6 * HOUR) {
    if (await this.#advance(this.now() + within, done)) return;
    const open = [...this.store.items.values()].filter((item) => !isSettled(item));
    throw new Error(
      `stuck: ${JSON.stringify(open.map(({ run: { spec, ...run }, ...item }) => ({ ...run, ...item }))).slice(0, 3000)}`,
    );
  }

  async #advance(until: number, done: () => boolean) {
    while (!done()) {
      if ((this.clock.nextAt ?? Infinity) > until) {
        this.clock.now = until;
        return false;
      }
      await this.clock.takeNext()();
      if (this.#invocations.size > 0) await flush();
      for (let naps = 0; [...this.#invocations.values()].some(({ waiting }) => waiting === 0); naps++) {
        if (naps > 30_000) throw new Error("a function waits for something that is not simulated");
        await sleep(1);
      }
    }
    return true;
  }

  #deliver(entry: { kind: string; message: Message }, receives: number) {
    const { definition, reconciler } = this.#functionOf(entry.kind);
    const end = (handled: boolean) => {
      invocation.alive = false;
      if (!this.#invocations.delete(invocation.signal)) return;
      if (handled || (this.#options.ticks && receives === 5)) this.queued.delete(entry);
      else this.after(this.random() * 6 * definition.timeoutSeconds * SECOND, () => this.#deliver(entry, receives + 1));
    };
    const faults = { clock: this.clock, random: this.random, faultRate: () => this.faultRate };
    const invocation: Invocation = new Invocation(faults, definition.timeoutSeconds, () => end(false));
    this.#invocations.set(invocation.signal, invocation);

    const { sabotage = (...unchanged) => unchanged } = this.#options;
    const [engine, delivery] = sabotage(
      { ...this.runtime, definition, reconciler },
      { retried: receives > 1, signal: invocation.signal },
    );
    handle({ ...engine, ...faultyPorts(engine, invocation) }, entry.message, delivery).then(
      // Even the deletion of a handled message can be lost.
      () => end(!this.#chance()),
      () => end(false),
    );
  }

  #tickAt(minute: number) {
    this.clock.at(minute + this.random() * 30 * SECOND, () => {
      for (const { reconciler } of this.#options.functions)
        this.send(reconciler.kind.name, { type: "tick", scheduledTime: timestamp(minute) });
      this.#tickAt(minute + MINUTE);
    });
  }

  #functionOf(kind: string) {
    const found = this.#options.functions.find(({ reconciler }) => reconciler.kind.name === kind);
    if (!found) throw new Error(`no function in this simulation reconciles ${kind}`);
    return found;
  }

  #chance(timesTheFaultRate = 1) {
    return this.random() < this.faultRate * timesTheFaultRate;
  }
}

/**
 * Runs a scenario for each seed, and names the seed that fails. `SEED=n` runs only that one. `SEEDS_TIMES=n` runs n
 * times as many, and prints how many passed.
 */
export async function forSeeds(count: number, scenario: (seed: number) => Promise<void>) {
  const length = count * Number(process.env.SEEDS_TIMES ?? 1);
  const seeds = process.env.SEED ? [Number(process.env.SEED)] : Array.from({ length }, (_, seed) => seed);
  for (const seed of seeds) {
    await scenario(seed).catch((error: unknown) => {
      if (error instanceof Error) error.message = `SEED=${seed}: ${error.message}`;
      throw error;
    });
  }
  if (process.env.SEEDS_TIMES) process.stdout.write(`${seeds.length} fault schedules passed\n`);
}
