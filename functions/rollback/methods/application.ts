// An Argo CD Application goes back as by `argocd app rollback`: it is asked to sync an entry of its history.

import { truncate } from "../../../shared/base/text.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { argoCDOf } from "../../../shared/config/lookup.ts";
import { PREFIX } from "../../../shared/config/names.ts";
import type { Revert, RollbackPlan } from "../../../shared/kinds/rollback/status.ts";
import { keyOf } from "../../../shared/kinds/run.ts";
import { stageHealthKind } from "../../../shared/kinds/stage-health/kind.ts";
import { referenceTo } from "../../../shared/kubernetes/objects.ts";
import { APPLICATIONS } from "../../../shared/kubernetes/resources.ts";
import { REFRESH_ANNOTATION, syncText, type Application, type Sync } from "../../../shared/workloads/application.ts";
import {
  fetchLive,
  ROLLBACK_ANNOTATION,
  TRACKING_ANNOTATION,
  type LiveApplication,
} from "../../../shared/workloads/live.ts";
import { fetchVerdicts } from "../../../shared/workloads/verdicts.ts";
import { chooseTarget, noTarget } from "../rules/target.ts";
import {
  Busy,
  IN_TURN,
  Refusal,
  RESTORED_ANNOTATION,
  type Action,
  type Method,
  type RollbackContext,
} from "./method.ts";

/** The identity of the sync that the last rollback replaced. */
const REPLACED_ANNOTATION = `${PREFIX}replaced`;

export async function prepareSync(
  { application, reference, sync }: LiveApplication,
  context: RollbackContext,
): Promise<Action> {
  const { object, spec, status, history } = application;
  const { namespace = "", name, resourceVersion, annotations = {} } = object.metadata;
  if (annotations[RESTORED_ANNOTATION] === sync.identity) throw new Refusal(IN_TURN);
  if (application.busy) throw new Busy("Argo CD is still syncing it");
  const { automated, syncOptions } = spec.syncPolicy;
  const isAutomated = Boolean(automated) && automated?.enabled !== false;
  const compared = syncText({ revisions: sync.multiple ? status.sync.revisions : [status.sync.revision] });
  const isOutOfSync = status.resources.some((resource) => resource.status === "OutOfSync");
  if (isAutomated && isOutOfSync && compared !== syncText(sync)) throw new Busy(`Argo CD is about to sync ${compared}`);

  const earlier = history
    .filter(({ identity }) => identity !== sync.identity)
    .map((each) => ({ ...each, failed: each.identity === annotations[REPLACED_ANNOTATION] }));
  const target = chooseTarget(
    sync,
    earlier,
    await fetchVerdicts(context.records, keyOf(context.run.id).cluster, reference),
  );
  if (!target) throw new Refusal(noTarget(earlier));

  const title = `Application ${namespace}/${name}`;
  const resume = `kubectl patch application ${name} -n ${namespace} --type merge -p '{"spec":{"syncPolicy":{"automated":{"enabled":null}}}}'`;
  const plan: RollbackPlan = {
    from: reference,
    to: { identity: target.identity, revision: syncText(target) },
    object: referenceTo(object),
    suspends: isAutomated ? { what: `The automated sync of ${title} is off`, resume } : undefined,
    revert: revertOf(title, sync, target),
  };
  return {
    plan,
    undoneBy: isAutomated ? whyArgoWouldUndo(application, context.run.spec.suspend) : undefined,
    async begin() {
      const marks = {
        [ROLLBACK_ANNOTATION]: context.run.id,
        [RESTORED_ANNOTATION]: target.identity,
        [REPLACED_ANNOTATION]: sync.identity,
      };
      const { revisions, sources, multiple } = target;
      const state = multiple ? { revisions, sources } : { revision: revisions[0], source: sources[0] };
      const patch = {
        metadata: { resourceVersion, annotations: marks },
        // In the same write, or the automated sync would undo the operation as soon as it ends.
        spec: isAutomated ? { syncPolicy: { automated: { enabled: false } } } : undefined,
        operation: {
          initiatedBy: { username: "podless" },
          sync: { ...state, prune: automated?.prune === true, syncOptions, syncStrategy: { apply: {} } },
        },
      };
      // Before Argo CD 3.1 there is no `enabled`, and the patch must then fail whole.
      const cluster = await context.cluster(argoCDOf(context.settings).cluster);
      await cluster.patch(APPLICATIONS, { namespace, name }, patch, { fieldValidation: "Strict" });
    },
  };
}

