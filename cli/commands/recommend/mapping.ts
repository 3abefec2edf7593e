// Only a chart's templates know which values become which container's resources, so a mapping file says it.

import { existsSync } from "node:fs";
import * as z from "zod";
import { amountOf, quantityText } from "../../../shared/base/quantity.ts";
import { parse } from "../../../shared/base/validation.ts";
import { readFileDocuments } from "../../../shared/manifests/documents.ts";
import { located, refuseAt } from "../../../shared/manifests/located.ts";
import { RESOURCES } from "../../../shared/right-sizing/amounts.ts";
import type { ContainerSizing, Recommendation } from "../../../shared/right-sizing/records.ts";
import { containerNamed, mergeResources, type Declared } from "./declared.ts";
import type { Repository } from "./repository.ts";
import type { Field } from "./source-file.ts";

const entrySchema = z.strictObject({
  workload: z.string().regex(/^[^/]+\/[A-Z]\w+\/[^/]+$/, "must be NAMESPACE/KIND/NAME, as in shop/Deployment/checkout"),
  container: z.string(),
  file: z.string(),
  release: z.string().optional(),
  path: z.union([z.string(), z.array(z.union([z.string(), z.int()]))], {
    error: "must be keys with dots between them, as in server.resources, or a list of keys",
  }),
});
const mappingSchema = z.strictObject({ containers: z.array(entrySchema) });
type Entry = z.output<typeof entrySchema>;

const MAX_DEPTH = 12;

/** The values that a document gives to a chart. Any other Kubernetes object gives none. */
function valuesOf(document: Field): Field | undefined {
  if (!document.get("apiVersion").exists || !document.get("kind").exists) return document;
  return document.get("kind").text === "HelmRelease" ? document.get("spec", "values") : undefined;
}

function releaseOf(document: Field): string | undefined {
  return document.get("kind").text === "HelmRelease" ? document.get("metadata", "name").text : undefined;
}

/** The workloads that a mapping file names. An entry that leads nowhere is refused with its line. */
export function mappedWorkloads(mappingFile: string, repository: Repository): Declared[] {
  const [document, second] = readFileDocuments(mappingFile);
  if (second) refuseAt(second, [], 'a mapping is one document, with a list under "containers"');
  if (!document) return [];
  const workloads = new Map<string, Declared>();
  for (const [index, entry] of located(document, () => parse(mappingSchema, document.value)).containers.entries()) {
    const refuse = (key: keyof Entry, message: string): never =>
      refuseAt(document, ["containers", index, key], message);
    const { workload, file, release, path } = entry;
    if (!existsSync(file)) refuse("file", `there is no file ${file}. The path is relative to the current folder`);
    const [values, ...others] = repository
      .documents(file)
      .filter((one) => release === undefined || releaseOf(one) === release)
      .flatMap((one) => (one.keys().length > 0 ? (valuesOf(one) ?? []) : []));
    if (others.length > 0) refuse("file", `${file} has several sets of values. Name a HelmRelease with "release"`);
    if (!values)
      return refuse("file", `${file} has no ${release ? `HelmRelease ${release}` : "values that can be read"}`);
    const resources = values.get(...(typeof path === "string" ? path.split(".") : path));
    if (!resources.exists) refuse("path", `${file} has nothing at this path. It should lead to a "resources" field`);

    const [namespace, kind = "", name = ""] = workload.split("/");
    const declared = workloads.get(workload) ?? {
      kind,
      names: [name],
      namespace,
      source: mappingFile,
      containers: { containers: [], initContainers: [] },
      annotations: {},
    };
    if (declared.containers.containers.some((one) => one.name === entry.container)) {
      refuse("container", "this container is mapped twice");
    }
    const container = containerNamed(entry.container);
    mergeResources(container, resources);
    declared.containers.containers.push(container);
    workloads.set(workload, declared);
  }
  return [...workloads.values()];
}

/** A field in Helm values that has requests or limits under it. */
interface Candidate {
  readonly resources: Field;
  readonly release?: string;
  readonly path: readonly (string | number)[];
}

