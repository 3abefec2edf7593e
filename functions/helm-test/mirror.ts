import { timestamp } from "../../shared/base/time.ts";
import { claimantOf, rivalOf } from "../../shared/controller/claim.ts";
import { recordEvent, type KubernetesEvent } from "../../shared/controller/kubernetes-events.ts";
import { mirrorRun } from "../../shared/controller/mirror.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { helmTestKind, type HelmTest } from "../../shared/kinds/helm-test/kind.ts";
import { isVerdict } from "../../shared/kinds/run.ts";
import type { KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { HELM_RELEASES, groupOf } from "../../shared/kubernetes/resources.ts";
import { latestSnapshot, releaseLocationOf, RESULT } from "./helm-release.ts";
import { warningEvents } from "./rules/verdict.ts";

/** Records a discovered run's Events, and puts its result on its HelmRelease, whose status is Flux's alone. */
export async function mirror(run: HelmTest, context: Context): Promise<void> {
  const { source: about, endedAt, status, spec } = run;
  if (!about) return;
  // Only the first hook's steps could tell the HelmRelease anything new.
  const midway = endedAt === undefined && status.hooks?.[0]?.uid !== undefined;
  if (spec.flux && !midway) {
    const claimant = await claimantOf(context);
    await mirrorRun(context, helmTestKind, run, HELM_RELEASES, (latest, object) =>
      rivalOf(object, claimant) === undefined ? resultPatch(latest, object) : undefined,
    );
  }
  if (endedAt === undefined) return;
  const cluster = await context.cluster();
  for (const event of eventsOf(run))
    await recordEvent(cluster, { ...event, about, at: endedAt, occasion: run.id, annotations: eventAnnotations(run) });
}

/** Returns no patch if Flux has moved to another revision, or if the object already shows a later verdict. */
function resultPatch({ id, spec, status, endedAt }: HelmTest, object: KubernetesObject): object | undefined {
  const outline = releaseLocationOf(object);
  const digest = spec.flux?.digest;
  if (!outline || latestSnapshot(outline)?.digest !== digest) return undefined;
  const shown = object.metadata.annotations ?? {};
  // While a revision is tested again, its last verdict stands.
  const standing = shown[RESULT.digest] === digest && isVerdict(shown[RESULT.result]);
  if (standing && (endedAt === undefined || Date.parse(shown[RESULT.endedAt] ?? "") > endedAt)) return undefined;

  const ended = endedAt !== undefined;
  const ready = status.conditions?.find(({ type }) => type === "Ready")?.status;
  // Without a `TestSuccess`, `Ready` only repeats that the release was made.
  const judged = status.conditions?.some(({ type }) => type === "TestSuccess");
  const annotations = {
    [RESULT.result]: ended ? status.phase : "Running",
    [RESULT.ready]: (judged ? ready : undefined) ?? "Unknown",
    [RESULT.revision]: String(spec.revision),
    [RESULT.digest]: digest,
    [RESULT.run]: id,
    [RESULT.hooks]: ended ? String(status.hooks?.filter(({ lastCompleted }) => lastCompleted).length ?? 0) : null,
    [RESULT.endedAt]: ended ? timestamp(endedAt) : null,
  };
  return { metadata: { annotations } };
}

function eventsOf(run: HelmTest): Pick<KubernetesEvent, "type" | "reason" | "message">[] {
  const { conditions, message = "" } = run.status;
  const said = conditions?.find(({ type }) => type === "TestSuccess") ?? {
    status: "False",
    reason: "TestFailed",
    message,
  };
  return [
    { type: said.status === "True" ? "Normal" : "Warning", reason: said.reason, message: said.message },
    ...warningEvents(run, run.status).map((remark) => ({
      type: "Warning" as const,
      reason: remark.type,
      message: remark.message,
    })),
  ];
}

function eventAnnotations({ spec: { flux }, status }: HelmTest): Record<string, string> {
  const chart = status.release?.chart ?? flux?.chart;
  const facts = {
    revision: chart?.version,
    token: flux?.configDigest,
    "app-version": chart?.appVersion,
    "oci-digest": flux?.ociDigest,
  };
  return Object.fromEntries(
    Object.entries(facts).flatMap(([key, value]) => (value ? [[`${groupOf(HELM_RELEASES)}/${key}`, value]] : [])),
  );
}
