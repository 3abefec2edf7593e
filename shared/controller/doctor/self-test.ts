// A reconciler's part in the self-test. The API sends it one message, which it passes on by every way that a run's
// messages take, with its own role and from its own network. Each arrival is a record, and the API judges them.

import { messageOf } from "../../base/errors.ts";
import { truncate } from "../../base/text.ts";
import { HOUR, SECOND } from "../../base/time.ts";
import { watchedKinds } from "../../engine/definition.ts";
import { changeEvent } from "../../engine/events.ts";
import { SELF_TEST_SOURCE, type SelfTest } from "../../engine/messages.ts";
import { SchedulerFault, SLOW_QUEUE, type BusEvent, type Engine, type RecordType } from "../../engine/ports.ts";
import { NONE } from "../../kinds/run.ts";

/** `changes` and `events` are the function's two rules on the bus. */
export type Way = SelfTest["via"] | "changes";

/** What a function tried when the message first reached it. */
export type Attempt = "index" | "slowQueue" | "delay" | "schedule" | "bus";

export interface Arrival {
  readonly kind: string;
  readonly function: string;
  readonly via: Way;
  /** The ways by which the function sent the message on to itself. */
  readonly sent?: readonly Way[];
  /** AWS's own words for each attempt that it refused. */
  readonly refused?: Readonly<Partial<Record<Attempt, string>>>;
}

/** Grouped by the self-test's id. */
export const ARRIVALS: RecordType<Arrival> = { name: "self-test" };

/** The detail type that a function's rule for events lets through, besides those that it subscribes to. */
export const SELF_TEST_TYPE = "Self Test";

const SHORT_WAIT = 2 * SECOND;
/** Just long enough to go to Scheduler. */
const LONG_WAIT = 125 * SECOND;
const MAX_ERROR_CHARS = 600;

export async function onSelfTest(engine: Engine, message: SelfTest): Promise<void> {
  const { workQueue, store, publisher, now } = engine;
  const { id, kind, via } = message;
  // Two functions may subscribe to the same events.
  if (kind !== engine.reconciler.kind.name) return;
  if (via !== "queue") return noteArrival(engine, id, via);

  const refused: Partial<Record<Attempt, string>> = {};
  const sent: Way[] = [];
  async function attempt(what: Attempt, ways: readonly Way[], work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
      sent.push(...ways);
    } catch (error) {
      refused[what] = truncate(messageOf(error instanceof SchedulerFault ? error.cause : error), MAX_ERROR_CHARS);
    }
  }

  const rules = ruleEvents(engine, message);
  // A function without a rule still has verdicts to publish.
  const batch = rules.size > 0 ? [...rules.values()] : [{ detailType: `${SELF_TEST_TYPE} Without Rule`, detail: {} }];
  await Promise.all([
    attempt("index", [], () => store.unsettled(kind, NONE, now())[Symbol.asyncIterator]().next()),
    attempt("delay", ["delay"], () => workQueue.send(kind, { ...message, via: "delay" }, now() + SHORT_WAIT)),
    engine.definition.slowQueue &&
      attempt("slowQueue", ["slowQueue"], () => workQueue.send(SLOW_QUEUE, { ...message, via: "slowQueue" })),
    attempt("schedule", ["schedule"], async () => {
      const [wait, at] = [{ ...message, via: "schedule" } as const, now() + LONG_WAIT];
      await workQueue.send(kind, wait, at);
      // A step that is delivered again asks for the same schedule again, and that must not be an error.
      await workQueue.send(kind, wait, at);
    }),
    attempt("bus", [...rules.keys()], () =>
      publisher.publish(batch.map((event) => ({ ...event, source: SELF_TEST_SOURCE }))),
    ),
  ]);
  await noteArrival(engine, id, via, { sent, refused });
}

/** An event for each rule that the stack has made for this function. */
function ruleEvents({ definition, config }: Engine, message: SelfTest): Map<Way, BusEvent> {
  const events = new Map<Way, BusEvent>();
  const [kind] = watchedKinds(config, definition);
  if (kind !== undefined) {
    const object = { apiVersion: NONE, kind, name: NONE };
    events.set("changes", changeEvent({ type: "changed", cluster: NONE, object, selfTest: message.id }));
  }
  if (definition.subscribes)
    events.set("events", { detailType: SELF_TEST_TYPE, detail: { ...message, via: "events" } });
  return events;
}

export async function noteArrival(
  { definition, reconciler, records, now }: Engine,
  id: string,
  via: Way,
  results: Pick<Arrival, "sent" | "refused"> = {},
): Promise<void> {
  const arrival = { kind: reconciler.kind.name, function: definition.name, via, ...results };
  const key = { group: id, name: `${arrival.kind}/${via}` };
  await records.put(ARRIVALS, key, arrival, { expected: undefined, expireAt: now() + HOUR });
}
