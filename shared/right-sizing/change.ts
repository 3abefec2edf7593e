import { amountOf, MEBI, MILLI, ONE, roundUp, type Amount } from "../base/quantity.ts";
import type { PodScalerConfig } from "../config/pod-scaler.ts";
import { larger, optionalAmount, RESOURCES, smaller, UNIT, type PerResource, type ResourceName } from "./amounts.ts";
import { isExcessive, isShort, lowestSafe } from "./fit.ts";
import type { Sizing } from "./records.ts";
import { policyOf } from "./settings.ts";

/** One resource of a container, as a manifest states it. */
export interface Stated {
  readonly request?: Amount;
  readonly limit?: Amount;
}

/** What should become of one resource of a container. It is empty if the request fits. */
export interface Change {
  /** The new request. */
  readonly request?: Amount;
  /** The new limit, where it has to move with the request. */
  readonly limit?: Amount;
  /** What keeps the request as it is, or from going all the way. */
  readonly heldBy?: Hold;
}

/** Each completes the sentence "It is held because ...". */
export const HOLDS = {
  autoscaler: "an autoscaler scales on it",
  oomKill: "it was lately OOM-killed",
  throttling: "it was lately throttled",
  history: "it has too little history to be lowered",
  undeployed: "the file asks for more than the running pods have",
  guaranteed: "a Guaranteed pod's limit needs room above the peak",
  step: "one run lowers it no further",
  limit: "its limit allows no more",
  cap: "the cap allows no more",
} as const;
export type Hold = keyof typeof HOLDS;

interface ChangeRules {
  readonly caps: Readonly<Record<ResourceName, Amount>>;
  readonly maxStep: number;
}

export function changeRules(config: PodScalerConfig): ChangeRules {
  return { caps: policyOf(config).caps, maxStep: config.lowering?.maxStep ?? 0.5 };
}

/** What the container's newest pod had. */
export function running({ requested, limit }: Sizing = {}): Stated {
  return { request: optionalAmount(requested), limit: optionalAmount(limit) };
}

/**
 * Works out a container's next requests. A step is measured from the running pods and not from `stated`, so once the
 * result is written, a second run changes nothing until it has been deployed.
 */
export function changesFor(
  sizings: PerResource<Sizing>,
  stated: Readonly<Record<ResourceName, Stated>>,
  rules: ChangeRules,
): Record<ResourceName, Change> {
  const guaranteed = RESOURCES.every((resource) => isAtLimit(stated[resource]));
  const changeOf = (resource: ResourceName): Change =>
    change({ resource, sizing: sizings[resource] ?? {}, guaranteed, ...stated[resource] }, rules);
  const changes = { cpu: changeOf("cpu"), memory: changeOf("memory") };

  // The QoS class decides how a pod is evicted and resized, so a raise must not change it.
  const raised = RESOURCES.find((resource) => changes[resource].request !== undefined);
  if (guaranteed || !raised || !RESOURCES.every((one) => isAtLimit({ ...stated[one], ...changes[one] })))
    return changes;
  return { ...changes, [raised]: { ...changes[raised], request: (changes[raised].request ?? 0n) - UNIT[raised] } };
}

function isAtLimit({ request, limit }: Stated): boolean {
  return Boolean(limit) && request === limit;
}

interface Subject extends Stated {
  readonly resource: ResourceName;
  readonly sizing: Sizing;
  readonly guaranteed: boolean;
}

function change(subject: Subject, rules: ChangeRules): Change {
  const { resource, sizing, request = 0n } = subject;
  const recommended = optionalAmount(sizing.recommended);
  if (recommended === undefined) return {};
  const isLow = request === 0n || isShort(resource, request, recommended);
  if (!isLow && !isExcessive(resource, request, lowestSafe(resource, sizing))) return {};
  if (sizing.autoscaled) return { heldBy: "autoscaler" };
  return isLow ? raise(subject, recommended, rules) : lower(subject, rules);
}

function raise({ resource, sizing, request = 0n, limit }: Subject, recommended: Amount, { caps }: ChangeRules): Change {
  const wanted = rounded(resource, recommended);
  const capped = smaller(wanted, caps[resource]);
  // A runtime that sizes its heap by the limit would fill any higher one, so only a kill shows that it is too low.
  const killedAtLimit = Boolean(limit) && amountOf(sizing.killedAt ?? "0") >= (limit ?? 0n);
  const allowed = killedAtLimit ? capped : smaller(capped, limit || undefined);
  const held = allowed < recommended && { heldBy: allowed < capped ? ("limit" as const) : ("cap" as const) };
  if (request > 0n && !isShort(resource, request, allowed)) return { ...held };
  return { request: allowed, ...(limit && allowed > limit ? { limit: allowed } : {}), ...held };
}

function lower({ resource, sizing, guaranteed, request = 0n }: Subject, { maxStep }: ChangeRules): Change {
  const deployed = amountOf(sizing.requested ?? "0");
  if (sizing.oomKilled) return { heldBy: "oomKill" };
  if (sizing.throttled) return { heldBy: "throttling" };
  if (sizing.shortHistory || sizing.peak === undefined) return { heldBy: "history" };
  if (request > deployed) return { heldBy: "undeployed" };

  // A Guaranteed pod's limit comes down too, and whatever passes a limit is throttled or killed.
  const goal = larger(lowestSafe(resource, sizing), guaranteed ? (3n * amountOf(sizing.peak)) / 2n : 0n);
  if (!isExcessive(resource, request, goal)) return { heldBy: "guaranteed" };
  const step = (deployed * BigInt(Math.round(1000 * (1 - maxStep)))) / 1000n;
  // The kubelet can give whole cores to a Guaranteed pod alone, and only if it asks for a whole number of them.
  const keepsCores = guaranteed && resource === "cpu" && request % ONE === 0n && request > ONE;
  const next = keepsCores ? roundUp(larger(goal, step), ONE) : rounded(resource, larger(goal, step));
  const held = step > goal && { heldBy: "step" as const };
  if (next >= request) return held || { heldBy: "guaranteed" };
  return { request: next, ...(guaranteed && { limit: next }), ...held };
}

/** Up, to a figure that a person might have written. */
function rounded(resource: ResourceName, amount: Amount): Amount {
  if (resource === "cpu") return roundUp(amount, (amount < 500n * MILLI ? 5n : 10n) * MILLI);
  return roundUp(amount, (amount < 1024n * MEBI ? 8n : 32n) * MEBI);
}
