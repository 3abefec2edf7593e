// Whether some nodes could take a set of pods, by the scheduler's hard rules. It errs on the side of "no": it counts
// on no new node and no preemption.

import * as z from "zod";
import { amountOf, ONE, type Amount } from "../../../shared/base/quantity.ts";
import { listOf } from "../../../shared/base/validation.ts";
import type { KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { selectorSchema } from "../../../shared/kubernetes/workloads.ts";
import { podTitle, tolerates, tolerationsSchema, type Taint } from "./pods.ts";
import { nodeSelectorSchema, selects, selectsNode, type Labels } from "./selectors.ts";

type Resources = Map<string, Amount>;

const quantities = z.record(z.string(), z.string()).default({});
const containers = listOf(
  z.object({ restartPolicy: z.string().optional(), resources: z.object({ requests: quantities }).prefault({}) }),
);
const term = z.object({
  labelSelector: selectorSchema.nullish(),
  topologyKey: z.string(),
  namespaces: listOf(z.string()),
  namespaceSelector: selectorSchema.nullish(),
});
const requiredTerms = z
  .object({ requiredDuringSchedulingIgnoredDuringExecution: z.array(term).default([]) })
  .prefault({});
const spreadConstraint = term.extend({
  maxSkew: z.number(),
  whenUnsatisfiable: z.string(),
  nodeTaintsPolicy: z.string().optional(),
  minDomains: z.number().default(1),
});

const specSchema = z.object({
  nodeName: z.string().optional(),
  containers,
  initContainers: containers,
  overhead: quantities,
  resources: z.object({ requests: quantities }).prefault({}),
  nodeSelector: z.record(z.string(), z.string()).optional(),
  tolerations: tolerationsSchema,
  topologySpreadConstraints: listOf(spreadConstraint),
  volumes: listOf(z.object({ persistentVolumeClaim: z.object({ claimName: z.string() }).optional() })),
  affinity: z
    .object({
      nodeAffinity: z
        .object({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelectorSchema.optional() })
        .optional(),
      podAntiAffinity: requiredTerms,
    })
    .prefault({}),
});

/** A pod with what the scheduler reads of it. */
export interface Tenant {
  readonly namespace: string;
  readonly name: string;
  readonly labels: Labels;
  readonly spec: z.output<typeof specSchema>;
}

export function tenantOf({ metadata: { namespace = "", name, labels = {} }, spec }: KubernetesObject): Tenant {
  return { namespace, name, labels, spec: specSchema.parse(spec) };
}

/** A node with what is left of it. `settle` changes it. */
export interface Host {
  readonly name: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** Whether it takes pods. One that does not still counts as a domain of a topology spread. */
  readonly open: boolean;
  readonly free: Resources;
  readonly tenants: Pick<Tenant, "namespace" | "labels">[];
}

const hostSchema = z.object({
  spec: z
    .object({
      taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() })).default([]),
    })
    .prefault({}),
  status: z.object({ allocatable: quantities }).prefault({}),
});

export function hostOf(object: KubernetesObject, open: boolean): Host {
  const { name, labels = {} } = object.metadata;
  const { spec, status } = hostSchema.parse(object);
  const taints = spec.taints.filter(({ effect }) => effect !== "PreferNoSchedule");
  return { name, labels, taints, open, free: resourcesOf(status.allocatable), tenants: [] };
}

export function settle(host: Host, pod: Tenant): void {
  for (const [name, amount] of requestsOf(pod)) host.free.set(name, (host.free.get(name) ?? 0n) - amount);
  host.tenants.push({ namespace: pod.namespace, labels: pod.labels });
}

