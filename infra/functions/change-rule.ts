import { type IEventBus, Rule, RuleTargetInput } from "aws-cdk-lib/aws-events";
import { SqsQueue } from "aws-cdk-lib/aws-events-targets";
import { changePattern } from "../../shared/cluster/change-event.ts";
import type { Config } from "../../shared/config/config.ts";
import type { Definition } from "../../shared/definition.ts";
import type { Inbox } from "./inbox.ts";

/** Brings a reconciler the changes to the kinds that it watches. One rule serves every cluster. */
export function routeChanges(
  bus: IEventBus,
  inbox: Inbox,
  { name, enabled, watches }: Definition,
  config: Config,
): void {
  const kinds = Object.values(config.clusters)
    .filter(enabled)
    .flatMap((cluster) => watches?.(cluster, config) ?? [])
    .map(({ resource }) => resource.kind);
  if (kinds.length === 0) return;
  new Rule(inbox, "Changes", {
    description: `Changes to the objects that podless's ${name} function watches`,
    eventBus: bus,
    eventPattern: changePattern(kinds.toSorted()),
    targets: [new SqsQueue(inbox.queue, { message: RuleTargetInput.fromEventPath("$.detail") })],
  });
}
