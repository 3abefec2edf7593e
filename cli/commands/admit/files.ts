import * as z from "zod";
import {
  BUILDS,
  readPod,
  recommendedBy,
  type IncomingPod,
  type Recommended,
} from "../../../functions/admission/index.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { isObject, valueAt } from "../../../shared/base/json.ts";
import { quantityAmount, quantityText } from "../../../shared/base/quantity.ts";
import { parse } from "../../../shared/base/validation.ts";
import type { Document } from "../../../shared/manifests/documents.ts";
import { located } from "../../../shared/manifests/located.ts";
import type { Wanted } from "../../../shared/manifests/named-files.ts";
import { perResource, RESOURCES } from "../../../shared/right-sizing/amounts.ts";
import { CONSTRAINT_RESOURCES, SCALED_OBJECT, withObject } from "../../../shared/right-sizing/constraints.ts";
import type { LimitRule, NamespaceConstraints } from "../../../shared/right-sizing/records.ts";
import {
  ownerBehind,
  ownerKey,
  type Controller,
  type Labels,
  type Workload,
} from "../../../shared/right-sizing/workload.ts";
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
    templateIn(document) !== undefined ||
    ["Rollout", SCALED_OBJECT].includes(document.kind ?? "") ||
    [...CONSTRAINT_RESOURCES, BUILDS].some(({ kind }) => kind === document.kind),
  amongOthers: true,
};

/** `undefined` for an object that is no Pod and has no pod template. */
export function candidateIn(document: Document, namespace: string, all: readonly Document[]): PodInFile | undefined {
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
          spec: withClaims(found.spec, document, name),
        };
  const pod = located(document, () => readPod(object, namespace, at));
  const adopted = adoptionsIn(all, namespace).find(({ referent }) => referent === `${kind}/${name}`);
  const controller: Controller | undefined = kind === "Pod" ? pod.controller : (adopted?.rollout ?? { kind, name });
  return { title: `${kind} ${name}`, object, pod: { ...pod, controller } };
}

/** The Rollouts that make pods from another workload's template, by `workloadRef`. */
function adoptionsIn(documents: readonly Document[], namespace: string): { rollout: Controller; referent: string }[] {
  return documents.flatMap((document) => {
    const [kind, name] = ["kind", "name"].map((key) => textAt(document.value, "spec", "workloadRef", key));
    if (document.kind !== "Rollout" || (namespaceIn(document) ?? namespace) !== namespace || !kind || !name) return [];
    const rollout = { kind: "Rollout", name: textAt(document.value, "metadata", "name") ?? "" };
    return { rollout, referent: `${kind}/${name}` };
  });
}

/** A StatefulSet's controller gives its first pod a volume for each claim template, in place of any of that name. */
function withClaims(spec: unknown, { kind, value }: Document, name: string): unknown {
  const templates = kind === "StatefulSet" ? valueAt(value, ["spec", "volumeClaimTemplates"]) : undefined;
  if (!isObject(spec) || !Array.isArray(templates) || templates.length === 0) return spec;
  const claims = templates.map((template) => textAt(template, "metadata", "name") ?? "");
  const own: unknown[] = Array.isArray(spec.volumes) ? spec.volumes : [];
  const volumes = [
    ...claims.map((claim) => ({ name: claim, persistentVolumeClaim: { claimName: `${claim}-${name}-0` } })),
    ...own.filter((volume) => !claims.includes(textAt(volume, "name") ?? "")),
  ];
  return { ...spec, volumes };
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

const printedRows = z.object({
  items: z.array(
    z.object({
      namespace: z.string(),
      kind: z.string(),
      name: z.string(),
      container: z.string(),
      resource: z.enum(RESOURCES),
      recommended: quantityText.optional(),
      killedAt: quantityText.optional(),
    }),
  ),
});

/** The recommendations in a file. */
export interface GivenRecommendations {
  /** The containers that it names for every workload. */
  readonly containers: readonly string[];
  readonly of: (workload: Workload | undefined) => Recommended;
}

/** Reads `{container: {requests, limits}}`, or what `recommend -o yaml` or `-o json` printed. */
export async function readRecommended(file: string): Promise<GivenRecommendations> {
  const [document, ...others] = await readDocuments([file], { what: "mapping", uses: () => true });
  if (!document || others.length > 0) {
    throw new InvalidInput(`${file} must hold one mapping, such as {app: {requests: {cpu: 500m}}}`);
  }
  if (!Array.isArray(valueAt(document.value, ["items"]))) {
    const forAll = new Map(Object.entries(located(document, () => parse(recommendations, document.value))));
    return { containers: [...forAll.keys()], of: () => forAll };
  }
  const { items } = located(document, () => parse(printedRows, document.value));
  return {
    containers: [],
    of(workload) {
      const rows = items.filter((row) => row.namespace === workload?.namespace && ownerKey(row) === ownerKey(workload));
      const containers = [...new Set(rows.map(({ container }) => container))].map((name) => ({
        name,
        ...perResource((resource) => rows.find((row) => row.container === name && row.resource === resource)),
      }));
      return recommendedBy({ containers });
    },
  };
}

/** LimitRanges, quotas and autoscalers that come with a pod count as if they had been applied. */
export function withDocuments(
  facts: NamespaceConstraints,
  documents: readonly Document[],
  namespace: string,
): NamespaceConstraints {
  const all = documents
    .filter((document) => (namespaceIn(document) ?? namespace) === namespace)
    .reduce((known, document) => located(document, () => withObject(known, document.kind, document.value)), facts);
  // While a Deployment hands over to a Rollout, the autoscaler may still name the Deployment.
  const inherited = adoptionsIn(documents, namespace).flatMap(({ rollout, referent }) =>
    all.autoscaled.filter(({ owner }) => owner === referent).map((entry) => ({ ...entry, owner: ownerKey(rollout) })),
  );
  return { ...all, autoscaled: [...all.autoscaled, ...inherited] };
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
