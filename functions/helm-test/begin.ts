import type { StoredHook } from "../../shared/helm/payload.ts";
import { latestRevision, type Revision } from "../../shared/helm/storage.ts";
import { helmTestKind } from "../../shared/kinds/helm-test/kind.ts";
import type { HelmTestStatus } from "../../shared/kinds/helm-test/status.ts";
import type { RunId } from "../../shared/kinds/run-id.ts";
import { isVerdict } from "../../shared/kinds/run.ts";
import { formatDuration } from "../../shared/units/duration.ts";
import { RECORD_LIFETIME, RELEASE_LOCKS } from "./records.ts";
import { isInstalled, mismatch, readRevision } from "./release.ts";
import { CannotTest } from "./rules/cannot-test.ts";
import { nextLook, nextProgress } from "./rules/course.ts";
import { checkHook } from "./rules/manifest.ts";
import { renderedHooks } from "./rules/rendered.ts";
import { checkFilters, selectHooks } from "./rules/select.ts";
import { awaitingTests } from "./rules/verdict.ts";
import { mayReach } from "./scope.ts";
import type { Transition, TestContext } from "./trial.ts";

/** Waits for the release to be free and at rest, then checks every hook before the first is made. */
export async function begin(test: TestContext, status: HelmTestStatus): Promise<Transition> {
  const { run, context, timeout } = test;
  const holder = await takeLock(test);
  if (holder !== run.id) {
    const message = `waiting for ${holder ?? "another test of this release"} to end`;
    return { status: { ...status, message }, wakeAt: nextLook(run.createdAt, context.now()) };
  }
  if (run.spec.manifests) return planHooks(test, status, renderedHooks(run.spec.manifests));

  const revision = await findRevision(test);
  if (revision.status.startsWith("pending-")) {
    const now = context.now();
    const deadline = status.progress?.stage === "awaiting release" ? status.progress.deadline : now + timeout;
    const state = `revision ${revision.version} is ${revision.status}`;
    if (now >= deadline) throw new CannotTest(`${state}, and has been for ${formatDuration(timeout)}`);
    return {
      status: { ...status, message: `waiting: ${state}`, progress: { stage: "awaiting release", deadline } },
      wakeAt: nextLook(deadline - timeout, now, deadline),
    };
  }
  const { release } = await readRevision(test, revision);
  return planHooks(test, { ...status, release: { ...revision, chart: release.chart } }, release.hooks);
}

/** Gives the run that now holds the lock, or `undefined` if another has only just taken it. */
async function takeLock({ run, namespace, cluster, context }: TestContext): Promise<RunId | undefined> {
  const key = { group: cluster.name, name: `${namespace}/${run.spec.release}` };
  const lock = await context.records.get(RELEASE_LOCKS, key);
  if (lock?.value.holder === run.id) return run.id;
  const other = lock && (await context.runs.get(helmTestKind, lock.value.holder));
  if (other && !isVerdict(other.status.phase)) return other.id;
  const condition = { expected: lock?.revision, expireAt: context.now() + RECORD_LIFETIME };
  return (await context.records.put(RELEASE_LOCKS, key, { holder: run.id }, condition)) ? run.id : undefined;
}

async function findRevision(test: TestContext): Promise<Revision> {
  const { release, driver, revision: pinned, storageNamespace: namespace = test.namespace } = test.run.spec;
  if (!mayReach(test.settings, namespace, test.namespace)) {
    throw new CannotTest(`its storage is in namespace "${namespace}", which helmTest.crossNamespaceFrom does not list`);
  }
  const latest = await latestRevision(test.cluster, { driver, namespace, release });
  if (!latest || !isInstalled(latest)) {
    const cause = latest ? `is ${latest.status}` : "is not found";
    throw new CannotTest(
      `no latest release: required for test: release "${release}" ${cause} in namespace "${namespace}"`,
      "NoLatestRelease",
    );
  }
  if (pinned !== undefined && pinned !== latest.version) throw mismatch(test, pinned, latest);
  return latest;
}

function planHooks(test: TestContext, status: HelmTestStatus, stored: readonly StoredHook[]): Transition {
  const { run, context } = test;
  const { filters = [], flux } = run.spec;
  // A HelmRelease may go on excluding a hook that a newer chart has dropped.
  checkFilters(stored, flux ? filters.filter(({ exclude }) => !exclude) : filters);
  const hooks = selectHooks(stored, filters).map((hook) => checkHook(hook, test).hook);
  return { status: awaitingTests(run, { ...status, hooks, progress: nextProgress(hooks) }, context.now()) };
}
