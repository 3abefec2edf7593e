import { RECONCILERS } from "../../../functions/reconcilers.ts";
import { requireCluster } from "../../../shared/cluster/connect.ts";
import { kubernetesGroup } from "../../../shared/cluster/identity.ts";
import { rightsIn, needsCluster } from "../../../shared/cluster/rights.ts";
import { ownChecks } from "../../../shared/doctor/answer-probe.ts";
import { tryCheck } from "../../../shared/doctor/attempt.ts";
import { checkConnection } from "../../../shared/doctor/check-connection.ts";
import { checkRights, missingRights } from "../../../shared/doctor/check-rights.ts";
import { bulletList, type CheckContext, type CheckResult } from "../../../shared/doctor/finding.ts";
import type { Environment } from "../../../shared/engine/host.ts";
import type { ClusterInstallation } from "../manifests/manifest.ts";
import { driftOf, rbacFindings, webhookFindings } from "./installed.ts";

/** A finding, with the function that it is about or that made it. */
export interface FunctionCheckResult extends CheckResult {
  readonly function?: string;
}

/** All that can be learnt of a cluster with the user's own credentials. */
export async function checkFromHere(installation: ClusterInstallation, environment: Environment, context: CheckContext): Promise<FunctionCheckResult[]> {
  const connection = await checkConnection(context, installation.cluster, false);
  if (connection.outcome !== "ok") return [connection];
  const [own, installed] = await Promise.all([
    tryCheck("rights", () => checkOwnRights(installation, context)),
    checkInstalled(installation, context),
  ]);
  const working = installation.definitions.filter((one) => needsCluster(installation.config, one, installation.cluster));
  const perFunction = await Promise.all(
    working.map(async (definition): Promise<FunctionCheckResult[]> => {
      const { config, cluster } = installation;
      const group = kubernetesGroup(config.instanceId, definition.name);
      const rights =
        isForStack(installation) || installed.some(({ outcome }) => outcome !== "skipped")
          ? await tryCheck("rights", async () =>
              checkRights(await context.cluster(), rightsIn(config, definition, cluster), group),
            )
          : [];
      const reconciler = await RECONCILERS[definition.name]?.(environment);
      const more = reconciler ? await ownChecks(definition, reconciler, cluster, context) : [];
      return [...rights, ...more].map((finding) => ({ ...finding, function: definition.name }));
    }),
  );
  return [connection, ...own, ...installed, ...perFunction.flat()];
}

/** Compares what was applied with what would be printed now. A cluster that only the command line uses needs none. */
export async function checkInstalled(installation: ClusterInstallation, context: CheckContext): Promise<CheckResult[]> {
  const parts = [
    ["rbac", rbacFindings],
    ["webhooks", webhookFindings],
  ] as const;
  const withHooks = { ...installation, hooks: installation.hooks ?? { url: "", token: "" } };
  const findings = await Promise.all(
    parts.map(([part, findingsOf]) =>
      tryCheck(part, async () => {
        const drift = await driftOf(await context.cluster(), withHooks, part);
        return drift.present > 0 || isForStack(installation) ? findingsOf(installation.cluster, drift) : [];
      }),
    ),
  );
  return findings.flat();
}

/** Local commands and `serve` do the functions' work as the user. */
async function checkOwnRights(installation: ClusterInstallation, context: CheckContext): Promise<CheckResult> {
  const { config, definitions, cluster } = installation;
  const check = "rights";
  const missing = await missingRights(
    await context.cluster(),
    definitions.flatMap((one) => rightsIn(config, one, cluster)),
  );
  if (missing.length === 0) return { check, outcome: "ok", message: "your login may do all that local runs need" };
  return {
    check,
    outcome: isForStack(installation) ? "warning" : "failed",
    message: `local runs use your login, which may not:${bulletList(missing)}`,
    remedy: `Its RoleBinding is missing or too narrow. \`podless manifests ${cluster} --only rbac\` prints the Roles to bind it to.`,
  };
}

export function isForStack({ config, cluster }: Pick<ClusterInstallation, "config" | "cluster">): boolean {
  const { eks, kubeconfig } = requireCluster(config, cluster);
  return eks !== undefined || kubeconfig?.secret !== undefined;
}
