import { Conflict, retryOnConflict } from "../../shared/base/retry.ts";
import type { HelmObject } from "../../shared/helm/manifest.ts";
import type { LastRun, StoredHook } from "../../shared/helm/payload.ts";
import { latestRevision, readRelease, type Revision, type StoredRelease } from "../../shared/helm/storage.ts";
import type { HelmTestStatus } from "../../shared/kinds/helm-test/status.ts";
import { isClusterError } from "../../shared/kubernetes/errors.ts";
import type { TestContext } from "./context.ts";
import { checkHook } from "./rules/manifest.ts";
import { CannotTest, hookAt } from "./rules/progress.ts";
import { renderedHooks, selectHooks } from "./rules/select.ts";

export function isInstalled({ status }: Revision): boolean {
  return status !== "uninstalled" && status !== "uninstalling";
}

/** Flux's error for a result that would be taken for another revision's. An upgrade is nobody's fault. */
export function mismatch({ namespace }: TestContext, version: number, latest: Revision): CannotTest {
  const name = `${namespace}/${latest.release}`;
  return new CannotTest(
    `release mismatch: tested release ${name}.v${version} != current release ${name}.v${latest.version}`,
    latest.version > version ? "Superseded" : "ReleaseMismatch",
  );
}

/** Throws `CannotTest` once the revision under test has been upgraded, rolled back or uninstalled. */
export async function checkStillLatest(test: TestContext, { release }: HelmTestStatus): Promise<void> {
  if (!release) return;
  const latest = await latestRevision(test.cluster, release);
  if (latest && latest.version > release.version) throw mismatch(test, release.version, latest);
  if (latest?.uid !== release.uid || !isInstalled(latest)) throw uninstalled();
}

export async function readRevision({ cluster, namespace }: TestContext, revision: Revision): Promise<StoredRelease> {
  const stored = await readRelease(cluster, revision);
  if (!stored) throw uninstalled();
  if (stored.release.namespace !== namespace)
    throw new CannotTest(`the stored release is for namespace "${stored.release.namespace}", not "${namespace}"`);
  return stored;
}

/**
 * Reads a hook's manifest from the release each time, since it may hold secrets and is never stored. It is validated
 * again, since it may have been edited.
 */
export async function readManifest(test: TestContext, status: HelmTestStatus, index: number): Promise<HelmObject> {
  const { manifests = [], filters } = test.run.spec;
  const hooks = status.release ? (await readRevision(test, status.release)).release.hooks : renderedHooks(manifests);
  const stored = selectHooks(hooks, filters)[index];
  const checked = stored && checkHook(stored, test);
  const { kind, name } = hookAt(status, index);
  if (checked?.hook.kind !== kind || checked.hook.name !== name) throw hooksChanged();
  return checked.manifest;
}

/**
 * Puts the results where `helm status` shows them. Helm saves before each hook and unconditionally, which can lose
 * hooks or bring a superseded revision back. This is one conditional write, and only of a test that ran its course.
 */
export async function writeBack(test: TestContext, status: HelmTestStatus): Promise<void> {
  if (!status.release || status.trouble || test.run.stop || test.settings.helmTest?.writeBack === false) return;
  const revision = status.release;
  await retryOnConflict(async () => {
    const { release, saveLastRuns } = await readRevision(test, revision);
    const lastRuns = newerResults(test, status, release.hooks);
    try {
      if (lastRuns.size > 0) await saveLastRuns(lastRuns);
      return undefined;
    } catch (error) {
      if (!isClusterError(error, "Conflict")) throw error;
      await checkStillLatest(test, status);
      return new Conflict(error);
    }
  });
}

/** The results to write, by index among the stored hooks. A repeated or late step finds none. */
function newerResults(
  { run }: TestContext,
  { hooks = [] }: HelmTestStatus,
  stored: readonly StoredHook[],
): Map<number, LastRun> {
  const selected = selectHooks(stored, run.spec.filters);
  const results = new Map<number, LastRun>();
  for (const [index, { phase, lastStarted, lastCompleted }] of hooks.entries()) {
    const hook = selected[index];
    if (!hook || selected.length !== hooks.length) throw hooksChanged();
    if (!phase || !lastStarted || !lastCompleted) continue;
    if (Date.parse(hook.last_run?.started_at ?? "") >= Date.parse(lastStarted)) continue;
    results.set(stored.indexOf(hook), { started_at: lastStarted, completed_at: lastCompleted, phase });
  }
  return results;
}

function uninstalled(): CannotTest {
  return new CannotTest("the release was uninstalled during its test", "Superseded");
}

function hooksChanged(): CannotTest {
  return new CannotTest("its stored hooks changed during the test. Is helm test running too?");
}
