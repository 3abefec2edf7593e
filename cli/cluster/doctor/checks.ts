import { RECONCILERS } from "../../../functions/registry.ts";
import { kubernetesGroup } from "../../../shared/config/identity.ts";
import { clusterConfig, requireCluster } from "../../../shared/config/lookup.ts";
import { checkAdoption } from "../../../shared/controller/doctor/adoption.ts";
import { bulletList, tryCheck } from "../../../shared/controller/doctor/check.ts";
import { checkConnection, checkRights, missingRights } from "../../../shared/controller/doctor/cluster.ts";
import { ownChecks } from "../../../shared/controller/doctor/probe.ts";
import { needsCluster, rightsIn, watchesIn, type Definition } from "../../../shared/engine/definition.ts";
import type { CheckContext, CheckResult, Environment } from "../../../shared/engine/reconciler.ts";
import { ANALYSIS_RUNS } from "../../../shared/kubernetes/resources.ts";
import type { Configuration } from "../../configuration.ts";
import type { ClusterInstallation } from "../manifests/manifest.ts";
import type { Stack } from "../stack.ts";
import { driftOf, rbacFindings, webhookFindings } from "./installed.ts";

/** A finding, with the function that it is about or that made it. */
export interface FunctionCheckResult extends CheckResult {
  readonly function?: string;
}

/** Runs every check that the user's own credentials allow. */
export async function checkFromHere(
  installation: ClusterInstallation,
  environment: Environment,
  context: CheckContext,
): Promise<FunctionCheckResult[]> {
  const connection = await checkConnection(context, installation.cluster, false);
  if (connection.outcome !== "ok") return [connection];
  const [own, installed] = await Promise.all([
    tryCheck("rights", () => checkOwnRights(installation, context)),
    checkInstalled(installation, context),
  ]);
  const working = installation.definitions.filter((one) =>
    needsCluster(installation.config, one, installation.cluster),
  );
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
      const reconciler = definition.reconciles && (await RECONCILERS[definition.reconciles.name].load(environment));
      const more = reconciler ? await ownChecks(definition, reconciler, cluster, context) : [];
      return [...rights, ...more].map((finding) => ({ ...finding, function: definition.name }));
    }),
  );
  return [connection, ...own, ...installed, ...perFunction.flat()];
}

/** Compares what was applied with what would be printed now. A cluster that only the command line uses needs none. */
async function checkInstalled(installation: ClusterInstallation, context: CheckContext): Promise<CheckResult[]> {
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

function isForStack({ config, cluster }: Pick<ClusterInstallation, "config" | "cluster">): boolean {
  const { eks, kubeconfig } = requireCluster(config, cluster);
  return eks !== undefined || kubeconfig?.secret !== undefined;
}

/** What each function finds with its own role and network, and what was applied, if the user can see that. */
export async function checkFromStack(
  stack: Stack,
  installation: ClusterInstallation,
  context: CheckContext,
): Promise<FunctionCheckResult[]> {
  const [{ reports, waitingFor }, installed] = await Promise.all([
    stack.probe(installation.cluster),
    checkApplied(stack, installation, context),
  ]);
  const silent = waitingFor.map((kind): FunctionCheckResult => ({
    check: "function",
    outcome: "failed",
    message: `the function for ${kind} did not answer in time`,
    remedy: "See its log and its queue. In a VPC it needs a route to DynamoDB and SQS.",
  }));
  const found = reports.flatMap((report) =>
    report.findings.map((finding) => ({ ...finding, function: report.function })),
  );
  const seenFromHere = new Set(installed.map(({ check }) => check));
  return [...silent, ...found.filter(({ check }) => !seenFromHere.has(check)), ...installed];
}

async function checkApplied(
  stack: Stack,
  installation: ClusterInstallation,
  context: CheckContext,
): Promise<FunctionCheckResult[]> {
  const { config, cluster } = installation;
  if (!clusterConfig(config, cluster)) return [];
  const { outcome, message } = await checkConnection(context, cluster, false);
  // A private endpoint is often out of a laptop's reach, and that is no fault of the stack's.
  if (outcome !== "ok")
    return [{ check: "rbac", outcome: "skipped", message: `cannot be compared from here: ${message}` }];
  const hooks = { url: "", token: await stack.hookToken(cluster) };
  return [
    ...(await checkInstalled({ ...installation, hooks }, context)),
    ...(await checkUnlisted(installation, context)),
  ];
}

/** A function cannot see the runs in a namespace that was left out of the configuration, but the user may. */
async function checkUnlisted(
  { config, definitions, cluster }: ClusterInstallation,
  context: CheckContext,
): Promise<FunctionCheckResult[]> {
  const watches = definitions.flatMap((definition) => watchesIn(config, definition, cluster));
  const labels = watches.find(({ resource }) => resource === ANALYSIS_RUNS)?.labels;
  const findings = labels ? await tryCheck("adoption", () => checkAdoption(cluster, labels, context)) : [];
  return findings.filter(({ outcome }) => outcome !== "skipped");
}

const check = "configuration";

/** Warns of settings that are valid but probably not meant. Invalid ones were already rejected, with their line. */
export function checkConfiguration({ config, file }: Configuration, definitions: readonly Definition[]): CheckResult[] {
  const names = Object.keys(config.clusters);
  if (names.length === 0) {
    const message =
      file === undefined ? "there is no podless.yaml and no kubeconfig context" : `${file} lists no cluster`;
    return [
      { check, outcome: "warning", message, remedy: "Only runs that need no cluster will work. Try: podless init" },
    ];
  }
  const doubts = names.flatMap((cluster): CheckResult[] => {
    if (isForStack({ config, cluster }) && !config.clusters[cluster]?.namespaces) {
      const remedy = `Set clusters.${cluster}.namespaces, if only to ["*"].`;
      return [{ check, outcome: "failed", message: `a stack needs the namespaces of "${cluster}"`, remedy }];
    }
    if (definitions.some((definition) => needsCluster(config, definition, cluster))) return [];
    return [
      {
        check,
        outcome: "warning",
        message: `no capability is on for "${cluster}"`,
        remedy: "Add one, such as `analysis: {}`.",
      },
    ];
  });
  const message = file === undefined ? "there is no podless.yaml, so the current context is used" : `${file} is valid`;
  return doubts.length > 0 ? doubts : [{ check, outcome: "ok", message }];
}

/** Whether the stack was deployed from this configuration, as far as can be told. */
export function checkDeployed(
  { config, file }: Configuration,
  deployed: { readonly instanceId: string; readonly clusters: readonly string[] },
): CheckResult[] {
  if (file === undefined) return [];
  if (deployed.instanceId !== config.instanceId) {
    const message = `the URL leads to the installation "${deployed.instanceId}", but ${file} is for "${config.instanceId}"`;
    return [{ check, outcome: "failed", message, remedy: "Check --url, PODLESS_URL and --config." }];
  }
  const absent = Object.keys(config.clusters).filter((name) => !deployed.clusters.includes(name));
  if (absent.length === 0) return [];
  const message = `the stack does not know ${absent.join(", ")}`;
  return [{ check, outcome: "failed", message, remedy: "Run: npx cdk deploy --all" }];
}
