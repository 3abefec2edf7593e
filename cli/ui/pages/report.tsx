import type { VNode } from "preact";
import { counted } from "../../../shared/base/text.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { DRILL_RESULTS, trendInWords, type GroupReport, type Report } from "../../../shared/kinds/report.ts";
import { pathWith, runPath, useQuery } from "../address.ts";
import { readReport } from "../api.ts";
import { Choice, plainChoices } from "../parts/filters.tsx";
import { Card, Facts, Table, useTitle } from "../parts/layout.tsx";
import { Empty, Unread } from "../parts/states.tsx";
import { LongText } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";
import { elapsed } from "../rules/words.ts";
import { SELDOM, usePolled, type Polled } from "../use-polled.ts";

const PERIODS = new Map([7, 30, 90, 365].map((days) => [`${days}d`, `Last ${days} days`]));
const GROUP_COLUMNS = [
  "Group",
  "Passed",
  "Failed",
  "Inconclusive",
  "Error",
  "Refused",
  "Dry runs",
  "Recovery",
  "Trend",
];
const CHART = { barWidth: 8, height: 24 };

export function ReportPage({ clusters }: { clusters: Polled<readonly string[]> }): VNode {
  useTitle("Report");
  const { cluster = clusters.value?.[0], since = "90d" } = useQuery(["cluster", "since"]);
  const query = { cluster, since };
  return (
    <>
      <div class="heading">
        <h1>Report</h1>
        {cluster && (
          <search class="filters">
            <Choice name="since" label="Period" query={query} choices={PERIODS} />
            <Choice
              name="cluster"
              label="Cluster"
              query={query}
              choices={new Map(plainChoices(clusters.value ?? []))}
            />
          </search>
        )}
      </div>
      {cluster ? (
        <ClusterReport cluster={cluster} since={since} />
      ) : clusters.value ? (
        <Empty title="No cluster is configured">
          Add one to <code>podless.yaml</code>.
        </Empty>
      ) : (
        <Unread what="the clusters" refusal={clusters.refusal} />
      )}
    </>
  );
}

function ClusterReport({ cluster, since }: { cluster: string; since: string }): VNode {
  const { value, refusal } = usePolled(
    pathWith(cluster, { since }),
    () => readReport(cluster, since),
    () => SELDOM,
  );
  if (!value) return <Unread what="the report" refusal={refusal} />;
  return (
    <div class="stack report">
      <Drills report={value} />
      <Releases report={value} />
      <Workloads report={value} />
    </div>
  );
}

function Drills({ report: { cluster, drills } }: { report: Report }): VNode {
  const { passed, failed, inconclusive, error, refused, dryRun, groups, refusals } = drills;
  const run = passed + failed + inconclusive + error;
  return (
    <>
      <Card title="Drills">
        <Facts large facts={{ Run: run, Passed: passed, Failed: failed, Refused: refused, "Dry runs": dryRun }} />
        {groups.length > 0 && (
          <Table name="groups" columns={GROUP_COLUMNS}>
            {groups.map((group) => (
              <tr key={group.group}>
                <td>
                  <a class="run-link" href={pathWith("/", { cluster, kind: "Drill", name: group.group })}>
                    {group.group}
                  </a>{" "}
                  <span class="muted">{group.fault}</span>
                </td>
                {DRILL_RESULTS.map((result) => (
                  <td key={result} class={group[result] === 0 ? "muted" : undefined}>
                    {group[result]}
                  </td>
                ))}
                <Recovery recovery={group.recovery} />
              </tr>
            ))}
          </Table>
        )}
      </Card>
      {refusals.length > 0 && (
        <Card title="Why drills were refused">
          <Table name="refusals" columns={["Check", "Times", "Latest"]}>
            {refusals.map(({ check, count, latest }) => (
              <tr key={check}>
                <td>
                  <strong>{check}</strong>
                </td>
                <td>{count}</td>
                <td>
                  <LongText text={latest} />
                </td>
              </tr>
            ))}
          </Table>
        </Card>
      )}
    </>
  );
}

/** The median and the worst time, and a bar for the median of each week that had a drill. */
function Recovery({ recovery }: Pick<GroupReport, "recovery">): VNode {
  if (!recovery) return <td colSpan={2} />;
  const { medianSeconds, worstSeconds, trendPercent, weeks } = recovery;
  const time = (seconds: number): string => elapsed(seconds * SECOND);
  const labels = weeks.map((each) => `week of ${each.week}: ${time(each.medianSeconds)}`);
  const tallest = Math.max(1, ...weeks.map((each) => each.medianSeconds));
  return (
    <>
      <td>
        {time(medianSeconds)} <span class="muted">at worst {time(worstSeconds)}</span>
      </td>
      <td>
        <svg
          role="img"
          aria-label={`Median recovery, ${labels.join(", ")}`}
          width={weeks.length * CHART.barWidth}
          height={CHART.height}
        >
          {weeks.map((each, index) => {
            const height = Math.max(1, (CHART.height * each.medianSeconds) / tallest);
            return (
              <rect
                key={each.week}
                x={index * CHART.barWidth}
                y={CHART.height - height}
                width={CHART.barWidth - 2}
                height={height}
              >
                <title>{labels[index]}</title>
              </rect>
            );
          })}
        </svg>
        {trendPercent !== undefined && trendInWords(trendPercent)}
      </td>
    </>
  );
}

function Releases({ report: { releases } }: { report: Report }): VNode {
  const { verified, passed, caught, rolledBack, inconclusive, error, latestCaught } = releases;
  const facts = {
    Verified: verified,
    Passed: passed,
    Caught: caught,
    "Rolled back": rolledBack,
    Inconclusive: inconclusive,
    Error: error,
  };
  return (
    <Card title="Releases">
      <Facts large facts={facts} />
      {latestCaught.length > 0 && (
        <Table name="caught" columns={["Caught", "Release", "Rollback", "Reason"]}>
          {latestCaught.map(({ id, at, name, revision, rollback, reason }) => (
            <tr key={id}>
              <td>
                <Time at={at} as="ago" />
              </td>
              <td>
                <a class="run-link" href={runPath(id)}>
                  {name}
                </a>{" "}
                <span class="muted">{revision}</span>
              </td>
              <td>{rollback}</td>
              <td>
                <LongText text={reason} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}

function Workloads({ report: { workloads } }: { report: Report }): VNode {
  if (!workloads) {
    return (
      <Empty title="The workloads have not been listed">
        With <code>chaos</code> on, that happens after the first drill, and every night.
      </Empty>
    );
  }
  const { neverDrilled, total, partial, listedAt } = workloads;
  return (
    <Card title="Workloads never drilled">
      <p class="muted">
        {neverDrilled.length} of {partial && "the first "}
        {counted(total, "workload")}, as listed <Time at={listedAt} as="ago" />
      </p>
      <ul class="pods">
        {neverDrilled.map((name) => (
          <li key={name}>{name}</li>
        ))}
      </ul>
    </Card>
  );
}
