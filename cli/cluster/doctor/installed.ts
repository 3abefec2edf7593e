import { bulletList, installCommand } from "../../../shared/controller/doctor/check.ts";
import type { CheckResult } from "../../../shared/engine/reconciler.ts";
import { nameOf, type Drift } from "../manifests/drift.ts";
import type { ClusterManifest } from "../manifests/manifest.ts";

export function rbacFindings(cluster: string, drift: Drift): CheckResult[] {
  const check = "rbac";
  const findings: CheckResult[] = [];
  if (drift.absentNamespaces.length > 0) {
    const message = `these namespaces do not exist:${bulletList(drift.absentNamespaces)}`;
    findings.push({ check, outcome: "failed", message, remedy: "Create them, or take them out of the configuration." });
  }
  const lines = [...said(drift.missing, "is missing"), ...said(drift.outdated, "is out of date")];
  if (lines.length > 0) {
    const message = drift.present === 0 ? "the RBAC has not been applied" : `the RBAC differs:${bulletList(lines)}`;
    findings.push({ check, outcome: "failed", message, remedy: `Run: ${installCommand(cluster)}` });
  }
  findings.push(...leftOverFindings(check, cluster, drift.leftOver));
  return findings.length > 0
    ? findings
    : [{ check, outcome: "ok", message: "the RBAC is what the configuration asks for" }];
}

/** A webhook that is missing or wrong only makes a change wait for the resync, or leaves a pod as it is. */
export function webhookFindings(cluster: string, { present, missing, outdated, leftOver }: Drift): CheckResult[] {
  const check = "webhooks";
  const lines = [...said(missing, "is missing"), ...said(outdated, "is out of date, or has another token")];
  if (lines.length === 0 && leftOver.length === 0) {
    return present === 0 ? [] : [{ check, outcome: "ok", message: "the webhooks are what the configuration asks for" }];
  }
  const message = `changes may wait for the next minute's resync:${bulletList(lines)}`;
  const remedy = `Run: ${installCommand(cluster)} --url URL`;
  return [
    ...(lines.length > 0 ? [{ check, outcome: "warning", message, remedy } as const] : []),
    ...leftOverFindings(check, cluster, leftOver),
  ];
}

function leftOverFindings(check: string, cluster: string, leftOver: readonly ClusterManifest[]): CheckResult[] {
  if (leftOver.length === 0) return [];
  const message = `the configuration no longer asks for these objects:${bulletList(leftOver.map(nameOf))}`;
  const remedy = `To remove them, run: ${installCommand(cluster)}${check === "webhooks" ? " --url URL" : ""}`;
  return [{ check, outcome: "failed", message, remedy }];
}

function said(objects: readonly ClusterManifest[], what: string): string[] {
  return objects.map((object) => `${nameOf(object)} ${what}`);
}
