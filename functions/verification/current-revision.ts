import { digest } from "../../shared/base/digest.ts";
import { truncate } from "../../shared/base/text.ts";
import { isOptedIn, orphaned } from "../../shared/controller/ownership.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { latestRevision } from "../../shared/helm/storage.ts";
import { revisionsIn } from "../../shared/kargo/freight.ts";
import { readStage } from "../../shared/kargo/stage.ts";
import type { Stop } from "../../shared/kinds/run.ts";
import type { Verification } from "../../shared/kinds/verification/kind.ts";
import {
  sourceTitle,
  type NamedSource,
  type Trigger,
  type TriggerSource,
} from "../../shared/kinds/verification/spec.ts";
import type { Cluster } from "../../shared/kubernetes/cluster.ts";
import { ifServed } from "../../shared/kubernetes/errors.ts";
import { STAGES } from "../../shared/kubernetes/resources.ts";
import { POD_CONTROLLERS } from "../../shared/kubernetes/workloads.ts";
import { readPodController } from "../../shared/workloads/pod-controller.ts";

/** This is longer than an argument may be, so a value that was truncated is then rejected. */
const MAX_VALUE_CHARS = 300;

export interface CurrentRevision extends Trigger {
  /** Whether it is deployed and can be verified, rather than still arriving or failed. */
  readonly ready: boolean;
}

/** What a Stage or a release is at now, if anything. */
export function fetchCurrentRevision(source: NamedSource, cluster: Cluster): Promise<CurrentRevision | undefined> {
  return source.kind === "Stage" ? fetchStageRevision(source, cluster) : fetchReleaseRevision(source, cluster);
}

/**
 * Returns a stop if the trigger's source has moved on. Every step checks this, since the resync can be a minute late
 * and the run must not pass meanwhile.
 */
export async function stopIfSuperseded(
  { spec: { trigger } }: Verification,
  context: Context,
): Promise<Stop | undefined> {
  if (!trigger) return undefined;
  const { source, identity } = trigger;
  const cluster = await context.cluster();
  if (source.kind === "Workload") {
    const object = await ifServed(cluster.get(POD_CONTROLLERS[source.type], source));
    if (!object || !isOptedIn(object, source.selector))
      return orphaned(`${sourceTitle(source)} is gone, or no longer has its labels`);
    return readPodController(source.type, object).identity === identity ? undefined : supersededByRollout(source);
  }
  const seen = await fetchCurrentRevision(source, cluster);
  if (!seen) return orphaned(`${sourceTitle(source)} is gone or empty`);
  return seen.identity === identity ? undefined : supersededBy(seen);
}

export function supersededByRollout(source: TriggerSource): Stop {
  return { cause: "superseded", message: `superseded by a newer rollout of ${sourceTitle(source)}` };
}

export function supersededBy({ source, args: { revision, freight } }: Trigger): Stop {
  const newer = freight === undefined ? `revision ${revision}` : `Freight ${freight}`;
  return { cause: "superseded", message: `superseded by ${newer} of ${sourceTitle(source)}` };
}

async function fetchStageRevision(source: TriggerSource, cluster: Cluster): Promise<CurrentRevision | undefined> {
  const object = await ifServed(cluster.get(STAGES, source));
  if (!object) return undefined;
  const { collection, promoted, state } = readStage(object);
  if (!collection || !promoted) return undefined;
  const [revision = promoted.name] = revisionsIn(promoted);
  return {
    source,
    identity: digest([object.metadata.uid, ...collection.freight.map(({ name }) => name).sort()]),
    args: { revision: truncate(revision, MAX_VALUE_CHARS), freight: truncate(promoted.name, MAX_VALUE_CHARS) },
    ready: state.is !== "unsettled",
  };
}

async function fetchReleaseRevision(
  source: TriggerSource & { kind: "Release" },
  cluster: Cluster,
): Promise<CurrentRevision | undefined> {
  const latest = await latestRevision(cluster, { ...source, release: source.name });
  if (!latest || latest.status.startsWith("uninstall")) return undefined;
  const args = { revision: String(latest.version) };
  return { source, identity: latest.uid, args, ready: latest.status === "deployed" };
}
