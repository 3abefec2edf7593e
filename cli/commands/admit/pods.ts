import { readPod, type IncomingPod } from "../../../functions/admission/rules/pod.ts";
import type { Document } from "../../../shared/files/documents.ts";
import { located } from "../../../shared/files/located.ts";
import { isObject } from "../../../shared/json.ts";
import { ownerBehind, type Controller } from "../../../shared/workload/identity.ts";

/** A pod in a user's file, or one that a workload there would make. */
export interface PodInFile {
  /** As in `Deployment checkout`. */
  readonly title: string;
  readonly object: object;
  readonly pod: IncomingPod;
}

const TEMPLATES = [["spec", "template"], ["spec", "jobTemplate", "spec", "template"], ["template"]] as const;

/** `undefined` for an object that is no Pod and has no pod template. */
export function candidateIn(document: Document, namespace: string): PodInFile | undefined {
  const { value, kind = "" } = document;
  const name = textAt(value, "metadata", "name") ?? textAt(value, "metadata", "generateName") ?? "";
  const at = kind === "Pod" ? [] : TEMPLATES.find((path) => valueAt(value, ...path, "spec") !== undefined);
  const found = at && valueAt(value, ...at);
  // Another kind's template may be for anything, but one of these without containers is a mistake.
  const makesPods = kind === "Pod" || ownerBehind({ kind, name }) !== undefined;
  if (!isObject(found) || (!makesPods && valueAt(found, "spec", "containers") === undefined)) return undefined;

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

export function namespaceIn({ value }: Document): string | undefined {
  return textAt(value, "metadata", "namespace");
}

function textAt(value: unknown, ...path: readonly string[]): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === "string" ? found : undefined;
}

function valueAt(value: unknown, ...path: readonly string[]): unknown {
  return path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), value);
}
