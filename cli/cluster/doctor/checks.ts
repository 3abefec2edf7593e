import { isDeepStrictEqual } from "node:util";
import { RECONCILERS } from "../../../functions/registry.ts";
import { kubernetesGroup } from "../../../shared/config/identity.ts";
import { clusterConfig, requireCluster } from "../../../shared/config/lookup.ts";
import { withMatches, type Matches } from "../../../shared/config/namespaces.ts";
import { checkAdoption } from "../../../shared/controller/doctor/adoption.ts";
import { bulletList, installCommand, tryCheck } from "../../../shared/controller/doctor/check.ts";
import { checkConnection, checkRights, missingRights } from "../../../shared/controller/doctor/cluster.ts";
import { ownChecks } from "../../../shared/controller/doctor/probe.ts";
import { needsCluster, rightsIn, watchesIn, type Definition } from "../../../shared/engine/definition.ts";
import type { CheckContext, CheckResult, Environment } from "../../../shared/engine/reconciler.ts";
import { ANALYSIS_RUNS, NAMESPACES } from "../../../shared/kubernetes/resources.ts";
import type { Configuration } from "../../configuration.ts";
import { driftOf } from "../manifests/drift.ts";
import type { ClusterInstallation } from "../manifests/manifest.ts";
import { fetchMatches } from "../namespaces.ts";
import type { Stack } from "../stack.ts";
import { checkAuthenticationMode } from "./eks.ts";
import { rbacFindings, webhookFindings } from "./installed.ts";
import { checkWebhookCalls } from "./webhooks.ts";

/** A finding, with the function that it is about or that made it. */
export interface FunctionCheckResult extends CheckResult {
  readonly function?: string;
}

/** Runs every check that the user's own credentials allow. */
export async function checkFromHere(
  written: ClusterInstallation,
  environment: Environment,
  given: CheckContext,
): Promise<FunctionCheckResult[]> {
  const [connection, mode] = await Promise.all([
    checkConnection(given, written.cluster, false),
    checkAuthenticationMode(written.config, written.cluster),
  ]);
  if (connection.outcome !== "ok") return [connection, ...mode];
  const { installation, context, matches } = await matched(written, given);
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
  // Where RBAC is installed, its check has named them already.
  const absent = installed.length > 0 ? [] : await checkNamespacesExist(installation, context);
  return [connection, ...mode, ...unmatched(matches), ...absent, ...own, ...installed, ...perFunction.flat()];
}

interface Matched {
  readonly installation: ClusterInstallation;
  readonly context: CheckContext;
  readonly matches: Matches;
}

/** The same, with the cluster's patterns and labels replaced by what they match now. */
async function matched(installation: ClusterInstallation, context: CheckContext): Promise<Matched> {
  const matches = await fetchMatches(installation.config, installation.cluster, (name) => context.cluster(name));
  const config = withMatches(installation.config, installation.cluster, matches);
  return { installation: { ...installation, config }, context: { ...context, config }, matches };
}

function unmatched(matches: Matches): CheckResult[] {
  return Object.entries(matches)
    .filter(([, found]) => found.length === 0)
    .map(([selector]) => ({ check: "namespaces", outcome: "warning", message: `"${selector}" matches no namespace` }));
}

/** A list in a namespace that does not exist is merely empty, so nothing else would show a mistyped name. */
async function checkNamespacesExist(
  { config, cluster }: ClusterInstallation,
  context: CheckContext,
): Promise<CheckResult[]> {
  const listed = requireCluster(config, cluster).namespaces?.filter((name) => name !== "*") ?? [];
  const results = await tryCheck("namespaces", async () => {
    const api = await context.cluster();
    const found = await Promise.all(listed.map((name) => api.get(NAMESPACES, { name })));
    const absent = listed.filter((_, index) => found[index] === undefined);
    const remedy = `Create it, or correct clusters.${cluster}.namespaces.`;
    return absent.map((name): CheckResult => ({
      check: "namespaces",
      outcome: "failed",
      message: `there is no namespace "${name}"`,
      remedy,
    }));
  });
  // A login that may not read namespaces can still work in them.
  return results.filter(({ outcome }) => outcome !== "skipped");
}

async function checkStackMatches(stack: Stack, cluster: string, matches: Matches): Promise<CheckResult[]> {
  if (Object.keys(matches).length === 0) return [];
  const check = "namespaces";
  // `serve` matches them for itself when it starts.
  if (!(await stack.describe()).deployed) return [];
  if (isDeepStrictEqual(await stack.matches(cluster), matches))
    return [{ check, outcome: "ok", message: "the stack knows what the patterns and labels match" }];
  const message = "the patterns and labels match other namespaces than the stack was told of";
  return [{ check, outcome: "failed", message, remedy: `Run: ${installCommand(cluster)} --url URL` }];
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
  const [{ reports, waitingFor }, { installed, applied }] = await Promise.all([
    stack.probe(installation.cluster),
    checkApplied(stack, installation, context),
  ]);
  const calls = await tryCheck("webhook calls", () => checkWebhookCalls(stack, installation, reports, applied));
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
  return [...silent, ...found.filter(({ check }) => !seenFromHere.has(check)), ...installed, ...calls];
}

/** `applied` is the installation if its webhooks are in the cluster as they should be, and false if they are not. */
async function checkApplied(
  stack: Stack,
  written: ClusterInstallation,
  given: CheckContext,
): Promise<{ installed: FunctionCheckResult[]; applied?: ClusterInstallation | false }> {
  const { config, cluster } = written;
  if (!clusterConfig(config, cluster)) return { installed: [] };
  const { outcome, message } = await checkConnection(given, cluster, false);
  // A private endpoint is often out of a laptop's reach, and that is no fault of the stack's.
  if (outcome !== "ok")
    return { installed: [{ check: "rbac", outcome: "skipped", message: `cannot be compared from here: ${message}` }] };
  const { installation, context, matches } = await matched(written, given);
  const withHooks = { ...installation, hooks: { url: "", token: await stack.hookToken(cluster) } };
  const installed = [
    ...unmatched(matches),
    ...(await checkStackMatches(stack, cluster, matches)),
    ...(await checkInstalled(withHooks, context)),
    ...(await checkUnlisted(installation, context)),
  ];
  const webhooks = installed.find(({ check }) => check === "webhooks")?.outcome;
  return { installed, applied: webhooks === "skipped" ? undefined : webhooks === "ok" && withHooks };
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