/**
 * Pairs containers with the values that have just their requests. Where several do, names decide, and a pair is
 * proposed only if each side is the other's one best match.
 */
export function proposeMapping(
  workloads: readonly Recommendation[],
  repository: Repository,
): { containers: Entry[]; unmapped: string[] } {
  const candidates = [...repository.paths]
    .flatMap((path) => repository.documents(path))
    .flatMap((document) => {
      const values = valuesOf(document);
      return values ? candidatesIn(values, [], releaseOf(document), new Set()) : [];
    });
  const containers = workloads.flatMap((workload) => workload.containers.map((container) => ({ workload, container })));
  const pairs = containers.flatMap((own) =>
    candidates
      .filter(({ resources }) => hasRequestsOf(own.container, resources))
      .map((candidate) => ({ own, candidate, score: affinity(own.workload, own.container, candidate) })),
  );
  const chosen = pairs.filter((pair) =>
    pairs.every(
      (other) =>
        other === pair || other.score < pair.score || (other.own !== pair.own && other.candidate !== pair.candidate),
    ),
  );
  const nameOf = ({ namespace, kind, name }: Recommendation): string => `${namespace}/${kind}/${name}`;
  return {
    containers: chosen.map(({ own, candidate: { resources, release, path } }) => ({
      workload: nameOf(own.workload),
      container: own.container.name,
      file: resources.file.path,
      ...(release !== undefined && { release }),
      path: path.some((key) => String(key).includes(".")) ? [...path] : path.join("."),
    })),
    unmapped: containers
      .filter((own) => !chosen.some((pair) => pair.own === own))
      .map((own) => {
        const places = pairs.filter((pair) => pair.own === own).map(({ candidate }) => candidate.resources.position);
        const why =
          places.length > 0 ? `it could be ${places.slice(0, 5).join(" or ")}` : "no values have its requests";
        return `${nameOf(own.workload)}, container ${own.container.name}: ${why}`;
      }),
  };
}

/** `seen` keeps aliases from multiplying the work. */
function candidatesIn(
  field: Field,
  path: Candidate["path"],
  release: string | undefined,
  seen: Set<string>,
): Candidate[] {
  const keys = field.keys();
  if (keys.includes("requests") || keys.includes("limits")) return [{ resources: field, release, path }];
  if (path.length >= MAX_DEPTH || keys.length === 0 || seen.has(field.id)) return [];
  seen.add(field.id);
  return keys.flatMap((key) => candidatesIn(field.get(key), [...path, key], release, seen));
}

/** It must state at least one. Any that it leaves out may come from the chart's own values. */
function hasRequestsOf(container: ContainerSizing, resources: Field): boolean {
  const stated = RESOURCES.flatMap((resource) => {
    const { requested, limit } = container[resource] ?? {};
    return [
      { text: resources.get("requests", resource).text, running: requested },
      { text: resources.get("limits", resource).text, running: limit },
    ].filter(({ text }) => text !== undefined);
  });
  return (
    stated.length > 0 &&
    stated.every(
      ({ text = "", running }) =>
        running !== undefined && quantityText.safeParse(text).success && amountOf(text) === amountOf(running),
    )
  );
}

/** The number of words that the two sides' names share, less a little for each key that names something else. */
function affinity(
  workload: Recommendation,
  container: ContainerSizing,
  { resources, release, path }: Candidate,
): number {
  const wordsOf = (...texts: readonly (string | number)[]): string[] =>
    texts
      .join(" ")
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .toLowerCase()
      .split(/[^a-z0-9]+/);
  const ours = new Set(wordsOf(workload.namespace, workload.name, container.name));
  const shared = new Set(wordsOf(resources.file.path, release ?? "", ...path).filter((word) => ours.has(word)));
  const foreign = wordsOf(...path).filter((word) => !ours.has(word));
  return shared.size + shared.size / ours.size - foreign.length / 100;
}
