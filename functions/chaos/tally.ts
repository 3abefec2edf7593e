// What `podless report` learns of drills: each one's result, and which of the cluster's workloads any has disturbed.

import { messageOf } from "../../shared/base/errors.ts";
import { Conflict, retryOnConflict } from "../../shared/base/retry.ts";
import { truncate } from "../../shared/base/text.ts";
import { DAY, HOUR, MINUTE, SECOND, timestamp, type Instant } from "../../shared/base/time.ts";
import { namespacesOf, requireCluster } from "../../shared/config/lookup.ts";
import {
  DRILL_TALLIES,
  shortDigest,
  tally,
  WORKLOAD_LISTS,
  workloadListKey,
  type DrillFigures,
  type WorkloadList,
} from "../../shared/controller/tallies.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import type { Drill } from "../../shared/kinds/drill/kind.ts";
import type { DrillStatus } from "../../shared/kinds/drill/status.ts";
import type { DrillCounts } from "../../shared/kinds/report.ts";
import { keyOf } from "../../shared/kinds/run.ts";
import { namespacesToQuery, PODS } from "../../shared/kubernetes/resources.ts";
import { workloadOf } from "./rules/pods.ts";

/** A request may name any group, and a record has a size limit. */
const MAX_GROUPS = 500;
const OTHER_GROUPS = "(others)";
const MAX_LIST_CHARS = 200_000;
const MAX_DRILLED = 8000;
const MAX_LISTING_TIME = 20 * SECOND;
/** The time of day, in UTC, of the one tick that lists the workloads. */
const LISTING_TIME = 3 * HOUR + 17 * MINUTE;

/** Counts a drill that has its verdict. It is safe to repeat. */
export async function tallyDrill(run: Drill, context: Context): Promise<void> {
  if (run.endedAt === undefined) return;
  const { cluster } = keyOf(run.id);
  await tally(context.records, DRILL_TALLIES, run, (figures) => withDrill(run, figures));

  const { phase, pods = [] } = run.status;
  const tested = phase === "Successful" || phase === "Failed" ? pods.filter(({ moved }) => moved) : [];
  const marks = tested.flatMap(({ workload }) => (workload === undefined ? [] : shortDigest(workload)));
  const list = await changeList(cluster, context, ({ drilled }) =>
    marks.every((mark) => drilled.includes(mark))
      ? undefined
      : { drilled: [...new Set([...drilled, ...marks])].slice(-MAX_DRILLED) },
  );
  // A new installation's first report should not have to wait for the night.
  if (list.listedAt !== undefined || !run.status.victim) return;
  await listWorkloads(cluster, context).catch((error: unknown) =>
    context.log.warn("the workloads could not be listed", { error: messageOf(error) }),
  );
}

function withDrill(
  { spec, status }: Drill,
  { groups, refusals }: DrillFigures = { groups: [], refusals: [] },
): DrillFigures {
  const hasRoom = groups.length < MAX_GROUPS || groups.some(({ group }) => group === spec.group);
  const name = hasRoom ? spec.group : OTHER_GROUPS;
  const before = groups.find(({ group }) => group === name) ?? { group: name, recoverySeconds: [] };
  const [result, seconds] = [resultOf(status), status.recoverySeconds];
  const after = {
    ...before,
    ...(status.victim && { fault: status.victim.fault ?? "drain" }),
    [result]: (before[result] ?? 0) + 1,
    recoverySeconds: [...before.recoverySeconds, ...(result === "passed" && seconds !== undefined ? [seconds] : [])],
  };
  const reasons = new Map(status.refusals?.map(({ check, message }) => [check, truncate(message, 300)]));
  return {
    groups: [...groups.filter((each) => each !== before), after],
    refusals: [
      ...refusals.filter(({ check }) => !reasons.has(check)),
      ...[...reasons].map(([check, latest]) => {
        return { check, latest, count: (refusals.find((each) => each.check === check)?.count ?? 0) + 1 };
      }),
    ],
  };
}

function resultOf({ phase, outcome }: DrillStatus): keyof DrillCounts {
  if (phase === "Successful") return "passed";
  if (phase === "Failed") return "failed";
  if (phase === "Error") return "error";
  return outcome === "Refused" ? "refused" : outcome === "DryRun" ? "dryRun" : "inconclusive";
}

export function isListingTime(minute: Instant): boolean {
  return minute % DAY === LISTING_TIME;
}

/** Stores the names of the workloads that have pods in the cluster's namespaces. The API cannot ask a cluster itself. */
export async function listWorkloads(name: string, context: Context): Promise<void> {
  const listedAt = context.now();
  const names = new Set<string>();
  let [chars, partial] = [0, false];
  for await (const workload of workloadsIn(name, context)) {
    partial = chars > MAX_LIST_CHARS || context.now() > listedAt + MAX_LISTING_TIME;
    if (partial) break;
    if (workload === undefined || names.has(workload)) continue;
    names.add(workload);
    chars += workload.length + '"",'.length;
  }
  await changeList(name, context, () => ({ listedAt: timestamp(listedAt), partial, names: [...names].sort() }));
}

/** The workload of each pod, if it has one. */
async function* workloadsIn(name: string, context: Context): AsyncIterable<string | undefined> {
  const cluster = await context.cluster(name);
  for (const namespace of namespacesToQuery(PODS, namespacesOf(requireCluster(context.config, name))))
    for await (const { metadata } of cluster.list(PODS, { namespace, metadataOnly: true })) yield workloadOf(metadata);
}

function changeList(
  cluster: string,
  { records }: Context,
  change: (list: WorkloadList) => Partial<WorkloadList> | undefined,
): Promise<WorkloadList> {
  const key = workloadListKey(cluster);
  return retryOnConflict(async () => {
    const stored = await records.get(WORKLOAD_LISTS, key);
    const list = stored?.value ?? { names: [], drilled: [] };
    const changed = change(list);
    if (!changed || (await records.put(WORKLOAD_LISTS, key, { ...list, ...changed }, { expected: stored?.revision })))
      return list;
    return new Conflict("the list of workloads keeps changing");
  });
}
