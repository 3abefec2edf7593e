import type { Cluster } from "../../shared/kubernetes/cluster.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { hookResources } from "../../shared/helm/hook-kinds.ts";
import { DEFAULT_TIMEOUT, type HelmTest } from "../../shared/kinds/helm-test/kind.ts";
import type { HelmTestStatus } from "../../shared/kinds/helm-test/status.ts";
import { keyOf } from "../../shared/kinds/run.ts";
import { millisecondsOf, type Instant } from "../../shared/base/time.ts";
import type { HookPolicy } from "./rules/manifest.ts";

/** A run, with the cluster and the settings that one step needs. */
export interface TestContext extends HookPolicy {
  readonly run: HelmTest;
  readonly context: Context;
  readonly cluster: Cluster;
  readonly settings: ClusterConfig;
  /** The timeout for each wait, in milliseconds. */
  readonly timeout: number;
}

/** One step makes several transitions. One with a `wakeAt` ends the step, to wait or to store an intent. */
export interface Transition {
  readonly status: HelmTestStatus;
  readonly wakeAt?: Instant;
}

/** `undefined` if the cluster has left the configuration, or Helm tests were turned off for it. */
export async function connectTestContext(run: HelmTest, context: Context): Promise<TestContext | undefined> {
  const { cluster: name, namespace } = keyOf(run.id);
  const settings = clusterConfig(context.config, name);
  if (!settings?.helmTest) return undefined;
  const kinds = hookResources(settings.helmTest.kinds);
  const timeout = millisecondsOf(run.spec.timeout ?? DEFAULT_TIMEOUT);
  return { run, context, settings, namespace, kinds, timeout, cluster: await context.cluster() };
}
