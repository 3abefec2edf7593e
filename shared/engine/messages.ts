import * as z from "zod";
import { isRunId, type RunId } from "../kinds/run-id.ts";

const id = z.custom<RunId>((value) => typeof value === "string" && isRunId(value), "is not a run's id");

/** This run is due, if it is still at this revision. */
const wake = z.object({ type: z.literal("wake"), id, revision: z.string() });

/** Look at this run now. */
const poke = z.object({ type: z.literal("poke"), id });

/** Read this object again. It only names the object: anyone with a cluster's token can have sent it. */
const changed = z.object({
  type: z.literal("changed"),
  cluster: z.string(),
  object: z.object({ apiVersion: z.string(), kind: z.string(), namespace: z.string().optional(), name: z.string() }),
  /** Present when the change was announced before it was stored: what the object looked like until then. */
  before: z.object({ exists: z.boolean(), resourceVersion: z.string().optional() }).optional(),
  rechecks: z.number().optional(),
});

/** The minute cron. It arrives without a cluster, and the engine sends it on once for each. */
const tick = z.object({ type: z.literal("tick"), cluster: z.string().optional(), scheduledTime: z.iso.datetime() });

/** From `doctor`: try what this function needs of a cluster, and put the findings into a record. */
const probe = z.object({ type: z.literal("probe"), cluster: z.string(), id: z.string() });

export const messageSchema = z.discriminatedUnion("type", [wake, poke, changed, tick, probe]);

export type Message = z.infer<typeof messageSchema>;
export type Wake = z.infer<typeof wake>;
export type Poke = z.infer<typeof poke>;
export type Changed = z.infer<typeof changed>;
export type Tick = z.infer<typeof tick>;
export type ClusterTick = Tick & { cluster: string };

export function runOf(message: Message): RunId | undefined {
  return message.type === "wake" || message.type === "poke" ? message.id : undefined;
}
