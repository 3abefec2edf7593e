import { RECONCILERS } from "../../../functions/reconcilers.ts";
import { configured } from "../../../shared/cluster/connect.ts";
import { kubernetesGroup } from "../../../shared/cluster/identity.ts";
import { rightsIn, worksWith } from "../../../shared/cluster/rights.ts";
import { ownChecks } from "../../../shared/doctor/answer-probe.ts";
import { attempt } from "../../../shared/doctor/attempt.ts";
import { checkConnection } from "../../../shared/doctor/check-connection.ts";
import { checkRights, missingRights } from "../../../shared/doctor/check-rights.ts";
import { listed, type CheckContext, type Finding } from "../../../shared/doctor/finding.ts";
import type { Host } from "../../../shared/engine/host.ts";
import type { Installation } from "../manifests/manifest.ts";
import { driftOf, rbacFindings, webhookFindings } from "./installed.ts";

/** A finding, with the function that it is about or that made it. */
export interface Result extends Finding {
  readonly function?: string;
}

/** All that can be learnt of a cluster with the user's own credentials. */
export async function checkFromHere(installation: Installation, host: Host, context: CheckContext): Promise<Result[]> {
  const connection = await checkConnection(context, installation.cluster, false);
  if (connection.outcome !== "ok") return [connection];
  const [own, installed] = await Promise.all([
    attempt("rights", () => checkOwnRights(installation, context)),
    checkInstalled(installation, context),
  ]);
  const working = installation.definitions.filter((one) => worksWith(installation.config, one, installation.cluster));
  const perFunction = await Promise.all(
    working.map(async (definition): Promise<Result[]> => {
      const { config, cluster } = installation;
      const group = kubernetesGroup(config.instanceId, definition.name);
      const rights =
        isForStack(installation) || installed.some(({ outcome }) => outcome !== "skipped")
          ? await attempt("rights", async () =>
              checkRights(await context.cluster(), rightsIn(config, definition, cluster), group),
            )
          : [];
      const reconciler = await RECONCILERS[definition.name]?.(host);
      const more = reconciler ? await ownChecks(definition, reconciler, cluster, context) : [];
      return [...rights, ...more].map((finding) => ({ ...finding, function: definition.name }));
    }),
  );
  return [connection, ...own, ...installed, ...perFunction.flat()];
}

/** Compares what was applied with what would be printed now. A cluster that only the command line uses needs none. */
export async function checkInstalled(installation: Installation, context: CheckContext): Promise<Finding[]> {
  const parts = [
    ["rbac", rbacFindings],
    ["webhooks", webhookFindings],
  ] as const;
  const withHooks = { ...installation, hooks: installation.hooks ?? { url: "", token: "" } };
  const findings = await Promise.all(
    parts.map(([part, findingsOf]) =>
      attempt(part, async () => {
        const drift = await driftOf(await context.cluster(), withHooks, part);
        return drift.present > 0 || isForStack(installation) ? findingsOf(installation.cluster, drift) : [];
      }),
    ),
  );
  return findings.flat();
}

/** Local commands and `serve` do the functions' work as the user. */
async function checkOwnRights(installation: Installation, context: CheckContext): Promise<Finding> {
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
    message: `local runs use your login, which may not:${listed(missing)}`,
    remedy: `Its RoleBinding is missing or too narrow. \`podless manifests ${cluster} --only rbac\` prints the Roles to bind it to.`,
  };
}

export function isForStack({ config, cluster }: Pick<Installation, "config" | "cluster">): boolean {
  const { eks, kubeconfig } = configured(config, cluster);
  return eks !== undefined || kubeconfig?.secret !== undefined;
}
