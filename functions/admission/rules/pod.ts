import * as z from "zod";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { quantityAmount, type Amount } from "../../../shared/base/quantity.ts";
import { parse } from "../../../shared/base/validation.ts";
import { perResource, type PerResource } from "../../../shared/right-sizing/amounts.ts";
import type { Labels, PodTraits } from "../../../shared/right-sizing/workload.ts";

export interface Requirements {
  readonly requests: PerResource<Amount>;
  readonly limits: PerResource<Amount>;
}

export interface Container extends Requirements {
  readonly name: string;
  /** A JSON pointer. */
  readonly path: string;
  /** A sidecar is an init container that keeps running. */
  readonly role: "init" | "sidecar" | "main";
  /** The `resources` field as submitted, so that a patch knows which parent fields exist. */
  readonly stated: StatedContainer["resources"];
  readonly env: unknown;
}

/** The few fields of a pod that we read. The rest is never parsed, so no field can be lost or misread. */
export interface IncomingPod extends PodTraits {
  /** For messages: the name, or the start of the one that will be generated. */
  readonly shownName: string;
  readonly hasLabels: boolean;
  readonly annotations: Labels;
  /** Init containers first, in order. */
  readonly containers: readonly Container[];
  readonly hasPodResources: boolean;
  readonly priorityClassName?: string;
  /** The fields that the API server derives from the priority class, and that this pod has. */
  readonly priorityFields: readonly string[];
}

const amount = quantityAmount.optional();
const amounts = z.object({ cpu: amount, memory: amount }).nullish();
const container = z.object({
  name: z.string(),
  restartPolicy: z.string().nullish(),
  env: z.unknown().optional(),
  resources: z.object({ requests: amounts, limits: amounts }).nullish(),
});
type StatedContainer = z.output<typeof container>;

/** A key with no value, as a chart often renders one, is empty text to the API server. */
const text = z.union([z.string(), z.null().transform(() => "")], { error: "must be text" });
const textMap = z.record(z.string(), text).nullish();
const anyMap = z.record(z.string(), z.unknown()).nullish();
const podSchema = z.object({
  metadata: z.object({
    name: z.string().optional(),
    generateName: z.string().optional(),
    labels: textMap,
    annotations: textMap,
    ownerReferences: z
      .array(z.object({ kind: z.string(), name: z.string(), controller: z.boolean().nullish() }))
      .nullish(),
  }),
  spec: z.object({
    initContainers: z.array(container).nullish(),
    containers: z.array(container).min(1),
    resources: z.object({ requests: anyMap, limits: anyMap }).nullish(),
    priorityClassName: z.string().nullish(),
    priority: z.unknown().optional(),
    preemptionPolicy: z.unknown().optional(),
  }),
});

/** Keeps the work on one pod far inside the webhook's deadline. */
const MAX_CONTAINERS = 500;

/** Throws `InvalidInput`, with paths that start with `at`. */
export function readPod(object: unknown, namespace: string, at: readonly string[] = []): IncomingPod {
  const { metadata, spec } = parse(podSchema, object, at);
  const containers = [
    ...(spec.initContainers ?? []).map((stated, index) =>
      containerOf(stated, `/spec/initContainers/${index}`, stated.restartPolicy === "Always" ? "sidecar" : "init"),
    ),
    ...spec.containers.map((stated, index) => containerOf(stated, `/spec/containers/${index}`, "main")),
  ];
  if (containers.length > MAX_CONTAINERS) throw new InvalidInput(`it has over ${MAX_CONTAINERS} containers`);
  return {
    namespace,
    name: metadata.name ?? "",
    shownName: metadata.name ?? metadata.generateName?.replace(/-$/, "") ?? "",
    labels: metadata.labels ?? {},
    hasLabels: Boolean(metadata.labels),
    annotations: metadata.annotations ?? {},
    controller: metadata.ownerReferences?.find(({ controller }) => controller),
    containers,
    hasPodResources: Object.keys({ ...spec.resources?.requests, ...spec.resources?.limits }).length > 0,
    priorityClassName: spec.priorityClassName || undefined,
    priorityFields: (["preemptionPolicy", "priority"] as const).filter((field) => spec[field] !== undefined),
  };
}

function containerOf({ name, env, resources }: StatedContainer, path: string, role: Container["role"]): Container {
  const limits = resources?.limits ?? {};
  // The API server gives a limit without a request a request of the same size.
  const requests = perResource((resource) => resources?.requests?.[resource] ?? limits[resource]);
  return { name, path, role, env, stated: resources, requests, limits };
}
