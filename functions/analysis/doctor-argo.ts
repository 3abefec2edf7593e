import * as z from "zod";
import { namespacesOf, requireCluster } from "../../shared/config/lookup.ts";
import { listServed } from "../../shared/controller/discovery.ts";
import { bulletList } from "../../shared/controller/doctor/check.ts";
import { missingRights } from "../../shared/controller/doctor/cluster.ts";
import type { CheckContext, CheckResult } from "../../shared/engine/reconciler.ts";
import type { Cluster } from "../../shared/kubernetes/cluster.ts";
import { namespaced, ROLLOUTS } from "../../shared/kubernetes/resources.ts";
import { lintExperiments } from "./lint/experiments.ts";

const DEPLOYMENTS = namespaced("apps/v1", "Deployment", "deployments");
const check = "argo rollouts";

/** For `doctor`: the version of Argo Rollouts, and the Rollouts that ask of it what it cannot do. */
export async function checkArgoRollouts(name: string, context: CheckContext): Promise<CheckResult[]> {
  const cluster = await context.cluster(name);
  if (!(await cluster.resource(ROLLOUTS.apiVersion, ROLLOUTS.kind))) return [];
  const labelled = new Set<string>();
  const unheld = new Set<string>();
  const scope = { resource: ROLLOUTS, namespaces: namespacesOf(requireCluster(context.config, name)) };
  for await (const rollout of listServed(context, cluster, scope, { refused: new Set() })) {
    const title = `${rollout.metadata.namespace ?? ""}/${rollout.metadata.name}`;
    for (const { rule } of lintExperiments(rollout)) (rule === "experiment-unheld" ? unheld : labelled).add(title);
  }
  const results = [versionResult(await controllerVersion(cluster), [...labelled])];
  if (unheld.size === 0) return results;
  const message = `these Rollouts have an Experiment that can pass before podless has measured:${bulletList([...unheld])}`;
  const remedy = "Leave out its duration, and give each analysis requiredForCompletion: true and a count.";
  return [...results, { check, outcome: "warning", message, remedy }];
}

interface Version {
  readonly text: string;
  readonly runsExperiments: boolean;
}

function versionResult(version: Version | undefined, labelled: readonly string[]): CheckResult {
  if (version?.runsExperiments) return { check, outcome: "ok", message: `version ${version.text}` };
  const which = version ? `version ${version.text}` : "its version cannot be seen from here";
  const message = `${which}. Before 1.10, an Experiment whose runs have our label ends as Error`;
  if (labelled.length === 0) return { check, outcome: version ? "ok" : "skipped", message };
  return {
    check,
    outcome: version ? "failed" : "warning",
    message: `${message}, and these Rollouts have one:${bulletList(labelled)}`,
    remedy: "Upgrade Argo Rollouts, or take the label off those Experiments.",
  };
}

const podImages = z.object({
  template: z.object({ spec: z.object({ containers: z.array(z.object({ image: z.string() })) }) }),
});

/** Reads the tag of the controller's image. A function has no right to that, but a user often has. */
async function controllerVersion(cluster: Cluster): Promise<Version | undefined> {
  // Asking first keeps a refusal out of the cluster's audit log.
  const missing = await missingRights(cluster, [{ resource: DEPLOYMENTS, verbs: ["list"], namespaces: ["*"] }]);
  if (missing.length > 0) return undefined;
  for await (const { spec } of cluster.list(DEPLOYMENTS, { labelSelector: "app.kubernetes.io/name=argo-rollouts" })) {
    for (const { image } of podImages.safeParse(spec).data?.template.spec.containers ?? []) {
      const [, text, major, minor] = /(?:^|\/)argo-rollouts:v?((\d+)\.(\d+)\.\d+)/.exec(image) ?? [];
      if (text !== undefined) return { text, runsExperiments: Number(major) > 1 || Number(minor) >= 10 };
    }
  }
  return undefined;
}
