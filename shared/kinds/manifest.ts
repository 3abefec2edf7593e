import * as z from "zod";
import { jsonBytes } from "../base/json.ts";
import { durationText, millisecondsOf } from "../base/time.ts";
import { parse } from "../base/validation.ts";
import { PREFIX } from "../config/names.ts";

/** On a requested run: how long it may take before it is stopped. */
export const TIMEOUT_ANNOTATION = `${PREFIX}timeout`;

/** Labels go into every event, and both go into every write of the run. */
const MAX_MAP_BYTES = 8192;

const textMap = z
  .record(z.string(), z.string())
  // kubectl keeps a second copy of the whole object there.
  .transform(({ "kubectl.kubernetes.io/last-applied-configuration": _copy, ...rest }) => rest)
  .refine((map) => jsonBytes(map) <= MAX_MAP_BYTES, `must take no more than ${MAX_MAP_BYTES} bytes`);

/** A request for a run. What `kubectl get` adds, such as `status` and `uid`, is accepted and ignored. */
export const manifestSchema = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z
    .object({
      name: z.string().optional(),
      generateName: z.string().optional(),
      namespace: z.string().optional(),
      labels: textMap.nullish(),
      annotations: textMap.nullish(),
    })
    .refine(({ name, generateName }) => Boolean(name ?? generateName), { path: ["name"], error: "is required" }),
  spec: z.unknown(),
  status: z.unknown().optional(),
});

/** The timeout that a run's annotations ask for, in milliseconds. Throws `InvalidInput`. */
export function annotatedTimeout(annotations: Readonly<Record<string, string>> | null | undefined): number | undefined {
  const path = ["metadata", "annotations", TIMEOUT_ANNOTATION];
  const text = parse(durationText.optional(), annotations?.[TIMEOUT_ANNOTATION], path);
  return text === undefined ? undefined : millisecondsOf(text);
}

export type Manifest = z.input<typeof manifestSchema>;
