import { allOf } from "../../shared/base/concurrency.ts";
import { digest } from "../../shared/base/digest.ts";
import type { Target } from "../../shared/config/notifications.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { notificationKind, type DeliveredEvent, type NotificationSpec } from "../../shared/kinds/notification/kind.ts";
import { NONE, runId, type NewRun, type RunId } from "../../shared/kinds/run.ts";
import { updateThread, type CheckHistory } from "./records.ts";
import { checkName, concerns, newestWins, newsOf, threadKey, wantsVerdict, type News } from "./rules/match.ts";

/** A notification for each target that wants the event. Its id is derived from the event's, so a duplicate adds none. */
export async function runsFor(event: DeliveredEvent, context: Context): Promise<NewRun<NotificationSpec>[]> {
  const news = newsOf(event);
  if (!news) return [];
  const runs: NewRun<NotificationSpec>[] = [];
  const check = checkName(news);
  const targets = (context.config.notifications ?? []).filter((target) => concerns(target, news));
  await allOf(
    targets.map(async (target) => {
      const place = { cluster: NONE, namespace: NONE, kind: notificationKind.name };
      const id = runId({ ...place, name: target.name, occasion: digest([news.id], 16) });
      const wanted = await updateThread(context, threadKey(target, news), (thread) => {
        const { history, notify } = withNews(thread.checks?.[check], { id, target, news });
        return { thread: history && { ...thread, checks: { ...thread.checks, [check]: history } }, result: notify };
      });
      if (!wanted) return;
      const spec = { target: target.name, event, recovered: wanted.recovered, after: wanted.after };
      runs.push({ id, spec, startedBy: news.runId });
    }),
  );
  return runs;
}

/** Adds an event to a check's history, and says whether to tell of it. Events may come twice, and in any order. */
function withNews(
  before: CheckHistory | undefined,
  { id, target, news }: { id: RunId; target: Target; news: News },
): { history?: CheckHistory; notify?: CheckHistory["latest"] } {
  if (before?.latest?.id === id) return { notify: before.latest };
  const at = Date.parse(news.time);
  const wanted = wantsVerdict(target, news);
  if (before && at < before.at) return wanted && !newestWins(target, news) ? { notify: { id } } : {};

  // A run that was already going at the failure, such as a Rollout's background analysis, does not make up for it.
  const since = news.type === "verdict" && news.startedAt ? Date.parse(news.startedAt) : at;
  const recovered = news.verdict === "Successful" && since >= (before?.failedAt ?? Infinity);
  if (!wanted && !recovered) return { history: { ...before, at } };

  const isFailure = news.verdict === "Failed" || news.verdict === "Error" || news.noData === true;
  const failedAt = isFailure ? at : recovered ? undefined : before?.failedAt;
  const latest = recovered ? { id, recovered, after: before?.latest?.id } : { id };
  return { history: { at, failedAt, latest, unsent: (before?.unsent ?? 0) + 1 }, notify: latest };
}
