import type { Amount } from "../../../shared/base/quantity.ts";
import { amountText, isTenfold, type ResourceName } from "../../../shared/right-sizing/amounts.ts";
import { CI_LABELS } from "../../../shared/right-sizing/workload.ts";
import type { Plan } from "../plan.ts";
import { buildOf } from "./ci-labels.ts";
import type { IncomingPod } from "./pod.ts";
import type { Sized } from "./size.ts";

/** One field that changes, or that would have changed if no cap or limit had held it back. */
interface Change {
  /** Empty for the pod's own fields. */
  readonly container: string;
  readonly field: string;
  readonly from: string;
  readonly to: string;
  readonly why: string;
}

/** A request that is over ten times too small. */
interface Shortfall {
  readonly workloadName: string;
  readonly workloadType: string;
  readonly container: string;
  readonly resource: ResourceName;
  readonly configured: string;
  readonly determined: string;
}

const NONE = "none";
const HOLDERS = {
  cap: "the cap",
  limit: "the container's limit",
  limitRange: "a LimitRange",
  autoscaler: "an autoscaler that scales on it",
  qosClass: "the container's limit, since the pod must not become Guaranteed",
} as const;

export function changesOf({ pod, labels, sized, priorityClass }: Plan): Change[] {
  const own = (field: string, from: string, to: string, why: string): Change => ({
    container: "",
    field,
    from,
    to,
    why,
  });
  return [
    ...sized.flatMap((one) => [...requestChange(one), ...limitChange(one)]),
    ...Object.entries(labels).map(([name, value]) =>
      own(`label ${name}`, pod.labels[name] ?? NONE, value, "says what the job tests"),
    ),
    ...(priorityClass ? [own("priority class", NONE, priorityClass, "a container requests much CPU")] : []),
  ];
}

function requestChange({ container, resource, request, recommended = 0n, heldBy }: Sized): Change[] {
  const before = container.requests[resource];
  const short = recommended > (before ?? 0n);
  if (request === before && !short) return [];
  const held = heldBy && HOLDERS[heldBy];
  const why = !short
    ? `over the ${heldBy === "limit" ? "limit" : "cap"}`
    : held
      ? `${amountText(resource, recommended)} is recommended, but held by ${held}`
      : "recommended";
  const [from, to] = [text(resource, before), text(resource, request)];
  return [{ container: container.name, field: `${resource} request`, from, to, why }];
}

function limitChange({ container, resource, request = 0n, limit }: Sized): Change[] {
  const before = container.limits[resource];
  if (limit === before) return [];
  const why =
    limit === undefined
      ? "CPU limits are dropped"
      : limit === 2n * request
        ? "twice the request"
        : "room for the request";
  const [from, to] = [text(resource, before), text(resource, limit)];
  return [{ container: container.name, field: `${resource} limit`, from, to, why }];
}

function text(resource: ResourceName, amount: Amount | undefined): string {
  return amount === undefined ? NONE : amountText(resource, amount);
}

export function shortfallsOf({ pod, sized }: Plan): Shortfall[] {
  return sized.flatMap(({ container, resource, recommended = 0n }) => {
    const configured = container.requests[resource] ?? 0n;
    if (!isTenfold(configured, recommended)) return [];
    const workloadType = typeOf(pod);
    const job = workloadType === "prowjob" ? pod.labels[CI_LABELS.prowJob] : undefined;
    return {
      workloadName: job ?? `${pod.shownName}-${container.name}`,
      workloadType,
      container: container.name,
      resource,
      configured: amountText(resource, configured),
      determined: amountText(resource, recommended),
    };
  });
}

export function shortfallText({ container, resource, configured, determined }: Shortfall): string {
  return `container ${container} requests ${configured} of ${resource} and needs ${determined}, over ten times as much`;
}

function typeOf(pod: IncomingPod): string {
  if (buildOf(pod) !== undefined) return "build";
  if (pod.labels[CI_LABELS.prowJob] !== undefined) return "prowjob";
  return pod.labels[CI_LABELS.step] === undefined ? "undefined" : "step";
}