/** Settles the pods on the hosts, the largest first. Returns why the first that has no place has none. */
export function placementBlocker(pods: readonly Tenant[], hosts: readonly Host[]): string | undefined {
  const sized = pods.map((pod) => ({ pod, requests: requestsOf(pod) }));
  const size = (name: string, { requests }: (typeof sized)[number]): number => Number(requests.get(name) ?? 0n);
  sized.sort((a, b) => size("memory", b) - size("memory", a) || size("cpu", b) - size("cpu", a));

  for (const { pod, requests } of sized) {
    const filters: [string, (host: Host) => boolean][] = [
      ["none takes pods", ({ open }) => open],
      ["none meets its node selector and affinity", (host) => meetsAffinity(pod, host)],
      [
        "it does not tolerate their taints",
        ({ taints }) => taints.every((each) => tolerates(pod.spec.tolerations, each)),
      ],
      ["its anti-affinity rules them out", antiAffinityTest(pod, hosts)],
      ["its topology spread constraint rules them out", spreadTest(pod, hosts)],
      ...[...requests].map(([name, amount]): (typeof filters)[number] => [
        name === "pods" ? "each has as many pods as it may" : `none has enough ${name} free`,
        ({ free }) => amount === 0n || (free.get(name) ?? 0n) >= amount,
      ]),
    ];
    let fitting = hosts;
    for (const [reason, test] of filters) {
      fitting = fitting.filter(test);
      if (fitting.length === 0) return `no other node can take ${podTitle(pod)}: ${reason}`;
    }
    // The scheduler spreads pods out, and so packs them less tightly than it could.
    settle(
      fitting.reduce((best, host) => ((host.free.get("memory") ?? 0n) > (best.free.get("memory") ?? 0n) ? host : best)),
      pod,
    );
  }
  return undefined;
}

function resourcesOf(given: Readonly<Record<string, string>>): Resources {
  return new Map(Object.entries(given).map(([name, text]) => [name, amountOf(text)]));
}

/** Sidecars run beside the containers, and other init containers before them, beside the sidecars so far. */
function requestsOf({ spec }: Tenant): Resources {
  const [running, starting] = [new Map([["pods", ONE]]), new Map<string, Amount>()];
  const add = (given: Readonly<Record<string, string>>): void => {
    for (const [name, amount] of resourcesOf(given)) running.set(name, (running.get(name) ?? 0n) + amount);
  };
  const raise = (to: Resources, name: string, amount: Amount): void => {
    if (amount > (to.get(name) ?? 0n)) to.set(name, amount);
  };
  for (const { restartPolicy, resources } of spec.initContainers) {
    if (restartPolicy === "Always") add(resources.requests);
    else
      for (const [name, amount] of resourcesOf(resources.requests))
        raise(starting, name, amount + (running.get(name) ?? 0n));
  }
  for (const { resources } of spec.containers) add(resources.requests);
  for (const [name, amount] of [...starting, ...resourcesOf(spec.resources.requests)]) raise(running, name, amount);
  add(spec.overhead);
  return running;
}

function meetsAffinity({ spec }: Tenant, host: Host): boolean {
  const required = spec.affinity.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return selects({ matchLabels: spec.nodeSelector }, host.labels) && (!required || selectsNode(required, host));
}

/** How many pods the term selects in each domain of its topology. */
function countsByDomain(
  pod: Tenant,
  { labelSelector, topologyKey, namespaces, namespaceSelector }: z.output<typeof term>,
  hosts: readonly Host[],
): Map<string | undefined, number> {
  const within = namespaces.length > 0 ? namespaces : [pod.namespace];
  const counts = new Map<string | undefined, number>();
  for (const { labels, tenants } of hosts.filter((host) => topologyKey in host.labels)) {
    const selected = tenants.filter(
      (other) =>
        labelSelector &&
        (namespaceSelector || within.includes(other.namespace)) &&
        selects(labelSelector, other.labels),
    );
    counts.set(labels[topologyKey], (counts.get(labels[topologyKey]) ?? 0) + selected.length);
  }
  return counts;
}

function antiAffinityTest(pod: Tenant, hosts: readonly Host[]): (host: Host) => boolean {
  const tests = pod.spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.map((each) => {
    const counts = countsByDomain(pod, each, hosts);
    return ({ labels }: Host) => !counts.get(labels[each.topologyKey]);
  });
  return (host) => tests.every((test) => test(host));
}

/** A cordoned node still counts as a domain, with no pods in it, unless the constraint honours taints. */
function spreadTest(pod: Tenant, hosts: readonly Host[]): (host: Host) => boolean {
  const tests = pod.spec.topologySpreadConstraints
    .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === "DoNotSchedule")
    .map((each) => {
      const eligible = hosts.filter(
        (host) => meetsAffinity(pod, host) && (host.open || each.nodeTaintsPolicy !== "Honor"),
      );
      const counts = countsByDomain(pod, each, eligible);
      const least = counts.size < each.minDomains ? 0 : Math.min(...counts.values());
      return ({ labels }: Host) => (counts.get(labels[each.topologyKey]) ?? Infinity) + 1 - least <= each.maxSkew;
    });
  return (host) => tests.every((test) => test(host));
}
