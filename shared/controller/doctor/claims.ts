import { isObject } from "../../base/json.ts";
import { truncate } from "../../base/text.ts";
import type { Watch } from "../../engine/definition.ts";
import type { CheckContext, CheckResult } from "../../engine/reconciler.ts";
import { isVerdict } from "../../kinds/run.ts";
import { CLAIM_ANNOTATION, claimantOf, rivalOf } from "../claim.ts";
import { labelSelector, listServed } from "../discovery.ts";
import { bulletList } from "./check.ts";

/**
 * Lists the labelled objects that another installation has claimed. Away from a store there is no telling which claims
 * are ours, so it then reports only that there is more than one claimant.
 */
export async function checkClaims(name: string, watch: Watch, context: CheckContext): Promise<CheckResult[]> {
  const { config, records } = context;
  const claimant = records && (await claimantOf({ config, records }));
  const selection = { labelSelector: labelSelector(watch.labels) };
  const holders = new Set<string>();
  const lines: string[] = [];
  for await (const object of listServed(context, await context.cluster(name), watch, selection)) {
    const holder = claimant ? rivalOf(object, claimant) : object.metadata.annotations?.[CLAIM_ANNOTATION];
    if (!holder || (isObject(object.status) && isVerdict(String(object.status.phase)))) continue;
    holders.add(holder);
    lines.push(`${object.metadata.namespace ?? ""}/${object.metadata.name}, by ${truncate(holder, 80)}`);
  }
  if (holders.size < (claimant ? 1 : 2)) return [];
  const { kind, plural } = watch.resource;
  const who = claimant ? `This one is ${claimant.id}, and stands aside from` : "Between them they have claimed";
  return [
    {
      check: "claims",
      outcome: "warning",
      message: `more than one installation looks after each labelled ${kind}. ${who}:${bulletList(lines)}`,
      remedy: `To hand one over: kubectl annotate ${plural} NAME -n NS --overwrite ${CLAIM_ANNOTATION}=${claimant?.id ?? "ID"}`,
    },
  ];
}
