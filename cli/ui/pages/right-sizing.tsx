import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { amountOf } from "../../../shared/base/quantity.ts";
import { NONE } from "../../../shared/kinds/run.ts";
import { RESOURCES } from "../../../shared/right-sizing/amounts.ts";
import { HOLDS } from "../../../shared/right-sizing/change.ts";
import type { Fit } from "../../../shared/right-sizing/fit.ts";
import type { RecommendationList } from "../../../shared/right-sizing/records.ts";
import {
  capacityText,
  goalTotals,
  moneyText,
  percentText,
  rowsOf,
  shortfallOf,
  type Row,
} from "../../../shared/right-sizing/rows.ts";
import { pathWith, useQuery, type Query } from "../address.ts";
import { readFirstClusterWith, readRecommendations } from "../api.ts";
import { Badge } from "../parts/badge.tsx";
import { Choice, Field, plainChoices } from "../parts/filters.tsx";
import type { IconName } from "../parts/icon.tsx";
import { Facts, Table, useTitle } from "../parts/layout.tsx";
import { Empty, Unread } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import { UsageChart } from "../parts/usage-chart.tsx";
import { chosenContainers, FILTERS, ORDERS, type ContainerRows } from "../rules/sizing.ts";
import type { Tone } from "../rules/tone.ts";
import { SELDOM, usePolled, type Polled } from "../use-polled.ts";

const ROWS_AT_A_TIME = 100;

const FITS: Readonly<Record<Fit, { readonly label: string; readonly tone: Tone; readonly icon?: IconName }>> = {
  starved: { label: "Far too low", tone: "bad" },
  under: { label: "Too low", tone: "unsure", icon: "notice" },
  unset: { label: "No request", tone: "unsure", icon: "notice" },
  over: { label: "Too high", tone: "busy", icon: "notice" },
  ok: { label: "Fits", tone: "good" },
  unknown: { label: "Too little data", tone: "idle" },
};

export function RightSizing({ clusters }: { clusters: Polled<readonly string[]> }): VNode {
  useTitle("Right-sizing");
  const asked = useQuery(["cluster", "namespace", "search", "show", "sort"]);
  const sized = usePolled(
    "sized",
    async () => ({ first: await readFirstClusterWith("RecommendationRun") }),
    () => SELDOM,
  ).value;
  const cluster = asked.cluster ?? (sized && (sized.first ?? clusters.value?.[0]));
  const query = { ...asked, cluster };
  return (
    <>
      <div class="heading">
        <h1>Right-sizing</h1>
        {cluster && (
          <search class="filters">
            <Field name="search" label="Search" hint="A name" query={query} />
            <Field name="namespace" label="Namespace" hint="All" query={query} />
            <Choice name="show" label="Show" query={query} choices={labelsOf(FILTERS)} />
            <Choice name="sort" label="Sort" query={query} choices={labelsOf(ORDERS)} />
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
        <Recommendations cluster={cluster} query={asked} />
      ) : clusters.value?.length === 0 ? (
        <Empty title="No cluster is configured">
          Add one to <code>podless.yaml</code>, with <code>podScaler</code> on.
        </Empty>
      ) : (
        <Unread what="the clusters" refusal={clusters.refusal} />
      )}
    </>
  );
}

function labelsOf(choices: ReadonlyMap<string, { label: string }>): Map<string, string> {
  return new Map([...choices].map(([value, { label }]) => [value, label]));
}

function Recommendations({ cluster, query }: { cluster: string; query: Query }): VNode {
  const { namespace } = query;
  const { value, refusal } = usePolled(
    pathWith(cluster, { namespace }),
    () => readRecommendations(cluster, { namespace }),
    () => SELDOM,
  );
  if (!value) return <Unread what="recommendations" refusal={refusal} />;
  if (value.items.length > 0) return <Containers list={value} query={query} />;
  return (
    <Empty title="No recommendations">
      {value.metadata.coveredUntil ? "No workload here has been seen in Prometheus." : "No usage has been read yet."}{" "}
      <a href={pathWith("/", { cluster, kind: "RecommendationRun" })}>See the runs that read it</a>
    </Empty>
  );
}

