import * as z from "zod";
import { InvalidInput } from "../../shared/base/errors.ts";
import { counted } from "../../shared/base/text.ts";
import { millisecondsOf, type Instant } from "../../shared/base/time.ts";
import { listOf, suggestion } from "../../shared/base/validation.ts";
import type { ChaosConfig } from "../../shared/config/chaos.ts";
import type { RunReader } from "../../shared/engine/reconciler.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { instanceLabels } from "../../shared/kinds/analysis-run/spec.ts";
import { drillKind } from "../../shared/kinds/drill/kind.ts";
import type { PoolRef, Refusal } from "../../shared/kinds/drill/status.ts";
import { isVerdict, keyOf, type RunId } from "../../shared/kinds/run.ts";
import type { ObjectMeta } from "../../shared/kubernetes/cluster.ts";
import { isClusterError, listIfServed } from "../../shared/kubernetes/errors.ts";
import { ANALYSIS_RUNS, NODES, ROLLOUTS } from "../../shared/kubernetes/resources.ts";
import type { ChaosCluster } from "./context.ts";
import { fetchGroups, type Group } from "./groups.ts";
import { guardAnalyses } from "./guard.ts";
import { lockedFor, readLease, type Lease } from "./lock.ts";
import { machineFinder, poolOf, type Machine, type PoolState } from "./pools/pool.ts";
import { DECKHOUSE_MACHINES, DECKHOUSE_NAMESPACE, DECKHOUSE_VICTIM, VICTIM } from "./resources.ts";
import { nodeProblem, nodeOf, type Node } from "./rules/nodes.ts";
import { refusalsFor } from "./rules/refusals.ts";
import { formatLocalTime, windowRefusal } from "./rules/schedule.ts";

/** Returns the group of this name if it has opted in, and otherwise the refusal. */
export async function findGroup(name: string, target: ChaosCluster): Promise<Group | Refusal[]> {
  const groups = await fetchGroups(target);
  const group = groups.find((candidate) => candidate.name === name);
  if (group) return "skipped" in group.schedule ? [group.schedule.skipped] : group;
  const hint = suggestion(name, groups);
  return [{ check: "group", message: `no group "${name}" has opted in.${hint}` }];
}

/** The checks that are the same for every group. */
export async function checkCluster(target: ChaosCluster, requester: Requester): Promise<Refusal[]> {
  const now = target.context.now();
  const closed = windowRefusal(target.chaos, now);
  return [
    ...(closed ? [closed] : []),
    ...leaseRefusals(await readLease(target.cluster), target.chaos, now, requester.holder),
    ...(await activityRefusals(target, requester)),
  ];
}

export async function guardRefusals({ guard }: Group, target: ChaosCluster): Promise<Refusal[]> {
  try {
    await guardAnalyses(guard, target);
    return [];
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return [{ check: "guard", message: error.message }];
  }
}

/** The drill that the checks are made for, if any. Its own lock, cordon and guards do not count against it. */
interface Requester {
  readonly holder?: string;
  readonly parent?: RunId;
  readonly runs?: RunReader;
}

export function pauseRefusals({ paused }: Lease): Refusal[] {
  return refusalsFor("pause", paused === undefined ? [] : [`chaos is paused${paused ? ` (${paused})` : ""}`]);
}

export function leaseRefusals(lease: Lease, chaos: ChaosConfig, now: Instant, holder?: string): Refusal[] {
  const state =
    lease.holderEnded === undefined ? "" : ', which has ended without seeing it recover, until "chaos resume"';
  const locked = `the lock is held${lockedFor(lease)} by ${lease.holder ?? ""}${state}`;
  const rested = coolDownEnd(lease, chaos);
  return [
    ...pauseRefusals(lease),
    ...refusalsFor("lock", lease.holder === undefined || lease.holder === holder ? [] : [locked]),
    ...refusalsFor("cool-down", rested > now ? [`the cool-down lasts until ${formatLocalTime(chaos, rested)}`] : []),
  ];
}

export function coolDownEnd({ coolingSince = "" }: Lease, { coolDown }: ChaosConfig): Instant {
  return Date.parse(coolingSince) + millisecondsOf(coolDown) || 0;
}

/** Refuses a drill while another node is a victim, or while a release is being judged, anywhere in the cluster. */
export async function activityRefusals(target: ChaosCluster, requester: Requester): Promise<Refusal[]> {
  return [
    ...refusalsFor("victim", await otherVictims(target, requester), "there is a victim already: "),
    ...refusalsFor("analysis", await analyses(target, requester), "a release is being judged by "),
    ...refusalsFor("analysis", await rollouts(target), "a release is under way in "),
  ];
}

