import { HOUR } from "../../base/time.ts";
import { isEnabled, rightsIn, watchesIn, type Definition } from "../../engine/definition.ts";
import type { CheckContext, CheckResult, Context, Reconciler } from "../../engine/reconciler.ts";
import { probeGroup, PROBES, tryCheck } from "./check.ts";
import { checkClaims } from "./claims.ts";
import { checkConnection, checkRights } from "./cluster.ts";

/** Tries what this function needs of a cluster, with its own role and from its own network, and records the result. */
export async function answerProbe(
  { definition, reconciler }: { readonly definition: Definition; readonly reconciler: Reconciler },
  { cluster, id }: { readonly cluster: string; readonly id: string },
  context: Context,
): Promise<void> {
  const report = { function: definition.name, findings: await findingsOf(definition, reconciler, cluster, context) };
  const key = { group: probeGroup(cluster, id), name: reconciler.kind.name };
  await context.records.put(PROBES, key, report, { expected: undefined, expireAt: context.now() + HOUR });
}

async function findingsOf(
  definition: Definition,
  reconciler: Reconciler,
  name: string,
  context: Context,
): Promise<CheckResult[]> {
  const rights = rightsIn(context.config, definition, name);
  if (rights.length === 0) return [];
  const connection = await checkConnection(context, name, true);
  if (connection.outcome !== "ok") return [connection];
  const others = await Promise.all([
    tryCheck("rights", async () => checkRights(await context.cluster(name), rights)),
    ownChecks(definition, reconciler, name, context),
  ]);
  return [connection, ...others.flat()];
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
