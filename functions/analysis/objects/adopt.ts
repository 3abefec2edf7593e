import type { KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { InvalidInput } from "../../../shared/errors.ts";
import { analysisRunKind } from "../../../shared/kinds/analysis-run/kind.ts";
import { NO_DATA_ANNOTATION } from "../../../shared/kinds/analysis-run/no-data.ts";
import { parseRunSpec, type AnalysisSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import { TIMEOUT_ANNOTATION, timeoutSchema } from "../../../shared/kinds/manifest.ts";
import { NONE, runId, type RunId } from "../../../shared/kinds/run-id.ts";
import type { NewRun, Owner } from "../../../shared/kinds/run.ts";
import { parse } from "../../../shared/parse.ts";
import { truncate } from "../../../shared/text.ts";
import { millisecondsOf } from "../../../shared/units/duration.ts";
import type { Instant } from "../../../shared/units/time.ts";
import { QUERY_CLUSTER_ANNOTATION } from "../rules/query-cluster.ts";
import { shortMessage } from "../rules/trim.ts";
import { argoOwnerOf, identityOf } from "./ours.ts";

const STAGE_LABEL = "kargo.akuity.io/stage";
const REVISION_ANNOTATION = "rollout.argoproj.io/revision";
/** Labels go into every event, and Kubernetes does not limit their number. */
const MAX_LABELS = 24;
const MAX_ANNOTATION_CHARS = 8192;

/** The UID is the occasion, so an object made again under the same name is another run. */
export function runIdOf(cluster: string, { metadata: { namespace = NONE, name, uid } }: KubernetesObject): RunId {
  return runId({ cluster, namespace, kind: analysisRunKind.name, name, occasion: uid });
}

/** The run that stands for an AnalysisRun object. */
export function runFor(cluster: string, object: KubernetesObject, now: Instant): NewRun<AnalysisSpec> {
  const { labels = {}, annotations = {} } = object.metadata;
  const owner = ownerOf(object);
  const { data: timeout } = timeoutSchema.safeParse(annotations[TIMEOUT_ANNOTATION]);
  const kept = (key: string, length: number): string | undefined =>
    annotations[key] && truncate(annotations[key], length);
  const settings = [NO_DATA_ANNOTATION, QUERY_CLUSTER_ANNOTATION].flatMap((key) => {
    const value = kept(key, MAX_ANNOTATION_CHARS);
    return value === undefined ? [] : [[key, value] as const];
  });
  return {
    id: runIdOf(cluster, object),
    spec: specOf(object),
    startedBy: owner ? `${owner.kind} ${owner.name}` : "an AnalysisRun object",
    source: identityOf(object),
    owner,
    revision: kept(REVISION_ANNOTATION, 63),
    labels: Object.fromEntries(Object.entries(labels).slice(0, MAX_LABELS)),
    annotations: Object.fromEntries(settings),
    deadline: timeout === undefined ? undefined : now + millisecondsOf(timeout),
  };
}

/** What cannot be read becomes a spec that ends its run as Error. */
export function specOf(object: KubernetesObject): AnalysisSpec {
  try {
    parse(timeoutSchema, object.metadata.annotations?.[TIMEOUT_ANNOTATION], [
      "metadata",
      "annotations",
      TIMEOUT_ANNOTATION,
    ]);
    return parseRunSpec(object.spec);
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return { metrics: [], refusal: shortMessage(error.message) };
  }
}

function ownerOf(object: KubernetesObject): Owner | undefined {
  const { namespace, labels } = object.metadata;
  const controller = argoOwnerOf(object);
  if (controller) return { kind: controller.kind, namespace, name: truncate(controller.name, 253) };
  const stage = labels?.[STAGE_LABEL];
  return stage ? { kind: "Stage", namespace, name: stage } : undefined;
}
