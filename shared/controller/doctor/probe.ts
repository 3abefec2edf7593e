import { HOUR } from "../../base/time.ts";
import { isEnabled, rightsIn, watchesIn, type Definition } from "../../engine/definition.ts";
import type { CheckContext, CheckResult, Context, Reconciler } from "../../engine/reconciler.ts";
import { EVENTS } from "../../kubernetes/resources.ts";
import { probeGroup, PROBES, tryCheck, type ProbeReport } from "./check.ts";
import { checkClaims } from "./claims.ts";
import { checkConnection, checkRights } from "./cluster.ts";
import { pingWebhooks } from "./ping.ts";

/** Tries what this function needs of a cluster, with its own role and from its own network, and records the result. */
export async function answerProbe(
  { definition, reconciler }: { readonly definition: Definition; readonly reconciler: Reconciler },
  { cluster, id, status }: { readonly cluster: string; readonly id: string; readonly status?: boolean },
  context: Context,
): Promise<void> {
  const found = status
    ? { findings: await standingOf(definition, reconciler, cluster, context) }
    : await tryCluster(definition, reconciler, cluster, context);
  const report = { function: definition.name, ...found };
  const key = { group: probeGroup(cluster, id), name: reconciler.kind.name };
  await context.records.put(PROBES, key, report, { expected: undefined, expireAt: context.now() + HOUR });
}

async function standingOf(
  definition: Definition,
  reconciler: Reconciler,
  name: string,
  context: Context,
): Promise<CheckResult[]> {
  if (!isEnabled(context.config, definition, name)) return [];
  return tryCheck("unknown", async () => (await reconciler.standing?.(name, context)) ?? []);
}

async function tryCluster(
  definition: Definition,
  reconciler: Reconciler,
  name: string,
  context: Context,
): Promise<Omit<ProbeReport, "function">> {
  const rights = rightsIn(context.config, definition, name);
  if (rights.length === 0) return { findings: [] };
  const connection = await checkConnection(context, name, true);
  if (connection.outcome !== "ok") return { findings: [connection] };
  const [allowed, own] = await Promise.all([
    tryCheck("rights", async () => checkRights(await context.cluster(name), rights)),
    ownChecks(definition, reconciler, name, context),
  ]);
  // A ping is the dry run of an Event, so only a function that may create one sends it.
  const events = rights.find(({ resource, verbs }) => resource.kind === EVENTS.kind && verbs.includes("create"));
  const namespace = allowed[0]?.outcome === "ok" ? events?.namespaces[0] : undefined;
  const webhooks = namespace && (await pingWebhooks(await context.cluster(name), context.config, namespace));
  return { findings: [connection, ...allowed, ...own], ...(webhooks && { webhooks }) };
}

export async function ownChecks(
  definition: Definition,
  reconciler: Reconciler,
  name: string,
  context: CheckContext,
): Promise<CheckResult[]> {
  if (!isEnabled(context.config, definition, name)) return [];
  const claimed = watchesIn(context.config, definition, name).filter((watch) => watch.claimed);
  const results = await Promise.all([
    tryCheck(definition.name, async () => (await reconciler.doctor?.(name, context)) ?? []),
    ...claimed.map((watch) => tryCheck("claims", () => checkClaims(name, watch, context))),
  ]);
  return results.flat();
}
