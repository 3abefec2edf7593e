import { digest } from "../../shared/base/digest.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import type { RecordType } from "../../shared/engine/ports.ts";
import type { RunId } from "../../shared/kinds/run.ts";
import type { StageHealthRun } from "../../shared/kinds/stage-health/kind.ts";
import { DAY } from "../../shared/base/time.ts";

/** Records that a run depends on an Application. A change then costs one query, however many Stages there are. */
export const SUBSCRIPTIONS: RecordType<RunId> = { name: "application-interest" };

interface Named {
  readonly namespace?: string;
  readonly name: string;
}

export async function* subscribersOf(cluster: string, application: Named, { records }: Context): AsyncIterable<RunId> {
  for await (const { value } of records.list(SUBSCRIPTIONS, groupOf(cluster, application))) yield value;
}

/** Moves a run's subscriptions to another set of Applications. If a record is lost, the resync finds the change. */
export async function updateSubscriptions(
  run: StageHealthRun,
  cluster: string,
  { from, to }: Record<"from" | "to", readonly Named[]>,
  { records, now }: Context,
): Promise<void> {
  const groupsOf = (applications: readonly Named[]): string[] => applications.map((each) => groupOf(cluster, each));
  const [before, after] = [groupsOf(from), groupsOf(to)];
  const name = digest([run.id]);
  const expireAt = run.spec.follow ? undefined : now() + 2 * DAY;
  for (const group of after.filter((each) => !before.includes(each)))
    await records.put(SUBSCRIPTIONS, { group, name }, run.id, { expected: undefined, expireAt });
  for (const group of before.filter((each) => !after.includes(each))) {
    const stored = await records.get(SUBSCRIPTIONS, { group, name });
    if (stored) await records.delete(SUBSCRIPTIONS, { group, name }, stored.revision);
  }
}

function groupOf(cluster: string, { namespace = "", name }: Named): string {
  return `${cluster}/${digest([namespace, name])}`;
}
