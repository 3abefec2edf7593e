import * as z from "zod";
import { isObject } from "../base/json.ts";
import { deliveredEventSchema } from "../kinds/notification/kind.ts";
import { isRunId, type RunId } from "../kinds/run.ts";

const id = z.custom<RunId>((value) => typeof value === "string" && isRunId(value), "is not a run's id");

/** Take this run's next step, unless its revision has changed since the wake was scheduled. */
const wake = z.object({ type: z.literal("wake"), id, revision: z.string() });

/** Reconcile this run now, whatever its revision. */
const poke = z.object({ type: z.literal("poke"), id });

/** Read this object again. The message only names it, because anyone with the cluster's token could have sent it. */
const changed = z.object({
  type: z.literal("changed"),
  cluster: z.string(),
  object: z.object({ apiVersion: z.string(), kind: z.string(), namespace: z.string().optional(), name: z.string() }),
  /** Set by the admission webhook, which is called before a write is stored: the object's state before that write. */
  before: z.object({ exists: z.boolean(), resourceVersion: z.string().optional() }).optional(),
  rechecks: z.number().optional(),
});

/** Sent every minute. It arrives without a cluster, and the engine fans it out with one message for each cluster. */
const tick = z.object({ type: z.literal("tick"), cluster: z.string().optional(), scheduledTime: z.iso.datetime() });

/** From `doctor`: try what this function needs of a cluster, and put the findings into a record. */
const probe = z.object({ type: z.literal("probe"), cluster: z.string(), id: z.string() });

/** An event of the bus, for a function that subscribes to its type. */
const event = z.object({ type: z.literal("event"), event: deliveredEventSchema });

export const messageSchema = z.discriminatedUnion("type", [wake, poke, changed, tick, probe, event]);

/** Reads the body of a queue's message. A rule puts an event there as it is, with no `type`. */
export function parseMessage(body: string): Message {
  const value: unknown = JSON.parse(body);
  return messageSchema.parse(isObject(value) && !("type" in value) ? { type: "event", event: value } : value);
}

export type Message = z.infer<typeof messageSchema>;
export type Wake = z.infer<typeof wake>;
export type Poke = z.infer<typeof poke>;
export type Changed = z.infer<typeof changed>;
export type Tick = z.infer<typeof tick>;
export type ClusterTick = Tick & { cluster: string };

export function runOf(message: Message): RunId | undefined {
  return message.type === "wake" || message.type === "poke" ? message.id : undefined;
}
