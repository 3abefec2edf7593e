import type { RunId } from "../kinds/run-id.ts";
import type { Owner, Phase, RunSummary } from "../kinds/run.ts";
import type { Instant } from "../units/time.ts";
import type { Item } from "./item.ts";
import type { Message } from "./messages.ts";

export interface Store {
  /** A consistent read. Throws `NewerFormat` for an item that a later release wrote. */
  read(id: RunId): Promise<Item | undefined>;
  /**
   * Writes if the stored revision is `expected` (`undefined`: there is no item), or is already the item's own, since
   * a write that succeeded may be repeated. Says whether it wrote.
   */
  write(item: Item, expected: string | undefined): Promise<boolean>;
  /** From an index: a cluster's runs of one kind that are not done with, the most urgent first, up to `dueBy`. */
  unsettled(
    kind: string,
    cluster: string,
    dueBy?: Instant,
  ): AsyncIterable<RunSummary & { readonly itemRevision: string }>;
  /** From an index: newest first. A page may be short, or empty, and still have a `next`. */
  list(query: RunQuery): Promise<RunPage>;
}

export interface RunQuery {
  readonly cluster?: string;
  readonly namespace?: string;
  readonly kind?: string;
  readonly name?: string;
  readonly phase?: Phase;
  readonly limit: number;
  /** An earlier page's `next`. */
  readonly after?: string;
}

export interface RunPage {
  readonly items: readonly RunSummary[];
  readonly next?: string;
}

export interface WorkQueue {
  /** Delivers to the queue of the kind's reconciler, at least once: now, or at `at`. A long wait may end early. */
  send(kind: string, message: Message, at?: Instant): Promise<void>;
  /** Many messages for now, in fewer calls. */
  sendAll(kind: string, messages: readonly Message[]): Promise<void>;
}

export interface Publisher {
  /** Throws unless every event was accepted. */
  publish(events: readonly BusEvent[]): Promise<void>;
}

/** An event on the bus, whose source is `podless`. */
export interface BusEvent {
  readonly detailType: string;
  readonly detail: object;
}

/** The detail of an event about a run. */
export interface RunEventDetail {
  /** The same on every delivery of this event. */
  readonly id: string;
  readonly runId: RunId;
  readonly cluster: string;
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
  readonly phase: Phase;
  readonly message: string;
  readonly time: string;
  readonly parent?: RunId;
  readonly owner?: Owner;
  readonly revision?: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly data?: Readonly<Record<string, unknown>>;
}

export type LogFields = Readonly<Record<string, unknown>>;

export interface Log {
  readonly info: (message: string, fields?: LogFields) => void;
  readonly warn: (message: string, fields?: LogFields) => void;
  readonly error: (message: string, fields?: LogFields) => void;
}

/** `WakeLateness` is in milliseconds, and the others are counts. Only `ClusterFaults` names a cluster. */
export type MetricName = "Steps" | "StepErrors" | "WakeLateness" | "OverdueRuns" | "ClusterFaults";

export type Meter = (name: MetricName, value: number, cluster?: string) => void;
