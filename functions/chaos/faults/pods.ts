// The fault `pods`, which kills some of one workload's pods, and never all of them.

import { digest } from "../../../shared/base/digest.ts";
import { counted } from "../../../shared/base/text.ts";
import { parseDrillWorkload } from "../../../shared/config/chaos.ts";
import type { PodsVictim, Refusal } from "../../../shared/kinds/drill/status.ts";
import type { PodsTarget } from "../groups.ts";
import { budgetReader, fetchWorkloadPods, podSorter } from "../readers.ts";
import { unrecoveredWorkloads } from "../recovery.ts";
import { budgetBlocker } from "../rules/budgets.ts";
import { isServing, podTitle, type Pod } from "../rules/pods.ts";
import { firstFew, refusalsFor } from "../rules/refusals.ts";
import { inWords } from "../status.ts";
import type { Fault } from "./fault.ts";

const MAX_PODS = 300;

export const podsFault: Fault<PodsTarget, PodsVictim> = {
  course: ["checking", "killing", "recovering"],
  maxPods: MAX_PODS,

  async choose({ workload, count, graceful }, target, { seed, chosen }) {
    const all = await fetchWorkloadPods(target.cluster, parseDrillWorkload(workload));
    const wanted = chosen?.pods.length ?? podsToKill(count, all.length);
    const refusals = workloadRefusals(workload, all, wanted);
    if (refusals.length > 0) return refusals;

    const candidates = all.filter(({ uid }) => !chosen || chosen.pods.includes(uid));
    if (candidates.length < wanted) return [{ check: "whole", message: "a chosen pod has been replaced meanwhile" }];
    const { toEvict, staying, protections } = await podSorter(target)(candidates);
    const rank = ({ uid }: Pod): string => digest([seed, uid], 12);
    const pods = [...toEvict, ...staying].sort((a, b) => (rank(a) < rank(b) ? -1 : 1)).slice(0, wanted);
    if (pods.length < wanted) return refusalsFor("protected", protections);
    const blocker = budgetBlocker(pods, await budgetReader(target.cluster)(pods), { taker: "the drill would kill" });
    if (blocker) return [{ check: "budget", message: blocker }];

    const summary = `${wanted} of the ${all.length} pods of ${workload}`;
    const effect = `${summary} would have been killed${graceful ? "" : " at once"}`;
    return { victim: { fault: "pods", workload, graceful }, pods, summary, effect };
  },

  async fetchPods({ victim, status, connect }) {
    const target = await connect();
    const all = await fetchWorkloadPods(target.cluster, parseDrillWorkload(victim.workload));
    const isChosen = ({ uid }: Pod): boolean => status.pods?.some((pod) => pod.uid === uid) ?? false;
    const { toEvict, staying, terminating, protections } = await podSorter(target)(all.filter(isChosen));
    const left = [...toEvict, ...staying];
    if (protections.length > 0) return { reason: firstFew(protections) };
    if (left.length > 0 && !all.some((pod) => !isChosen(pod) && isServing(pod)))
      return { reason: `no other pod of ${victim.workload} is Ready any more` };
    return { toEvict: left, staying: [], terminating };
  },

  fetchUnrecovered: async ({ status, connect }) => unrecoveredWorkloads((await connect()).cluster, status.workloads),

  describePass: ({ victim, status: { pods = [], recoverySeconds = 0 } }) =>
    `recovered from the loss of ${counted(pods.length, "pod")} of ${victim.workload} in ${inWords(recoverySeconds)}`,
};

/** A share is rounded down, but to no less than one pod. */
function podsToKill(count: number | string, replicas: number): number {
  if (typeof count === "number") return count;
  return Math.min(MAX_PODS, Math.max(1, Math.floor((replicas * Number.parseInt(count)) / 100)));
}

function workloadRefusals(workload: string, pods: readonly Pod[], wanted: number): Refusal[] {
  if (pods.length === 0) return [{ check: "select", message: `no pod belongs to ${workload}` }];
  const problems = [
    ...pods
      .filter((pod) => !isServing(pod))
      .map((pod) => `${podTitle(pod)} is ${pod.terminating ? "terminating" : "not Ready"}`),
    ...(new Set(pods.map(({ controller }) => controller?.uid)).size > 1 ? ["it is being rolled out"] : []),
  ];
  if (problems.length > 0) return refusalsFor("whole", problems, `${workload} is not whole: `);
  const message = `${workload} has ${counted(pods.length, "pod")}, so killing ${wanted} would leave none`;
  return wanted < pods.length ? [] : [{ check: "replicas", message }];
}