function whyArgoWouldUndo({ object: { metadata }, spec }: Application, maySuspend: boolean): string | undefined {
  if (!maySuspend)
    return 'its automated sync would deploy it again. Revert it in Git, or add "suspend: true" to the rollback';
  const set = metadata.ownerReferences?.find(({ kind }) => kind === "ApplicationSet");
  if (set) return `ApplicationSet ${set.name} would turn its automated sync on again. Revert it in Git`;
  // What deploys an Application puts back only the fields that it sets.
  const isDeployed =
    metadata.annotations?.[TRACKING_ANNOTATION] ?? metadata.labels?.["kustomize.toolkit.fluxcd.io/name"];
  return isDeployed !== undefined && spec.syncPolicy.automated?.enabled === true
    ? "whatever deploys it sets syncPolicy.automated.enabled, and would turn that on again. Revert it in Git"
    : undefined;
}

/** The first source whose revision differs. */
function changedSource(bad: Pick<Sync, "revisions">, good: Pick<Sync, "revisions">): number {
  return Math.max(
    0,
    good.revisions.findIndex((revision, index) => revision !== bad.revisions[index]),
  );
}

function revertOf(controller: string, bad: Sync, good: Sync): Revert {
  const index = changedSource(bad, good);
  const { repoURL, path, chart } = bad.sources[index] ?? {};
  const [from = "", to = ""] = [bad.revisions[index], good.revisions[index]];
  // An address may hold a password.
  const repository = repoURL?.replace(/^(\w+:\/\/)[^/]*@/, "$1");
  const versions = chart
    ? { chart: { name: chart, version: from, goodVersion: to } }
    : { path, commit: from, goodCommit: to };
  return { controller, repository, ...versions };
}

async function fetchApplication(
  { from }: RollbackPlan,
  context: RollbackContext,
): Promise<LiveApplication | undefined> {
  const live = await fetchLive({ ...from, type: "app" }, context);
  return live?.is === "app" ? live : undefined;
}

export const sync: Method = {
  async finish(plan, context) {
    const annotations = (await fetchApplication(plan, context))?.application.object.metadata.annotations;
    return annotations?.[ROLLBACK_ANNOTATION] === context.run.id ? "done" : "not begun";
  },

  async watch(plan, context) {
    const live = await fetchApplication(plan, context);
    if (!live) return { is: "superseded", message: "the Application has been deleted since" };
    const { busy, status } = live.application;
    if (busy) return { is: "waiting" };
    if (status.operationState?.phase !== "Succeeded")
      return { is: "unhealthy", message: `its sync failed: ${truncate(status.operationState?.message ?? "", 300)}` };
    if (live.sync.identity !== plan.to.identity)
      return { is: "superseded", message: `Argo CD has since synced ${syncText(live.sync)}` };
    // Health from the second in which a sync ended is not believed, and Argo CD would not look again for minutes.
    const finishedAt = Date.parse(status.operationState.finishedAt);
    if (Date.parse(status.reconciledAt) <= finishedAt) {
      if (Math.abs(context.now() - finishedAt) < 2 * SECOND) return { is: "waiting" };
      const cluster = await context.cluster(argoCDOf(context.settings).cluster);
      await cluster.patch(APPLICATIONS, plan.from, { metadata: { annotations: { [REFRESH_ANNOTATION]: "normal" } } });
    }
    const revision =
      live.sync.revisions[changedSource({ revisions: plan.from.revision?.split(" + ") ?? [] }, live.sync)];
    // It is OutOfSync with Git, and meant to be.
    const spec = { app: plan.from.name, appNamespace: plan.from.namespace, revision, allowDrift: true };
    return { is: "delegated", kind: stageHealthKind, namespace: keyOf(context.run.id).namespace, spec };
  },
};
