// Readers for the fields that objects of every kind have.

import * as z from "zod";
import type { KubernetesObject, ObjectMeta, ObjectReference } from "./cluster.ts";

export function referenceTo({ apiVersion, kind, metadata }: PartialObject): ObjectReference {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid };
}

/** An object of which only the type and some of the metadata are known. */
export interface PartialObject extends Pick<KubernetesObject, "apiVersion" | "kind"> {
  readonly metadata: Omit<ObjectMeta, "resourceVersion">;
}

export const conditionsSchema = z
  .array(
    z.object({ type: z.string(), status: z.string(), reason: z.string().optional(), message: z.string().optional() }),
  )
  .nullish();
type Conditions = z.output<typeof conditionsSchema>;

/** The condition of this type, if it has this status. */
export function findCondition(
  conditions: Conditions,
  type: string,
  status = "True",
): NonNullable<Conditions>[number] | undefined {
  return conditions?.find((condition) => condition.type === type && condition.status === status);
}

/** A Secret's data, decoded. */
export function secretData({ data }: KubernetesObject): Record<string, string> {
  const encoded = Object.entries(z.record(z.string(), z.string()).parse(data ?? {}));
  return Object.fromEntries(encoded.map(([key, value]) => [key, Buffer.from(value, "base64").toString()]));
}
