// What Flux's HelmReleases and Kustomizations say of what they deploy.

import * as z from "zod";
import { listOf, parse } from "../base/validation.ts";
import { section, text } from "../kargo/fields.ts";
import type { KubernetesObject, ObjectName } from "../kubernetes/cluster.ts";
import { conditionsSchema } from "../kubernetes/objects.ts";

const fluxSchema = z.object({
  spec: section({ suspend: z.boolean().default(false), path: text, kubeConfig: z.unknown().optional() }),
  status: section({
    observedGeneration: z.number().default(0),
    conditions: conditionsSchema,
    lastAppliedRevision: text,
    lastAttemptedRevision: text,
    lastAttemptedGeneration: z.number().default(0),
    storageNamespace: text,
    history: listOf(z.object({ name: text, namespace: text, version: z.number().default(0) })),
    inventory: section({ entries: listOf(z.object({ id: text })) }),
  }),
});

/** A HelmRelease or a Kustomization. Each leaves the other's fields empty. */
export interface FluxObject extends z.output<typeof fluxSchema> {
  readonly object: KubernetesObject;
  /** As in "HelmRelease shop/cart". */
  readonly title: string;
  /** Whether Flux has at least begun on the current spec. */
  readonly observed: boolean;
}

/** Throws `InvalidInput` for a field of the wrong type. */
export function readFluxObject(object: KubernetesObject): FluxObject {
  const { spec, status } = parse(fluxSchema, object);
  const { namespace = "", name, generation = 0 } = object.metadata;
  const observed = Math.max(status.observedGeneration, status.lastAttemptedGeneration) >= generation;
  return { object, spec, status, observed, title: `${object.kind} ${namespace}/${name}` };
}

/** The Helm release of a HelmRelease, once Flux has recorded one. */
export function releaseOf({
  object,
  status,
}: FluxObject): { name: string; namespace: string; storageNamespace: string } | undefined {
  const [latest] = status.history.toSorted((a, b) => b.version - a.version);
  const storageNamespace = status.storageNamespace || (object.metadata.namespace ?? "");
  return latest && { name: latest.name, namespace: latest.namespace, storageNamespace };
}

/** The HelmRelease or the Kustomization that an object's labels name. Anyone who can write the object can set them. */
export function fluxOwnerOf(
  labels: Readonly<Record<string, unknown>> = {},
  controller: "helm" | "kustomize",
): Required<ObjectName> | undefined {
  const [name, namespace] = ["name", "namespace"].map((key) => labels[`${controller}.toolkit.fluxcd.io/${key}`]);
  return typeof name === "string" && typeof namespace === "string" ? { namespace, name } : undefined;
}

/** The commit in a revision such as `main@sha1:9fceb02`. */
export function commitIn(revision: string): string | undefined {
  return /(?:^|@)sha(?:1|256):([0-9a-f]{40,64})$/.exec(revision)?.[1];
}