function Containers({ list: { items, metadata }, query }: { list: RecommendationList; query: Query }): VNode {
  const { settings } = metadata;
  const [shown, setShown] = useState(ROWS_AT_A_TIME);
  const all = useMemo(() => rowsOf(items, settings), [items, settings]);
  const containers = chosenContainers(all, query, settings);
  const rows = containers.flatMap((container) => container.rows);
  const count = (...wanted: Fit[]): number => rows.filter(({ fit }) => wanted.includes(fit)).length;
  const totals = goalTotals(rows, settings);
  const { freed, added, savedPerMonth } = totals;
  const facts = {
    "To free": capacityText(freed),
    "To add": capacityText(added),
    [(savedPerMonth ?? 0) < 0 ? "Cost a month" : "Saving a month"]: savedPerMonth !== undefined && moneyText(totals),
    "Too low": count("starved", "under"),
    Missing: count("unset"),
    "Too high": count("over"),
    Mode: settings.mode ?? "report",
    "Newest data": metadata.coveredUntil && <Time at={metadata.coveredUntil} as="ago" />,
  };
  if (containers.length === 0) return <Empty title="No container matches">Change the search or the filter.</Empty>;
  return (
    <div class="stack">
      <div class="card">
        <Facts large facts={facts} />
      </div>
      <div class="card flush">
        <Table name="sizes" columns={["Container", "CPU", "Memory"]}>
          {containers.slice(0, shown).map((container) => (
            <Container key={container.id} container={container} />
          ))}
        </Table>
      </div>
      {containers.length > shown && (
        <button onClick={() => setShown(shown + ROWS_AT_A_TIME)}>
          Show more of the {containers.length.toLocaleString("en")}
        </button>
      )}
    </div>
  );
}

function Container({ container: { rows } }: { container: ContainerRows }): VNode {
  const [isOpen, setOpen] = useState(false);
  const [{ namespace, kind, name, container, replicas }] = rows;
  return (
    <tr>
      <td>
        <strong>{name}</strong> {container !== name && `/ ${container}`}
        <small>
          {namespace === NONE ? kind : `${kind} in ${namespace}`}
          {replicas > 1 && `, ${replicas} replicas`}
        </small>
        {rows.some(({ percentiles }) => percentiles) && (
          <button class="reveal" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen ? "Hide usage" : "Show usage"}
          </button>
        )}
      </td>
      {RESOURCES.flatMap((resource) => rows.filter((row) => row.resource === resource)).map((row) => (
        <td key={row.resource} data-resource={row.resource === "cpu" ? "CPU" : "Memory"}>
          <Size row={row} />
          {isOpen && <Usage row={row} />}
        </td>
      ))}
    </tr>
  );
}

function Size({ row }: { row: Row }): VNode {
  const { requested, recommended, used, peak, oomKilled, throttled, fit } = row;
  const times = shortfallOf(row);
  const isUrgent = times >= 2 || (oomKilled && times > 0);
  const { label, tone, icon } = FITS[isUrgent ? "starved" : fit];
  const size = (text = "0"): number => Number(amountOf(text));
  const larger = Math.max(size(requested), size(recommended), 1);
  const bar = (name: string, text: string | undefined): VNode => (
    <>
      <span class="muted">{name}</span>
      <span>{text ?? "–"}</span>
      <span class={`bar ${name}`} style={{ width: `${(100 * size(text)) / larger}%` }} />
    </>
  );
  const notes = [
    used && `uses ${used}`,
    peak && peak !== used && `peak ${peak}`,
    oomKilled && "OOM-killed",
    throttled && "throttled",
  ];
  return (
    <div class={`size ${tone}`}>
      <div class="bars">
        {bar("requested", requested)}
        {bar("recommended", recommended)}
      </div>
      <div>
        <Badge state={times > 0 ? `${Number(times.toFixed(1))}× too low` : label} tone={tone} icon={icon} />
        <small>{notes.filter(Boolean).join(", ")}</small>
      </div>
    </div>
  );
}

function Usage({ row }: { row: Row }): VNode {
  const { overrun, next, heldBy } = row;
  return (
    <>
      <UsageChart row={row} />
      <p class="muted">
        {overrun !== undefined &&
          `In the backtest, usage was above the recommendation for ${percentText(overrun)} of the time. `}
        {next !== undefined && `The next request would be ${next}. `}
        {heldBy && heldBy !== "step" && `It is held because ${HOLDS[heldBy]}.`}
      </p>
    </>
  );
}