async function otherVictims({ cluster, chaos }: ChaosCluster, { holder }: Requester): Promise<string[]> {
  const markOf = ({ labels = {}, annotations = {} }: ObjectMeta): string | undefined =>
    holder !== undefined && annotations[VICTIM] === holder
      ? undefined
      : [VICTIM, DECKHOUSE_VICTIM].find((key) => key in labels || key in annotations);
  const found: string[] = [];
  for await (const { metadata } of cluster.list(NODES, { metadataOnly: true })) {
    const mark = markOf(metadata);
    if (mark) found.push(`node ${metadata.name} is marked ${mark}`);
  }
  if (!chaos.deckhouse) return found;
  const selection = { namespace: DECKHOUSE_NAMESPACE, metadataOnly: true };
  for await (const { metadata } of listIfServed(cluster.list(DECKHOUSE_MACHINES, selection))) {
    const mark = markOf(metadata);
    if (mark) found.push(`Machine ${metadata.name} is marked ${mark}`);
    else if (metadata.deletionTimestamp !== undefined) found.push(`Machine ${metadata.name} is being deleted`);
  }
  return found;
}

const phaseSchema = z.object({ phase: z.string().optional() }).optional();

/**
 * Finds running analyses in the cluster, whichever controller runs them, as well as in the store. One that never ends
 * and belongs to nothing, as a cancelled pipeline leaves behind, would block every drill, and so does not count.
 */
async function analyses({ cluster, settings, context }: ChaosCluster, { runs, parent }: Requester): Promise<string[]> {
  const found = new Set<string>();
  for await (const { id, parent: its } of (settings.analysis && runs?.live(analysisRunKind, cluster.name)) ?? []) {
    // A guard is not judging a release, and a Verification runs an analysis beside its own drill on purpose.
    if (its && (its === parent || keyOf(its).kind === drillKind.name)) continue;
    const run = await runs?.get(analysisRunKind, id);
    // One that stands for an object is found in the cluster, with its owner.
    if (!run || run.source || run.endedAt !== undefined) continue;
    if (its || run.deadline !== undefined || !isEndless(run.spec))
      found.add(`AnalysisRun ${keyOf(id).namespace}/${keyOf(id).name}`);
  }
  const ours = Object.entries(instanceLabels(context.config));
  for await (const { metadata, spec, status } of listIfServed(cluster.list(ANALYSIS_RUNS))) {
    const phase = phaseSchema.parse(status)?.phase;
    // Another controller's run with no phase may have no controller at all.
    const isWanted = phase || ours.every(([key, value]) => metadata.labels?.[key] === value);
    if (isWanted && !isVerdict(phase) && (metadata.ownerReferences?.length || !isEndless(spec)))
      found.add(`AnalysisRun ${metadata.namespace ?? ""}/${metadata.name}`);
  }
  return [...found];
}

const metricsSchema = z.object({
  metrics: listOf(z.object({ interval: z.unknown().optional(), count: z.unknown().optional() })),
});

/** As in Argo, a metric with an interval and no count goes on until it is stopped. */
function isEndless(spec: unknown): boolean {
  const metrics = metricsSchema.safeParse(spec).data?.metrics ?? [];
  return metrics.some(({ interval, count }) => Boolean(interval) && Number(count ?? 0) === 0);
}

const rolloutSchema = z
  .object({ stableRS: z.string().optional(), currentPodHash: z.string().optional(), abort: z.boolean().optional() })
  .prefault({});

/** The Rollouts whose new revision is neither promoted nor aborted, even if no analysis is running at this step. */
async function rollouts({ cluster }: ChaosCluster): Promise<string[]> {
  const found: string[] = [];
  for await (const { metadata, status } of listIfServed(cluster.list(ROLLOUTS))) {
    const { stableRS, currentPodHash, abort } = rolloutSchema.parse(status);
    if (stableRS && currentPodHash && stableRS !== currentPodHash && !abort)
      found.push(`Rollout ${metadata.namespace ?? ""}/${metadata.name}`);
  }
  return found;
}

export interface Member {
  readonly node: Node;
  readonly machine?: Machine;
}

/** A group as its pool and its Nodes show it. `problems` is empty only if both say that it is whole. */
export interface GroupState extends PoolState {
  readonly members: readonly Member[];
}

export async function fetchGroupState(ref: PoolRef, target: ChaosCluster, holder?: string): Promise<GroupState> {
  const pool = poolOf(ref, target);
  const state = await pool.inspect().catch((error: unknown): PoolState => {
    if (!isClusterError(error, "NotServed")) throw error;
    return { machines: [], problems: [error.message], freezes: [] };
  });
  if (state.size === undefined) return { ...state, members: [] };

  const machineOf = machineFinder(state.machines);
  const members: Member[] = [];
  for await (const object of target.cluster.list(NODES, { labelSelector: pool.nodeSelector })) {
    const node = nodeOf(object);
    const machine = machineOf(node);
    if (machine ?? pool.nodeSelector) members.push({ node, machine });
  }
  const problems = [
    ...state.problems,
    ...(members.length === state.size
      ? []
      : [`it has ${counted(members.length, "Node")} and should have ${state.size}`]),
    ...members.flatMap(({ node }) => nodeProblem(node, holder) ?? []),
  ];
  return { ...state, members, problems };
}
