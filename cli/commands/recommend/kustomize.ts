// Follows Kustomize's bases, components and patches, to find which file has the last word on each value.

import { existsSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { RE2JS } from "re2js";
import { messageOf } from "../../../shared/base/errors.ts";
import {
  CONTAINER_LISTS,
  containerNamed,
  declaredIn,
  mergeInto,
  mergeResources,
  SETTINGS,
  templatePath,
  type Declared,
  type DeclaredContainer,
} from "./declared.ts";
import { canonical, type Repository } from "./repository.ts";
import type { Field } from "./source-file.ts";

const KUSTOMIZATION_FILES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/** The workloads that each outermost kustomization builds, and those in the files that none of them uses. */
export function declaredWorkloads(repository: Repository): Declared[] {
  const used = new Set<string>();
  const built = [...repository.paths]
    .filter((path) => KUSTOMIZATION_FILES.includes(basename(path)))
    .map((path) => ({ path, workloads: build(path, [], { repository, used, parents: [] }) }));
  return [
    ...built
      .filter(({ path }) => !used.has(path))
      .flatMap(({ path, workloads }) => workloads.map((one) => ({ ...one, source: path }))),
    ...[...repository.paths]
      .filter((path) => !used.has(path))
      .flatMap((path) => repository.documents(path).flatMap((document) => declaredIn(document) ?? [])),
  ];
}

interface Build {
  readonly repository: Repository;
  /** Collects the files that a kustomization refers to. */
  readonly used: Set<string>;
  /** The kustomizations that led here. */
  readonly parents: readonly string[];
}

/** `inherited` is what a component is applied to. The steps are in Kustomize's own order. */
function build(path: string, inherited: readonly Declared[], outer: Build): Declared[] {
  const { repository, used, parents } = outer;
  const [kustomization] = parents.includes(path) ? [] : repository.documents(path);
  if (!kustomization) return [...inherited];
  const inner = { ...outer, parents: [...parents, path] };
  const entries = (key: string): Field[] => kustomization.get(key).items();

  /** The file that an entry names, or the kustomization in its folder. A remote one is not found. */
  function fileOf(entry: Field): string | undefined {
    const named = join(dirname(path), entry.text ?? "");
    const found = [named, ...KUSTOMIZATION_FILES.map((name) => join(named, name))].find(
      (one) => entry.text && existsSync(one) && statSync(one).isFile(),
    );
    if (found) used.add(canonical(found));
    return found && canonical(found);
  }
  function load(entry: Field, onto: readonly Declared[] = []): Declared[] {
    const file = fileOf(entry);
    if (file && KUSTOMIZATION_FILES.includes(basename(file))) return build(file, onto, inner);
    return [...onto, ...(file ? repository.documents(file).flatMap((document) => declaredIn(document) ?? []) : [])];
  }

  let workloads = [...inherited, ...[...entries("resources"), ...entries("bases")].flatMap((entry) => load(entry))];
  for (const component of entries("components")) workloads = load(component, workloads);

  function patch(source: Field, target?: Field): void {
    try {
      const file = fileOf(source);
      for (const one of file ? repository.documents(file) : source.embedded())
        workloads = apply(one, target, workloads);
    } catch (error) {
      for (const one of workloads) one.doubt = `the patch at ${source.position} cannot be read: ${messageOf(error)}`;
    }
  }
  const targeted = (entry: Field): void =>
    patch(entry.get(entry.get("path").exists ? "path" : "patch"), entry.get("target"));

  for (const entry of entries("patchesStrategicMerge")) patch(entry);
  entries("patches").forEach(targeted);
  const [prefix = "", suffix = ""] = ["namePrefix", "nameSuffix"].map((key) => kustomization.get(key).text);
  for (const workload of workloads) {
    workload.namespace = kustomization.get("namespace").text ?? workload.namespace;
    if (prefix || suffix) workload.names.unshift(prefix + workload.names[0] + suffix);
  }
  entries("patchesJson6902").forEach(targeted);

  for (const entry of [...entries("replacements"), ...entries("transformers")]) {
    const file = fileOf(entry.get("path").exists ? entry.get("path") : entry);
    const texts = file ? repository.documents(file).map((one) => one.file.text) : [JSON.stringify(entry.data())];
    if (!texts.some((text) => /\b(requests|limits)\b|[./]resources\b/.test(text))) continue;
    for (const one of workloads)
      one.doubt = `${entry.position} may set resources in a way that podless does not follow`;
  }
  return workloads;
}

/** Applies one document of a patch. */
function apply(patch: Field, target: Field | undefined, workloads: Declared[]): Declared[] {
  const own = declaredIn(patch);
  const chosen = workloads.filter((workload) =>
    target?.exists ? isTarget(workload, target) : own?.kind === workload.kind && isNamed(workload, own),
  );
  if (patch.get("$patch").text === "delete") return workloads.filter((one) => !chosen.includes(one));
  // What it patches comes from a remote base or from a chart, so the patch is all that is known of it.
  if (own && chosen.length === 0 && !target?.exists) return [...workloads, own];

  // Labels can be added by any layer, so we cannot tell which of the workloads a selector really chooses.
  const isUncertain = ["labelSelector", "annotationSelector"].some((key) => target?.get(key).exists);
  const source = isUncertain ? patch.blocked("is in a patch whose target is a selector") : patch;
  for (const workload of chosen) {
    if (source.items().length > 0) for (const operation of source.items()) applyOperation(workload, operation);
    else mergeInto(workload, source);
  }
  return workloads;
}

function isNamed({ names, namespace }: Declared, patch: Declared): boolean {
  return names.includes(patch.names[0]) && (!patch.namespace || !namespace || patch.namespace === namespace);
}

function isTarget({ kind, names, namespace = "default" }: Declared, target: Field): boolean {
  const matches = (key: string, values: readonly string[]): boolean => {
    const pattern = target.get(key).text;
    return !pattern || values.some((value) => RE2JS.matches(pattern, value));
  };
  return matches("kind", [kind]) && matches("name", names) && matches("namespace", [namespace]);
}

/** Applies one operation of a JSON patch, as far as it bears on containers and their resources. */
function applyOperation(workload: Declared, operation: Field): void {
  const [op, value] = [operation.get("op").text ?? "", operation.get("value")];
  const path = (operation.get("path").text ?? "").split("/").slice(1);
  const podSpec = [...templatePath(workload.kind), "spec"];
  if (op === "test" || !podSpec.every((key, depth) => (path[depth] ?? key) === key)) return;
  const [listName, index, field, ...below] = path.slice(podSpec.length);
  const list = CONTAINER_LISTS.find((known) => known === listName);
  if ((listName !== undefined && !list) || (field !== undefined && field !== "resources")) return;
  if (!list || index === undefined || !["add", "replace", "remove"].includes(op)) {
    workload.doubt = `the JSON patch at ${operation.position} changes its containers in a way that podless does not follow`;
    return;
  }

  const containers = workload.containers[list];
  const at = index === "-" ? containers.length : Number(index);
  if (field === undefined) {
    const added = op === "remove" ? [] : [containerNamed(value.get("name").text ?? "")];
    for (const container of added) mergeResources(container, value.get("resources"));
    containers.splice(at, op === "add" ? 0 : 1, ...added);
  } else if (containers[at]) replaceResources(containers[at], below, value);
}

/** `path` is below `resources`. An operation without a value removes what is there. */
function replaceResources({ settings }: DeclaredContainer, path: readonly string[], value: Field): void {
  for (const setting of SETTINGS) {
    const keys = setting.split(".");
    if (!path.every((key, depth) => keys[depth] === key)) continue;
    const found = value.get(...keys.slice(path.length));
    if (found.exists && !found.isNull) settings.set(setting, found);
    else settings.delete(setting);
  }
}
