import type { KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { JOBS } from "../../../shared/kubernetes/resources.ts";
import { digest } from "../../../shared/base/digest.ts";
import { isObject } from "../../../shared/base/json.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { keyOf, type Run } from "../../../shared/kinds/run.ts";
import type { ProviderContext } from "./provider.ts";

const UID_LABEL = "analysisrun.argoproj.io/uid";
const METRIC_ANNOTATION = "analysisrun.argoproj.io/metric-name";
/** A Job's name becomes a label of its Pods. */
const MAX_NAME_CHARS = 63;
/** We poll, so a Job must outlast its end long enough to be seen, through a retry or two. */
const MIN_TTL_SECONDS = 300;
/** A run that no object stands for cannot own its Jobs, and nothing else would ever delete them. */
const OWNERLESS_TTL_SECONDS = 24 * 60 * 60;

type JobOwner = Pick<Run, "id" | "source">;
type JobTarget = Pick<ProviderContext, "run" | "metric" | "taken">;

/** Selects a run's Jobs, and their Pods. */
export function jobSelector(run: JobOwner): string {
  return `${UID_LABEL}=${uidOf(run)}`;
}

/** `<run's UID>.<metric>.<number of the measurement>`, as Argo names it. */
export function jobName({ run, metric, taken }: JobTarget): string {
  const named = (middle: string): string => `${uidOf(run)}.${middle}.${taken + 1}`;
  const isPlain = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(metric.name);
  if (isPlain && named(metric.name).length <= MAX_NAME_CHARS) return named(metric.name);
  // Argo only shortens the name, so two metrics that start alike share one Job, and one's result passes both.
  const suffix = digest([metric.name], 8);
  const slug = metric.name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-/, "");
  const stem = slug.slice(0, Math.max(0, MAX_NAME_CHARS - named(`-${suffix}`).length));
  return named(stem === "" ? suffix : `${stem}-${suffix}`);
}

/** Whether this Job was made for this metric of this run. A name alone can be anyone's. */
export function isJobOf({ metadata }: KubernetesObject, { run, metric }: Omit<JobTarget, "taken">): boolean {
  return metadata.labels?.[UID_LABEL] === uidOf(run) && metadata.annotations?.[METRIC_ANNOTATION] === metric.name;
}

/** Of the metric's `metadata` only labels and annotations are used: a spec chooses neither name nor namespace. */
export function jobManifest(jobName: string, { metadata, spec }: ProviderConfig<"job">, target: JobTarget): object {
  const { run, metric } = target;
  const { namespace, name } = keyOf(run.id);
  const ours = { [UID_LABEL]: uidOf(run) };
  const template = fieldsOf(spec.template);
  const podMetadata = fieldsOf(template.metadata);
  const ttl = spec.ttlSecondsAfterFinished ?? (run.source ? undefined : OWNERLESS_TTL_SECONDS);
  return {
    apiVersion: JOBS.apiVersion,
    kind: JOBS.kind,
    metadata: {
      name: jobName,
      namespace,
      labels: { ...metadata?.labels, ...ours },
      annotations: {
        ...metadata?.annotations,
        "analysisrun.argoproj.io/name": name,
        "analysisrun.argoproj.io/namespace": namespace,
        [METRIC_ANNOTATION]: metric.name,
      },
      ownerReferences: run.source && [
        { apiVersion: run.source.apiVersion, kind: run.source.kind, name, uid: run.source.uid, controller: true },
      ],
    },
    spec: {
      ...spec,
      ttlSecondsAfterFinished: typeof ttl === "number" ? Math.max(ttl, MIN_TTL_SECONDS) : ttl,
      template: { ...template, metadata: { ...podMetadata, labels: { ...fieldsOf(podMetadata.labels), ...ours } } },
    },
  };
}

function uidOf({ id, source }: JobOwner): string {
  return source?.uid ?? digest([id]);
}

function fieldsOf(value: unknown): Readonly<Record<string, unknown>> {
  return isObject(value) ? value : {};
}
