import { nextPoll } from "../../shared/base/retry.ts";
import { formatDuration, SECOND } from "../../shared/base/time.ts";
import type { Context, Step } from "../../shared/engine/reconciler.ts";
import type { StoredHook } from "../../shared/helm/payload.ts";
import { latestRevision, type Revision } from "../../shared/helm/storage.ts";
import { helmTestKind, type HelmTest } from "../../shared/kinds/helm-test/kind.ts";
import type { HelmTestStatus } from "../../shared/kinds/helm-test/status.ts";
import { isVerdict, type RunId } from "../../shared/kinds/run.ts";
import { connectTestContext, type TestContext, type Transition } from "./context.ts";
import { helmTestDefinition, mayReach } from "./definition.ts";
import { fetchPendingFluxTest } from "./flux-tests.ts";
import { checkExisting, createHook, deleteExisting, deleteNextHook, pollHook, sweep } from "./hooks.ts";
import { RECORD_LIFETIME, RELEASE_LOCKS } from "./records.ts";
import { checkStillLatest, isInstalled, mismatch, readRevision, writeBack } from "./release.ts";
import { checkHook } from "./rules/manifest.ts";
import { CannotTest, nextProgress, POLL, skipToCleanup, testErrorOf } from "./rules/progress.ts";
import { checkFilters, renderedHooks, selectHooks } from "./rules/select.ts";
import { awaitingTests, conclude, warningEvents } from "./rules/verdict.ts";

/** After this long every stalled step has been killed by its function's timeout, and can create nothing more. */
const SWEEP_AFTER = (helmTestDefinition.timeoutSeconds + 5) * SECOND;

/** Takes the test as far as it can go now, and says when to come back. */
export async function step(run: HelmTest, context: Context): Promise<Step<HelmTestStatus>> {
  const test = await connectTestContext(run, context);
  if (isVerdict(run.status.phase)) return cleanUpEndedRun(run, test);
  if (!test) {
    const trouble = { reason: "Refused", message: "helmTest is off for this cluster" } as const;
    return finish(run, skipToCleanup(run.status, trouble), context);
  }

  let move = await checkStillWanted(test);
  while (move.wakeAt === undefined && move.status.progress) {
    const { status } = move;
    move = await nextTransition(test, status).catch((error: unknown) => stopOnError(test, status, error));
  }
  if (move.status.progress) return move;
  const status = await writeBack(test, move.status).then(
    () => move.status,
    (error: unknown) => ({ ...move.status, trouble: testErrorOf(error) }),
  );
  return finish(run, status, context);
}

function nextTransition(test: TestContext, status: HelmTestStatus): Promise<Transition> {
  const { progress = { stage: "queued" } } = status;
  switch (progress.stage) {
    case "queued":
    case "awaiting release":
      return begin(test, status);
    case "looking":
      return checkExisting(test, status, progress);
    case "clearing":
      return deleteExisting(test, status, progress);
    case "creating":
      return createHook(test, status, progress);
    case "waiting":
      return pollHook(test, status, progress);
    case "cleaning":
      return deleteNextHook(test, status, progress);
    case "sweeping":
      throw new Error("only a run that has ended is swept");
  }
}

/** Each step first checks that the run was not stopped, and that its revision is still the latest. */
async function checkStillWanted(test: TestContext): Promise<Transition> {
  const { status, stop } = test.run;
  if (stop || status.trouble) return { status: skipToCleanup(status) };
  return checkStillLatest(test, status).then(
    () => ({ status }),
    (error: unknown) => stopOnError(test, status, error),
  );
}

/** The decision to clean up is stored first. Otherwise a step that lost its write could delete a running test. */
function stopOnError({ context }: TestContext, status: HelmTestStatus, error: unknown): Transition {
  return { status: skipToCleanup(status, testErrorOf(error)), wakeAt: context.now() };
}

function finish(run: HelmTest, cleaned: HelmTestStatus, { now }: Context): Step<HelmTestStatus> {
  const at = cleaned.hooks?.some(({ phase }) => phase !== undefined) ? now() + SWEEP_AFTER : undefined;
  const status = conclude(
    run,
    { ...cleaned, progress: at === undefined ? undefined : { stage: "sweeping", at } },
    now(),
  );
  return { status, wakeAt: at, events: warningEvents(run, status) };
}

async function cleanUpEndedRun({ status }: HelmTest, test: TestContext | undefined): Promise<Step<HelmTestStatus>> {
  const { progress } = status;
  if (test && progress?.stage === "sweeping") {
    if (test.context.now() < progress.at) return { status, wakeAt: progress.at };
    await sweep(test, status);
  }
  return { status: { ...status, progress: undefined } };
}

/** Waits for the release's lock and any pending operation, then validates every hook before creating the first. */
async function begin(test: TestContext, status: HelmTestStatus): Promise<Transition> {
  const { run, context, timeout } = test;
  const holder = await takeLock(test);
  if (holder !== run.id) {
    const message = `waiting for ${holder ?? "another test of this release"} to end`;
    return { status: { ...status, message }, wakeAt: nextPoll(POLL, run.createdAt, context.now()) };
  }
  if (run.spec.manifests) return planHooks(test, status, renderedHooks(run.spec.manifests));

  const revision = await findRevision(test);
  const helmRelease = await fetchPendingFluxTest(test, revision);
  if (revision.status.startsWith("pending-") || helmRelease !== undefined) {
    const now = context.now();
    const deadline = status.progress?.stage === "awaiting release" ? status.progress.deadline : now + timeout;
    const state = `revision ${revision.version} is ${helmRelease ? `awaiting Flux's own test of HelmRelease ${helmRelease}` : revision.status}`;
    if (now >= deadline) throw new CannotTest(`${state}, and has been for ${formatDuration(timeout)}`);
    return {
      status: { ...status, message: `waiting: ${state}`, progress: { stage: "awaiting release", deadline } },
      wakeAt: nextPoll(POLL, deadline - timeout, now, deadline),
    };
  }
  const { release } = await readRevision(test, revision);
  return planHooks(test, { ...status, release: { ...revision, chart: release.chart } }, release.hooks);
}

/** Tries to take the release's lock. Returns its holder, or `undefined` if another run has only just taken it. */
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
