// The `workloads` trigger: a Verification for each rollout of every workload that has its labels.

import { digest } from "../../shared/base/digest.ts";
import { truncate } from "../../shared/base/text.ts";
import { MINUTE, type Instant } from "../../shared/base/time.ts";
import type { TriggerConfig } from "../../shared/config/capabilities.ts";
import { requireCluster } from "../../shared/config/lookup.ts";
import { PREFIX } from "../../shared/config/names.ts";
import { labelSelector, listServed, readChanged, skipAndLog } from "../../shared/controller/discovery.ts";
import { isOptedIn, runForObject } from "../../shared/controller/ownership.ts";
import type { Changed, ClusterTick } from "../../shared/engine/messages.ts";
import type { RecordKey, Stored } from "../../shared/engine/ports.ts";
import type { Context, RunRequests } from "../../shared/engine/reconciler.ts";
import { LIMITS } from "../../shared/kinds/analysis-run/spec.ts";
import { NONE, runId, type NewRun, type RunId } from "../../shared/kinds/run.ts";
import { verificationKind } from "../../shared/kinds/verification/kind.ts";
import { sourceTitle, type VerificationSpec, type WorkloadSource } from "../../shared/kinds/verification/spec.ts";
import type { KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { workloadText, type PodControllerType } from "../../shared/kubernetes/workloads.ts";
import { ROLLBACK_ANNOTATION } from "../../shared/workloads/live.ts";
import {
  containersOf,
  currentRevision,
  fetchRevisions,
  readPodController,
  replicasOf,
  rolloutCounter,
  type PodController,
} from "../../shared/workloads/pod-controller.ts";
import { supersededByRollout } from "./current-revision.ts";
import { selectionOf } from "./definition.ts";
import { LATEST, type Latest } from "./records.ts";
import { triggeredRun, verifyOnce } from "./triggered.ts";

/** On a workload: AnalysisTemplates of its own namespace to run too, separated by commas. */
const TEMPLATES_ANNOTATION = `${PREFIX}templates`;
/** A new trigger may find thousands, and those must not hold up the rollouts of workloads that it already knows. */
const MAX_NEW_PER_TICK = 100;
/** A rollout that ended longer ago than this is no longer a release. */
const RECENT = 10 * MINUTE;

interface Selected {
  readonly trigger: TriggerConfig;
  readonly cluster: string;
  readonly type: PodControllerType;
}

export function onRollouts(
  trigger: TriggerConfig,
  hint: ClusterTick | Changed,
  context: Context,
): RunRequests<VerificationSpec> {
  return hint.type === "tick" ? resync(trigger, hint.cluster, context) : onChange(trigger, hint, context);
}

function recordKey(
  { trigger, cluster, type }: Selected,
  { namespace = "", name }: { namespace?: string; name: string },
): RecordKey {
  return { group: `${cluster}/${trigger.name}`, name: `${namespace}/${type}/${name}` };
}

async function* onChange(trigger: TriggerConfig, hint: Changed, context: Context): RunRequests<VerificationSpec> {
  const { cluster, object: named } = hint;
  const watch = selectionOf(trigger, requireCluster(context.config, cluster)).find(
    ({ resource }) => resource.kind === named.kind,
  );
  if (!watch || named.name.length > 253 || (named.namespace?.length ?? 0) > 63) return;
  const selected = { trigger, cluster, type: watch.type };
  const stored = await context.records.get(LATEST, recordKey(selected, named));
  const { object, early } = (await readChanged(context, await context.cluster(), watch, hint)) ?? {};
  const isOurs = object && isOptedIn(object, watch.labels ?? {});
  // The change feed leaves out writes to the status, so nothing else would say when the controller has caught up.
  if (hint.before && (early || (isOurs && !readPodController(watch.type, object).observed)))
    yield { action: "recheck" };
  if (isOurs) yield* onWorkload(selected, object, stored, context);
}

/** At rest this is one list of records and one of each type, and no write. */
async function* resync(trigger: TriggerConfig, cluster: string, context: Context): RunRequests<VerificationSpec> {
  const unseen = new Map<string, Stored<Latest>>();
  for await (const stored of context.records.list(LATEST, `${cluster}/${trigger.name}`))
    unseen.set(stored.name, stored);

  const refused = new Set<string>();
  let adopted = 0;
  for (const watch of selectionOf(trigger, requireCluster(context.config, cluster))) {
    const selected = { trigger, cluster, type: watch.type };
    const selection = { labelSelector: labelSelector(watch.labels), refused };
    for await (const object of listServed(context, await context.cluster(), watch, selection)) {
      const { name } = recordKey(selected, object.metadata);
      const stored = unseen.get(name);
      unseen.delete(name);
      if (object.metadata.deletionTimestamp !== undefined || (!stored && ++adopted > MAX_NEW_PER_TICK)) continue;
      try {
        yield* onWorkload(selected, object, stored, context);
      } catch (error) {
        skipAndLog(context)(error);
      }
    }
  }
  if (refused.size > 0) return;
  // These are gone or have lost their labels. A run of theirs that is under way finds that out itself.
  for (const stored of unseen.values()) await context.records.delete(LATEST, stored, stored.revision);
}

async function* onWorkload(
  selected: Selected,
  object: KubernetesObject,
  stored: Stored<Latest> | undefined,
  context: Context,
): RunRequests<VerificationSpec> {
  const { trigger, cluster, type } = selected;
  const controller = readPodController(type, object);
  // Until then the template is ahead of the revision's number.
  if (!controller.observed || controller.spec.paused) return;
  const { namespace, name } = controller;
  const source: WorkloadSource = {
    kind: "Workload",
    type,
    namespace,
    name,
    selector: trigger.workloads?.selector ?? {},
  };
  // A StatefulSet counts no rollouts, so the mark of a rollback tells a second try of one template from the first.
  const mark = type === "statefulset" ? object.metadata.annotations?.[ROLLBACK_ANNOTATION] : undefined;
  const identity = digest([object.metadata.uid, rolloutCounter(controller), mark ?? ""], 20);
  const idAfter = (previous: string): RunId => {
    const occasion = `${namespace}.${digest([trigger.name, identity, previous], 12)}`;
    return runId({ cluster, namespace: NONE, kind: verificationKind.name, name, occasion });
  };
  const start = (id: RunId, isFirst: boolean): Promise<NewRun<VerificationSpec> | undefined> =>
    runFor(trigger, id, { source, controller, isFirst }, context);
  const key = recordKey(selected, controller);
  yield* verifyOnce({ key, stored, identity, idAfter, stop: supersededByRollout(source), start }, context);
}

async function runFor(
  trigger: TriggerConfig,
  id: RunId,
  { source, controller, isFirst }: { source: WorkloadSource; controller: PodController; isFirst: boolean },
  context: Context,
): Promise<NewRun<VerificationSpec> | undefined> {
  const { namespace, name, object, identity } = controller;
  const current = currentRevision(controller, await fetchRevisions(await context.cluster(), controller));
  if (!current) return undefined;
  const containers = containersOf(current.template);
  const main = object.metadata.annotations?.["kubectl.kubernetes.io/default-container"];
  const image = plainImage((containers.find((each) => each.name === main) ?? containers[0])?.image ?? "");
  const args = { namespace, workload: workloadText(controller), name, revision: String(current.number), image };
  const preexisting = (isFirst && hasLongRolledOut(controller, context.now())) || undefined;

  const { spec, labels, ...common } = triggeredRun(trigger, id, context.now());
  const run = runForObject(object, {
    ...common,
    spec: {
      ...spec,
      namespace,
      steps: [...spec.steps, ...ownSteps(controller)],
      trigger: { source, identity, args, preexisting },
    },
    startedBy: sourceTitle(source),
    owner: { kind: object.kind, namespace, name },
    revision: args.revision,
  });
  return { ...run, labels: { ...run.labels, ...labels } };
}

/** A valid reference stays as it is. One such as `web:${TAG}` is a bad rollout to catch, but not text for a query. */
function plainImage(image: string): string {
  return `${/^[A-Za-z0-9]/.test(image) ? "" : "x"}${image.slice(0, 500).replace(/[^\w.+:/@-]|\.(?=\.)/g, "_")}`;
}

/** Only a Deployment and a Rollout say when they last made progress. */
function hasLongRolledOut(controller: PodController, now: Instant): boolean {
  const { desired, updated, available, old } = replicasOf(controller);
  const progressed = controller.status.conditions.find(({ type }) => type === "Progressing")?.lastUpdateTime;
  const isRecent = now - Date.parse(progressed ?? "") < RECENT;
  const isComplete = updated >= desired && available >= desired && old === 0;
  return progressed ? !isRecent : isComplete;
}

/** The step that a workload's annotation adds. A name that is no template's ends the run as an Error that says so. */
function ownSteps({ namespace, object }: PodController): VerificationSpec["steps"] {
  const names = (object.metadata.annotations?.[TEMPLATES_ANNOTATION] ?? "").split(/[\s,]+/).filter(Boolean);
  const templates = names.slice(0, LIMITS.templates + 1).map((name) => ({ templateName: truncate(name, 254) }));
  return names.length === 0 ? [] : [{ name: TEMPLATES_ANNOTATION, analysis: { templates, namespace } }];
}
