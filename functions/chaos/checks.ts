import * as z from "zod";
import { InvalidInput } from "../../shared/base/errors.ts";
import { counted } from "../../shared/base/text.ts";
import { millisecondsOf, type Instant } from "../../shared/base/time.ts";
import { suggestion } from "../../shared/base/validation.ts";
import type { ChaosConfig } from "../../shared/config/chaos.ts";
import { namespacesOf } from "../../shared/config/lookup.ts";
import { labelSelector } from "../../shared/controller/discovery.ts";
import type { RunReader } from "../../shared/engine/reconciler.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { instanceLabels } from "../../shared/kinds/analysis-run/spec.ts";
import { drillKind, type Drill } from "../../shared/kinds/drill/kind.ts";
import type { PoolRef, Refusal } from "../../shared/kinds/drill/status.ts";
import { isVerdict, keyOf, type RunId } from "../../shared/kinds/run.ts";
import type { ObjectMeta } from "../../shared/kubernetes/cluster.ts";
import { isClusterError, listIfServed } from "../../shared/kubernetes/errors.ts";
import { ANALYSIS_RUNS, namespacesToQuery, NODES } from "../../shared/kubernetes/resources.ts";
import { pickCandidate, type VictimCandidate } from "./candidates.ts";
import type { ChaosCluster } from "./context.ts";
import { fetchGroups, type Group } from "./groups.ts";
import { guardAnalyses } from "./guard.ts";
import { readLease, type Lease } from "./lock.ts";
import { machineFinder, poolOf, type Machine, type PoolState } from "./pools/pool.ts";
import { DECKHOUSE_MACHINES, DECKHOUSE_NAMESPACE, DECKHOUSE_VICTIM, VICTIM } from "./resources.ts";
import { nodeProblem, nodeOf, type Node } from "./rules/nodes.ts";
import { refusalsFor } from "./rules/refusals.ts";
import { formatLocalTime, windowRefusal } from "./rules/schedule.ts";

/** Makes every check for a drill. Returns a node that it may take, or the reasons why there is none. */
export async function findVictim(
  run: Drill,
  target: ChaosCluster,
  requester: Requester,
  onlyUid?: string,
): Promise<(VictimCandidate & { readonly group: Group; readonly groupSize: number }) | Refusal[]> {
  const group = await findGroup(run.spec.group, target);
  if (Array.isArray(group)) return group;
  const refusals = await checkCluster(target, requester);
  if (refusals.length > 0) return refusals;
  const found = await checkGroup(group, target, { seed: run.id, only: onlyUid });
  return Array.isArray(found) ? found : { ...found, group };
}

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

interface VictimChoice {
  /** Seeds the random choice among the eligible nodes. */
  readonly seed: string;
  /** The UID of the only node to consider, when the checks are repeated. */
  readonly only?: string;
}

/** Runs the checks for one group, and returns an eligible node or the refusals. */
export async function checkGroup(
  group: Group,
  target: ChaosCluster,
  { seed, only }: VictimChoice,
): Promise<(VictimCandidate & { readonly groupSize: number }) | Refusal[]> {
  const state = await fetchGroupState(group.pool, target);
  const refusals = [...groupStateRefusals(state), ...(await guardRefusals(group, target))];
  if (refusals.length > 0) return refusals;
  const members = state.members.filter(({ node }) => only === undefined || node.uid === only);
  if (members.length === 0) return [{ check: "whole", message: "the chosen node has left the group" }];
  const picked = await pickCandidate(members, seed, target);
  return Array.isArray(picked) ? picked : { ...picked, groupSize: state.members.length };
}

async function guardRefusals({ guard }: Group, target: ChaosCluster): Promise<Refusal[]> {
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
  const locked = `the lock is held${lease.victim ? ` for node ${lease.victim}` : ""} by ${lease.holder ?? ""}${state}`;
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

/** Refuses a drill while another node is a victim, or while an analysis is running, anywhere in the cluster. */
export async function activityRefusals(target: ChaosCluster, requester: Requester): Promise<Refusal[]> {
  return [
    ...refusalsFor("victim", await otherVictims(target, requester), "there is a victim already: "),
    ...refusalsFor("analysis", await analyses(target, requester), "a release is being judged by "),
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

/** Finds running analyses in the cluster as well as in the store, since a laptop cannot see the stack's runs. */
async function analyses({ cluster, settings, context }: ChaosCluster, { runs, parent }: Requester): Promise<string[]> {
  if (!settings.analysis) return [];
  const found = new Set<string>();
  for await (const run of runs?.live(analysisRunKind, cluster.name) ?? []) {
    // A guard is not judging a release, and a Verification runs an analysis beside its own drill on purpose.
    if (run.parent && (run.parent === parent || keyOf(run.parent).kind === drillKind.name)) continue;
    found.add(`AnalysisRun ${keyOf(run.id).namespace}/${keyOf(run.id).name}`);
  }
  const selector = labelSelector(instanceLabels(context.config));
  for (const namespace of namespacesToQuery(ANALYSIS_RUNS, namespacesOf(settings))) {
    for await (const { metadata, status } of listIfServed(
      cluster.list(ANALYSIS_RUNS, { namespace, labelSelector: selector }),
    )) {
      if (!isVerdict(phaseSchema.parse(status)?.phase))
        found.add(`AnalysisRun ${metadata.namespace ?? ""}/${metadata.name}`);
    }
  }
  return [...found];
}

export interface Member {
  readonly node: Node;
  readonly machine?: Machine;
}

/** A group as its pool and its Nodes show it. `problems` is empty only if both say that it is whole. */
interface GroupState extends PoolState {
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

function groupStateRefusals({ size, members, problems, freezes }: GroupState): Refusal[] {
  if (size === undefined) return refusalsFor("group", problems);
  const tooSmall = problems.length === 0 && members.length < 2;
  return [
    ...refusalsFor("freeze", freezes),
    ...refusalsFor("whole", problems, "the group is not whole: "),
    ...refusalsFor(
      "whole",
      tooSmall ? [`the group has ${counted(members.length, "node")}, and needs two to spare one`] : [],
    ),
  ];
}
