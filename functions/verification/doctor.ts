import { counted } from "../../shared/base/text.ts";
import type { TriggerConfig } from "../../shared/config/capabilities.ts";
import { requireCluster } from "../../shared/config/lookup.ts";
import { labelSelector, listServed } from "../../shared/controller/discovery.ts";
import type { CheckContext, CheckResult } from "../../shared/engine/reconciler.ts";
import { latestRevision } from "../../shared/helm/storage.ts";
import { sourceTitle, triggerSourceOf, type NamedSource } from "../../shared/kinds/verification/spec.ts";
import type { Cluster } from "../../shared/kubernetes/cluster.ts";
import { ifServed } from "../../shared/kubernetes/errors.ts";
import { STAGES } from "../../shared/kubernetes/resources.ts";
import { selectionOf } from "./definition.ts";

const REMEDIES = {
  Stage: "Check the Stage's namespace and name.",
  Release:
    "Check its name and driver. For a HelmRelease, name the release in its storageNamespace, which is by default the HelmRelease's own. List that namespace in helmTest.crossNamespaceFrom, and give a helmTest step both namespace and storageNamespace.",
};

/** For `doctor`: whether each trigger's Stage or release exists. A trigger on one that does not would wait in silence. */
export async function doctor(cluster: string, context: CheckContext): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const trigger of requireCluster(context.config, cluster).verification?.triggers ?? []) {
    if (trigger.workloads) results.push(await checkSelection(trigger, cluster, context));
    const source = triggerSourceOf(trigger);
    if (!source) continue;
    const message = `trigger "${trigger.name}" follows ${sourceTitle(source)}`;
    results.push(
      (await exists(source, await context.cluster(cluster)))
        ? { check: "trigger", outcome: "ok", message }
        : {
            check: "trigger",
            outcome: "failed",
            message: `${message}, which is not found`,
            remedy: REMEDIES[source.kind],
          },
    );
  }
  return results;
}

async function checkSelection(trigger: TriggerConfig, cluster: string, context: CheckContext): Promise<CheckResult> {
  const found = new Set<string>();
  const selector = labelSelector(trigger.workloads?.selector);
  for (const watch of selectionOf(trigger, requireCluster(context.config, cluster))) {
    const selection = { labelSelector: selector, metadataOnly: true };
    for await (const { metadata } of listServed(context, await context.cluster(cluster), watch, selection))
      found.add(metadata.uid);
  }
  const message = `trigger "${trigger.name}" follows ${counted(found.size, "workload")} with ${selector ?? ""}`;
  if (found.size > 0) return { check: "trigger", outcome: "ok", message };
  const remedy = "The labels go on the workload itself, and not on its pod template.";
  return { check: "trigger", outcome: "warning", message, remedy };
}

async function exists(source: NamedSource, cluster: Cluster): Promise<boolean> {
  if (source.kind === "Stage") return (await ifServed(cluster.get(STAGES, source))) !== undefined;
  return (await latestRevision(cluster, { ...source, release: source.name })) !== undefined;
}
