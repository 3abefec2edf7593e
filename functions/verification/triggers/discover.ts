import { isClusterError } from "../../../shared/cluster/cluster.ts";
import { readChanged } from "../../../shared/cluster/discover.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import type { TriggerConfig } from "../../../shared/config/verification.ts";
import type { Changed, ClusterTick } from "../../../shared/engine/messages.ts";
import type { Context, RunRequest } from "../../../shared/engine/reconciler.ts";
import { InvalidInput } from "../../../shared/errors.ts";
import { STAGES } from "../../../shared/kargo/resources.ts";
import type { VerificationSpec } from "../../../shared/kinds/verification/spec.ts";
import { triggerSourceOf, type TriggerSource } from "../../../shared/kinds/verification/trigger.ts";
import { onNewRevision } from "./on-new-revision.ts";
import { onSchedule } from "./on-schedule.ts";
import { resourceOf } from "./sources.ts";

type Wishes = AsyncIterable<RunRequest<VerificationSpec>>;

/** Looks at every trigger on a tick, and on a change at those that it bears on. */
export async function* discover(hint: ClusterTick | Changed, context: Context): Wishes {
  for (const trigger of clusterConfig(context.config, hint.cluster)?.verification?.triggers ?? []) {
    try {
      yield* evaluateTrigger(trigger, hint, context);
    } catch (error) {
      // One trigger that cannot work must not hide those that are listed after it.
      if (!(error instanceof InvalidInput) && !isClusterError(error, "Forbidden", "Invalid")) throw error;
      context.log.warn(`trigger "${trigger.name}" does not work: ${error.message}`, { cluster: hint.cluster });
    }
  }
}

async function* evaluateTrigger(trigger: TriggerConfig, hint: ClusterTick | Changed, context: Context): Wishes {
  const source = triggerSourceOf(trigger);
  if (!source) {
    if (hint.type === "tick") yield* onSchedule(trigger, hint.cluster, context);
    return;
  }
  if (hint.type === "changed") {
    if (!bearsOn(source, hint)) return;
    if (await isEarly(source, hint, context)) yield { action: "recheck" };
  }
  yield* onNewRevision(trigger, source, hint.cluster, context);
}

function bearsOn(source: TriggerSource, { object: { kind, namespace, name } }: Changed): boolean {
  const named = source.kind === "Stage" ? name === source.name : name.startsWith(`sh.helm.release.v1.${source.name}.v`);
  return named && namespace === source.namespace && kind === resourceOf(source).kind;
}

/** Whether the change was announced before it was stored. Only a webhook is that early, and none is sent releases. */
async function isEarly(source: TriggerSource, hint: Changed, context: Context): Promise<boolean> {
  if (!hint.before || source.kind === "Release") return false;
  const scope = { resource: STAGES, namespaces: [source.namespace] };
  return (await readChanged(context, await context.cluster(), scope, hint))?.early === true;
}
