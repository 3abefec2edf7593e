// Workloads as a repository declares them, with the place that has the last word on each request and limit.

import { RESOURCES, type ResourceName } from "../../../shared/right-sizing/amounts.ts";
import type { Field } from "./source-file.ts";

export type Setting = `${"requests" | "limits"}.${ResourceName}`;

export interface DeclaredContainer {
  readonly name: string;
  readonly settings: Map<Setting, Field>;
}

/** It is changed in place as Kustomize's layers are applied. */
export interface Declared {
  readonly kind: string;
  /** Its name now, and then each that it had before a prefix or a suffix was added. */
  readonly names: [string, ...string[]];
  /** Absent if it is left to whoever applies the file. */
  namespace?: string;
  /** Where it is declared, for a message. */
  source: string;
  readonly containers: Record<ContainerList, DeclaredContainer[]>;
  /** Of its pods. */
  readonly annotations: Record<string, string | undefined>;
  /** The name of the Deployment whose template a Rollout uses. */
  readonly workloadRef?: string;
  /** Why none of its values should be edited. */
  doubt?: string;
}

export const CONTAINER_LISTS = ["containers", "initContainers"] as const;
export type ContainerList = (typeof CONTAINER_LISTS)[number];

export const SETTINGS = RESOURCES.flatMap((resource) => [`requests.${resource}`, `limits.${resource}`] as const);

const WORKLOAD_KINDS = ["Deployment", "Rollout", "ReplicaSet", "StatefulSet", "DaemonSet", "CronJob", "Job"];

export function templatePath(kind: string): string[] {
  return kind === "CronJob" ? ["spec", "jobTemplate", "spec", "template"] : ["spec", "template"];
}

/** `undefined` for a document that is no workload. */
export function declaredIn(document: Field): Declared | undefined {
  const [kind = "", name] = [document.get("kind").text, document.get("metadata", "name").text];
  if (!WORKLOAD_KINDS.includes(kind) || name === undefined) return undefined;
  const namespace = document.get("metadata", "namespace");
  const declared: Declared = {
    kind,
    names: [name],
    namespace: namespace.isTemplated ? undefined : namespace.text,
    source: document.position,
    containers: { containers: [], initContainers: [] },
    annotations: {},
    workloadRef: document.get("spec", "workloadRef", "name").text,
  };
  mergeInto(declared, document);
  return declared;
}

/** Applies a strategic merge patch. A whole manifest is one too. */
export function mergeInto(declared: Declared, patch: Field): void {
  const path = templatePath(declared.kind);
  const template = patch.get(...path);
  const annotations = template.get("metadata", "annotations");
  for (const key of annotations.keys()) declared.annotations[key] = annotations.get(key).text;
  const podSpec = [...path, "spec"];
  if (podSpec.some((_, depth) => patch.get(...podSpec.slice(0, depth + 1), "$patch").text)) {
    declared.doubt = `the patch at ${patch.position} has a $patch directive, which podless does not follow`;
  }
  if (template.get("spec", "resources").keys().length > 0) {
    declared.doubt = "its pod has resources of its own, which its containers must fit";
  }

  for (const list of CONTAINER_LISTS) {
    const items = template.get("spec", list).items();
    const names = items.map((item) => item.get("name").text);
    const replaces = items.some((item) => !item.get("name").exists && item.get("$patch").text === "replace");
    const before = replaces ? [] : declared.containers[list];
    const patched = items.flatMap((item, index) => {
      const [name, directive] = [names[index], item.get("$patch").text];
      if (name === undefined || directive === "delete") return [];
      const container = (directive ? undefined : before.find((one) => one.name === name)) ?? containerNamed(name);
      mergeResources(container, item.get("resources"));
      return container;
    });
    // Kustomize puts the containers that a patch names first, which matters to a JSON patch that comes later.
    declared.containers[list] = [...patched, ...before.filter(({ name }) => !names.includes(name))];
  }
}

export function containerNamed(name: string): DeclaredContainer {
  return { name, settings: new Map() };
}

/** Takes the values that a `resources` field sets, and drops those that it deletes. */
export function mergeResources({ settings }: DeclaredContainer, resources: Field): void {
  for (const setting of SETTINGS) {
    const [group = "", resource = ""] = setting.split(".");
    const value = resources.get(group, resource);
    const parents = [resources, resources.get(group)];
    if (value.exists && !value.isNull) settings.set(setting, value);
    else if (value.isNull || parents.some((one) => one.isNull || one.get("$patch").exists)) settings.delete(setting);
  }
}

export function allContainers({ containers }: Declared): DeclaredContainer[] {
  return CONTAINER_LISTS.flatMap((list) => containers[list]);
}
