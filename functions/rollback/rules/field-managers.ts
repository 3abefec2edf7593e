// Who wrote which fields of an object, by its `managedFields`.

import * as z from "zod";
import { isObject } from "../../../shared/base/json.ts";
import type { KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { applyMergePatch } from "../../../shared/kubernetes/patch.ts";
import { RELEASE_ANNOTATION } from "../../../shared/workloads/live.ts";

const entrySchema = z.looseObject({
  manager: z.string().default(""),
  operation: z.string(),
  time: z.string().optional(),
  subresource: z.string().optional(),
  fieldsV1: z.unknown(),
});

type Entry = z.output<typeof entrySchema>;

function entriesOf({ metadata }: KubernetesObject): Entry[] {
  return z.object({ managedFields: z.array(entrySchema) }).safeParse(metadata).data?.managedFields ?? [];
}

export function ownersOf(object: KubernetesObject, ...path: readonly string[]): Entry[] {
  const owns = (fields: unknown): boolean =>
    path.reduce((inner, field) => (isObject(inner) ? inner[`f:${field}`] : undefined), fields) !== undefined;
  return entriesOf(object).filter(({ fieldsV1, subresource }) => !subresource && owns(fieldsV1));
}

/** The name under which Helm writes an object. It is that of the program, which may be Flux or Terraform. */
export function helmManagerOf(object: KubernetesObject): string | undefined {
  return ownersOf(object, "metadata", "annotations", RELEASE_ANNOTATION)[0]?.manager;
}

/** Whether someone has changed a workload's pod template since `manager` last wrote it, as `kubectl set image` does. */
export function isEditedSince(object: KubernetesObject, manager: string | undefined): boolean {
  const lastWrite = (entries: readonly Entry[]): string | undefined =>
    entries
      .map(({ time = "" }) => time)
      .sort()
      .at(-1);
  const theirs = lastWrite(ownersOf(object, "spec", "template").filter((entry) => entry.manager !== manager));
  const own = lastWrite(entriesOf(object).filter((entry) => entry.manager === manager));
  return theirs !== undefined && own !== undefined && theirs >= own;
}

/**
 * Server-side apply removes only the fields that its manager has applied, and Helm 3 writes by updates. This gives the
 * `managedFields` in which those count as applied, as Helm 4 converts them, or `undefined` if there are none.
 */
export function asApplied(object: KubernetesObject, manager: string): Entry[] | undefined {
  const entries = entriesOf(object);
  const own = entries.filter((entry) => entry.manager === manager && !entry.subresource);
  const [first] = own;
  if (!first || own.every(({ operation }) => operation === "Apply")) return undefined;
  const fieldsV1 = own.map((entry) => entry.fieldsV1).reduce(applyMergePatch);
  return [...entries.filter((entry) => !own.includes(entry)), { ...first, operation: "Apply", fieldsV1 }];
}
