import { InvalidInput } from "../../../shared/base/errors.ts";
import { DEFAULT_WAIT } from "../../../shared/kinds/stage-health/kind.ts";
import { HEALTH_TYPES, workloadHealthKind } from "../../../shared/kinds/workload-health/kind.ts";
import { parseWorkload } from "../../../shared/kubernetes/workloads.ts";
import { runToVerdict } from "../../follow.ts";
import { withSession } from "../../session.ts";
import { workloadHealthView } from "../../views/workload-health.ts";
import type { HealthOptions } from "../health.ts";

const STAGE_FLAGS = {
  filename: "-f",
  app: "--app",
  freight: "--freight",
  allowDrift: "--allow-drift",
  argocdNamespace: "--argocd-namespace",
} as const;

export async function judgeWorkload(workload: string, options: HealthOptions): Promise<void> {
  if (/^app(lication)?s?\//i.test(workload))
    throw new InvalidInput(`to judge an Application, say --app ${workload.replace(/^\w+\//, "")}`);
  const { name } = parseWorkload(workload, HEALTH_TYPES);
  const [, flag] = Object.entries(STAGE_FLAGS).find(([option]) => option in options) ?? [];
  if (flag) throw new InvalidInput(`${flag} is for a Stage or an Application, and not for a workload`);
  const { image, revision, stableFor, timeout } = options;
  const wait = timeout ?? (options.wait || stableFor !== undefined ? DEFAULT_WAIT : undefined);
  const spec = { workload, image, revision, stableFor, wait };
  workloadHealthKind.accept?.(spec);

  await withSession(options, {}, async (session) => {
    const placement = session.place(workloadHealthKind);
    // A run outlasts an outage, but one that starts in it is more likely a wrong kubeconfig.
    if (!session.url) await (await session.cluster(placement.cluster)).request({ method: "GET", path: "/api" });
    const { apiVersion, name: kind } = workloadHealthKind;
    const manifest = { apiVersion, kind, metadata: { name }, spec };
    await runToVerdict(session, { placement, manifest, view: workloadHealthView }, options);
  });
}
