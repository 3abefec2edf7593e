import * as z from "zod";
import { BUILDS, readPod, type IncomingPod, type Recommended } from "../../../functions/admission/index.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { isObject, valueAt } from "../../../shared/base/json.ts";
import { quantityAmount } from "../../../shared/base/quantity.ts";
import { parse } from "../../../shared/base/validation.ts";
import type { Document } from "../../../shared/manifests/documents.ts";
import { located } from "../../../shared/manifests/located.ts";
import type { Wanted } from "../../../shared/manifests/named-files.ts";
import { RESOURCES } from "../../../shared/right-sizing/amounts.ts";
import { CONSTRAINT_RESOURCES, withObject } from "../../../shared/right-sizing/constraints.ts";
import type { LimitRule, NamespaceConstraints } from "../../../shared/right-sizing/records.ts";
import { ownerBehind, type Controller, type Labels } from "../../../shared/right-sizing/workload.ts";
import { readDocuments } from "../../read-documents.ts";

/** A pod in a user's file, or one that a workload there would make. */
export interface PodInFile {
  /** As in `Deployment checkout`. */
  readonly title: string;
  readonly object: object;
  readonly pod: IncomingPod;
}

const TEMPLATES = [["spec", "template"], ["spec", "jobTemplate", "spec", "template"], ["template"]] as const;

export const PODS_AND_CONSTRAINTS: Wanted = {
  what: "Pod or workload",
  kinds: ["Pod", ...CONSTRAINT_RESOURCES.map(({ kind }) => kind)],
  uses: (document) =>
    templateIn(document) !== undefined || [...CONSTRAINT_RESOURCES, BUILDS].some(({ kind }) => kind === document.kind),
  amongOthers: true,
};

/** `undefined` for an object that is no Pod and has no pod template. */
export function candidateIn(document: Document, namespace: string): PodInFile | undefined {
  const template = templateIn(document);
  if (!template) return undefined;
  const { kind, name, at, found } = template;

  const metadata = isObject(found.metadata) ? found.metadata : {};
  const object =
    kind === "Pod"
      ? { ...found, metadata }
      : {
          apiVersion: "v1",
          kind: "Pod",
          metadata: { generateName: `${name}-`, namespace, ...metadata },
          spec: found.spec,
        };
  const pod = located(document, () => readPod(object, namespace, at));
  const controller: Controller | undefined = kind === "Pod" ? pod.controller : { kind, name };
  return { title: `${kind} ${name}`, object, pod: { ...pod, controller } };
}

interface PodTemplate extends Controller {
  readonly at: readonly string[];
  readonly found: Readonly<Record<string, unknown>>;
}

function templateIn({ value, kind = "" }: Document): PodTemplate | undefined {
  const name = textAt(value, "metadata", "name") ?? textAt(value, "metadata", "generateName") ?? "";
  const at = kind === "Pod" ? [] : TEMPLATES.find((path) => valueAt(value, [...path, "spec"]) !== undefined);
  const found = at && valueAt(value, at);
  // Another kind's template may be for anything, but one of these without containers is a mistake.
  const makesPods = kind === "Pod" || ownerBehind({ kind, name }) !== undefined;
  if (!at || !isObject(found)) return undefined;
  return makesPods || valueAt(found, ["spec", "containers"]) !== undefined ? { kind, name, at, found } : undefined;
}

export function namespaceIn({ value }: Document): string | undefined {
  return textAt(value, "metadata", "namespace");
}

function textAt(value: unknown, ...path: readonly string[]): string | undefined {
  const found = valueAt(value, path);
  return typeof found === "string" ? found : undefined;
}

const amount = quantityAmount.optional();
const amounts = z
  .strictObject({ cpu: amount, memory: amount })
  .nullish()
  .transform((given) => given ?? {});
const recommendations = z.record(z.string(), z.strictObject({ requests: amounts, limits: amounts }));
const build = z.object({
  metadata: z.object({ name: z.string(), labels: z.record(z.string(), z.string()).default({}) }),
});

/** Reads `{container: {requests, limits}}`. */
export async function readRecommended(file: string): Promise<Recommended> {
  const [document, ...others] = await readDocuments([file], { what: "mapping", uses: () => true });
  if (!document || others.length > 0) {
    throw new InvalidInput(`${file} must hold one mapping, such as {app: {requests: {cpu: 500m}}}`);
  }
  return new Map(Object.entries(located(document, () => parse(recommendations, document.value))));
}

/** LimitRanges, quotas and autoscalers that come with a pod count as if they had been applied. */
export function withDocuments(
  facts: NamespaceConstraints,
  documents: readonly Document[],
  namespace: string,
): NamespaceConstraints {
  return documents
    .filter((document) => (namespaceIn(document) ?? namespace) === namespace)
    .reduce((known, document) => located(document, () => withObject(known, document.kind, document.value)), facts);
}

export function buildLabelsIn(documents: readonly Document[], name: string): Labels | undefined {
  return documents
    .filter(({ kind }) => kind === BUILDS.kind)
    .map((document) => located(document, () => parse(build, document.value)).metadata)
    .find((metadata) => metadata.name === name)?.labels;
}

type Amounts = Record<string, unknown>;
interface StatedContainer {
  resources?: { requests?: Amounts | null; limits?: Amounts | null } | null;
}

/** The pod as the webhook would get it: the API server first fills in a LimitRange's defaults. */
export function withDefaults(candidate: PodInFile, rules: readonly LimitRule[]): PodInFile {
  const object = jsonCopy(candidate.object);
  fillDefaults(object, rules);
  const { namespace, controller } = candidate.pod;
  return { ...candidate, object, pod: { ...readPod(object, namespace), controller } };
}

/** Unlike `structuredClone`, it parts containers that share a YAML anchor, which must not share a change. */
function jsonCopy(object: object): object {
  return JSON.parse(JSON.stringify(object)) as object;
}

export function fillDefaults(pod: object, rules: readonly LimitRule[]): void {
  // `readPod` has seen to the shape.
  const { spec } = pod as { spec: { initContainers?: StatedContainer[] | null; containers: StatedContainer[] } };
  for (const container of [...(spec.initContainers ?? []), ...spec.containers]) {
    for (const rule of rules.filter(({ type }) => type === "Container")) fill(container, rule);
  }
}

function fill(container: StatedContainer, rule: LimitRule): void {
  for (const resource of RESOURCES) {
    if (container.resources?.limits?.[resource] !== undefined) continue;
    const limit = rule.default?.[resource] ?? rule.max?.[resource];
    const request = rule.defaultRequest?.[resource] ?? limit ?? rule.min?.[resource];
    if (request === undefined) continue;
    const resources = (container.resources ??= {});
    (resources.requests ??= {})[resource] ??= request;
    if (limit !== undefined) (resources.limits ??= {})[resource] = limit;
  }
}
