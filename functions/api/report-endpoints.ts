import * as z from "zod";
import { DAY, durationText, millisecondsOf, type Instant } from "../../shared/base/time.ts";
import { parse, suggestion } from "../../shared/base/validation.ts";
import type { Config } from "../../shared/config/config.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import {
  dateOf,
  DRILL_TALLIES,
  RELEASE_TALLIES,
  shortDigest,
  WORKLOAD_LISTS,
  workloadListKey,
  type DrillFigures,
  type GroupFigures,
  type Tally,
  type WorkloadList,
} from "../../shared/controller/tallies.ts";
import type { Records, RecordType } from "../../shared/engine/ports.ts";
import {
  DRILL_RESULTS,
  MAX_CAUGHT,
  RELEASE_RESULTS,
  REPORT_DAYS,
  type GroupReport,
  type RefusalCount,
  type Report,
} from "../../shared/kinds/report.ts";
import { ApiError, type Endpoint, type WebRequest } from "../../shared/server/endpoints.ts";
import { REPORT_ROUTE } from "./routes.ts";

const MIN_DRILLS_FOR_TREND = 4;

const querySchema = z.strictObject({
  since: durationText
    .pipe(
      z
        .string()
        .refine(
          (text) => millisecondsOf(text) <= REPORT_DAYS * DAY,
          `must be at most ${REPORT_DAYS}d, which is all that is kept`,
        ),
    )
    .default("90d"),
});

interface Day<Figures> {
  readonly date: string;
  readonly figures: Figures;
}

export function reportEndpoints({
  config,
  records,
  now,
}: {
  config: Config;
  records: Records;
  now: () => Instant;
}): Endpoint[] {
  async function report({ params: { cluster = "" }, query }: WebRequest): Promise<Report> {
    const hint = suggestion(cluster, Object.keys(config.clusters));
    if (!clusterConfig(config, cluster))
      throw new ApiError(404, `the configuration has no cluster "${cluster}".${hint}`);
    const from = now() - millisecondsOf(parse(querySchema, Object.fromEntries(query)).since);

    async function daysOf<Figures>(type: RecordType<Tally<Figures>>): Promise<Day<Figures>[]> {
      const days: Day<Figures>[] = [];
      for await (const { name, value } of records.list(type, cluster, dateOf(from - DAY)))
        days.push({ date: name, figures: value.figures });
      return days;
    }
    const [drills, releaseDays, workloads] = await Promise.all([
      daysOf(DRILL_TALLIES),
      daysOf(RELEASE_TALLIES),
      records.get(WORKLOAD_LISTS, workloadListKey(cluster)),
    ]);
    const releases = releaseDays.map(({ figures }) => figures);
    const latestCaught = releases
      .flatMap((day) => day.latestCaught)
      .slice(-MAX_CAUGHT)
      .reverse();
    return {
      cluster,
      from: dateOf(from),
      to: dateOf(now()),
      drills: drillReport(drills),
      workloads: workloads && workloadReport(workloads.value),
      releases: { ...totals(RELEASE_RESULTS, releases), latestCaught },
    };
  }
  return [{ ...REPORT_ROUTE, answer: async (request) => ({ status: 200, body: await report(request) }) }];
}

function totals<Key extends string>(
  keys: readonly Key[],
  parts: readonly Partial<Record<Key, number>>[],
): Record<Key, number> {
  const sums = keys.map((key) => [key, parts.reduce((sum, part) => sum + (part[key] ?? 0), 0)]);
  // There is one entry for each key.
  return Object.fromEntries(sums) as Record<Key, number>;
}

function drillReport(days: readonly Day<DrillFigures>[]): Report["drills"] {
  const byGroup = new Map<string, Day<GroupFigures>[]>();
  const refusals = new Map<string, RefusalCount>();
  for (const { date, figures: day } of days) {
    for (const figures of day.groups)
      byGroup.set(figures.group, [...(byGroup.get(figures.group) ?? []), { date, figures }]);
    for (const each of day.refusals)
      refusals.set(each.check, { ...each, count: each.count + (refusals.get(each.check)?.count ?? 0) });
  }
  const groups = [...byGroup].sort(([a], [b]) => (a < b ? -1 : 1)).map(([group, own]) => groupReport(group, own));
  return {
    ...totals(DRILL_RESULTS, groups),
    groups,
    refusals: [...refusals.values()].sort((a, b) => b.count - a.count),
  };
}

function groupReport(group: string, days: readonly Day<GroupFigures>[]): GroupReport {
  const parts = days.map(({ figures }) => figures);
  const counts = { group, fault: parts.findLast(({ fault }) => fault)?.fault, ...totals(DRILL_RESULTS, parts) };
  const times = parts.flatMap(({ recoverySeconds }) => recoverySeconds);
  if (times.length === 0) return counts;

  const byWeek = new Map<string, number[]>();
  for (const { date, figures } of days.filter((day) => day.figures.recoverySeconds.length > 0)) {
    const week = dateOf(Date.parse(date) - ((new Date(date).getUTCDay() + 6) % 7) * DAY);
    byWeek.set(week, [...(byWeek.get(week) ?? []), ...figures.recoverySeconds]);
  }
  const half = Math.floor(times.length / 2);
  const [earlier, later] = [median(times.slice(0, half)), median(times.slice(-half))];
  const hasTrend = times.length >= MIN_DRILLS_FOR_TREND && earlier > 0;
  const recovery = {
    medianSeconds: median(times),
    worstSeconds: times.reduce((worst, time) => Math.max(worst, time)),
    trendPercent: hasTrend ? Math.round((100 * (later - earlier)) / earlier) : undefined,
    weeks: [...byWeek].map(([week, own]) => ({ week, drills: own.length, medianSeconds: median(own) })),
  };
  return { ...counts, recovery };
}

/** To a tenth, as the times themselves are. */
function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const [low = 0, high = 0] = [sorted[Math.floor((sorted.length - 1) / 2)], sorted[Math.floor(sorted.length / 2)]];
  return Math.round((low + high) * 5) / 10;
}

function workloadReport({ listedAt, partial, names, drilled }: WorkloadList): Report["workloads"] {
  if (listedAt === undefined) return undefined;
  const marks = new Set(drilled);
  return {
    listedAt,
    partial,
    total: names.length,
    neverDrilled: names.filter((name) => !marks.has(shortDigest(name))),
  };
}
