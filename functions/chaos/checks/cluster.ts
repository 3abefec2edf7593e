import * as z from "zod";
import type { ObjectMeta } from "../../../shared/cluster/cluster.ts";
import { ANALYSIS_RUNS, NODES } from "../../../shared/cluster/resources.ts";
import { namespacesToQuery } from "../../../shared/cluster/rights.ts";
import type { ChaosConfig } from "../../../shared/config/chaos.ts";
import { namespacesOf } from "../../../shared/config/lookup.ts";
import type { RunReader } from "../../../shared/engine/reconciler.ts";
import { analysisRunKind } from "../../../shared/kinds/analysis-run/kind.ts";
import { INSTANCE_LABEL } from "../../../shared/kinds/analysis-run/ownership.ts";
import { drillKind, type Refusal } from "../../../shared/kinds/drill.ts";
import { keyOf, type RunId } from "../../../shared/kinds/run-id.ts";
import { isVerdict } from "../../../shared/kinds/run.ts";
import { millisecondsOf } from "../../../shared/units/duration.ts";
import type { Instant } from "../../../shared/units/time.ts";
import { listIfServed } from "../groups.ts";
import type { Lease } from "../lease.ts";
import { DECKHOUSE_NAMESPACE, DECKHOUSE_VICTIM, VICTIM } from "../names.ts";
import { DECKHOUSE_MACHINES } from "../resources.ts";
import { formatLocalTime } from "../rules/windows.ts";
import { refusalsFor } from "../rules/wording.ts";
import type { ChaosCluster } from "../site.ts";

/** The drill that asks, if one does. What is its own does not stand in its way. */
export interface Requester {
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

/** What else is going on in the cluster, in whichever group. */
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
  for await (const { metadata } of listIfServed(cluster, DECKHOUSE_MACHINES, selection)) {
    const mark = markOf(metadata);
    if (mark) found.push(`Machine ${metadata.name} is marked ${mark}`);
    else if (metadata.deletionTimestamp !== undefined) found.push(`Machine ${metadata.name} is being deleted`);
  }
  return found;
}

const phaseSchema = z.object({ phase: z.string().optional() }).optional();

/** From the cluster as well as from the store, since a laptop does not see the stack's runs. */
async function analyses({ cluster, settings, context }: ChaosCluster, { runs, parent }: Requester): Promise<string[]> {
  if (!settings.analysis) return [];
  const found = new Set<string>();
  for await (const run of runs?.live(analysisRunKind, cluster.name) ?? []) {
    // A guard judges no release, and a Verification that runs an analysis beside its drill means to.
    if (run.parent && (run.parent === parent || keyOf(run.parent).kind === drillKind.name)) continue;
    found.add(`AnalysisRun ${keyOf(run.id).namespace}/${keyOf(run.id).name}`);
  }
  const labelSelector = `${INSTANCE_LABEL}=${context.config.instanceId}`;
  for (const namespace of namespacesToQuery(ANALYSIS_RUNS, namespacesOf(settings))) {
    for await (const { metadata, status } of listIfServed(cluster, ANALYSIS_RUNS, { namespace, labelSelector })) {
      if (!isVerdict(phaseSchema.parse(status)?.phase))
        found.add(`AnalysisRun ${metadata.namespace ?? ""}/${metadata.name}`);
    }
  }
  return [...found];
}
