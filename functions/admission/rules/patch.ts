import { amountText } from "../../../shared/right-sizing/amounts.ts";
import type { Plan } from "../plan.ts";
import type { Container } from "./pod.ts";
import type { Sized } from "./size.ts";

/** `add` also replaces a member that exists. */
type Operation =
  | { readonly op: "add"; readonly path: string; readonly value: unknown }
  | { readonly op: "remove"; readonly path: string };

type Values = Readonly<Record<string, string>>;

/** A JSON Patch of only our own paths. No operation depends on another, so sorting them is safe. */
export function patchOf({ pod, labels, sized, priorityClass }: Plan): Operation[] {
  const operations = [
    ...setMembers("/metadata/labels", labels, pod.hasLabels),
    ...pod.containers.flatMap((container) =>
      resize(
        container,
        sized.filter((one) => one.container === container),
      ),
    ),
  ];
  if (priorityClass !== undefined) {
    // The API server refuses a pod whose priority is not its class's, and fills in one that is absent.
    operations.push(
      { op: "add", path: "/spec/priorityClassName", value: priorityClass },
      ...pod.priorityFields.map((field): Operation => ({ op: "remove", path: `/spec/${field}` })),
    );
  }
  return operations.sort((a, b) => (a.op + a.path < b.op + b.path ? -1 : 1));
}

function resize(container: Container, sized: readonly Sized[]): Operation[] {
  const { stated } = container;
  const path = `${container.path}/resources`;
  const requests: Record<string, string> = {};
  const limits: Operation[] = [];
  for (const { resource, request, limit } of sized) {
    const limitChanges = limit !== container.limits[resource];
    // A request that only followed from the limit must not move with it.
    const implied = limitChanges && stated?.requests?.[resource] === undefined;
    if (request !== undefined && (request !== container.requests[resource] || implied)) {
      requests[resource] = amountText(resource, request);
    }
    if (!limitChanges) continue;
    const at = `${path}/limits/${resource}`;
    limits.push(
      limit === undefined ? { op: "remove", path: at } : { op: "add", path: at, value: amountText(resource, limit) },
    );
  }
  if (stated) return [...setMembers(`${path}/requests`, requests, Boolean(stated.requests)), ...limits];
  return Object.keys(requests).length > 0 ? [{ op: "add", path, value: { requests } }] : [];
}

function setMembers(path: string, values: Values, parentExists: boolean): Operation[] {
  const entries = Object.entries(values);
  if (!parentExists) return entries.length > 0 ? [{ op: "add", path, value: values }] : [];
  return entries.map(([key, value]) => ({
    op: "add",
    path: `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`,
    value,
  }));
}
