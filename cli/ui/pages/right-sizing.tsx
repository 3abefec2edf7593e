import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { amountOf } from "../../../shared/base/quantity.ts";
import { NONE } from "../../../shared/kinds/run.ts";
import { fitOf, RESOURCES, type Fit } from "../../../shared/right-sizing/amounts.ts";
import type { RecommendationList, Sizing } from "../../../shared/right-sizing/records.ts";
import { pathWith, useQuery } from "../address.ts";
import { readFirstClusterWith, readRecommendations } from "../api.ts";
import { Badge } from "../parts/badge.tsx";
import { Choice, Field, plainChoices } from "../parts/filters.tsx";
import type { IconName } from "../parts/icon.tsx";
import { Facts, Table, useTitle } from "../parts/layout.tsx";
import { Empty, Unread } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import type { Tone } from "../rules/tone.ts";
import { SELDOM, usePolled, type Polled } from "../use-polled.ts";

const ROWS_AT_A_TIME = 100;

/** Worst first. */
const FITS: Readonly<Record<Fit, { readonly label: string; readonly tone: Tone; readonly icon?: IconName }>> = {
  starved: { label: "Far too low", tone: "bad" },
  under: { label: "Too low", tone: "bad" },
  unset: { label: "No request", tone: "unsure", icon: "notice" },
  over: { label: "Too high", tone: "unsure", icon: "notice" },
  ok: { label: "Fits", tone: "good" },
  unknown: { label: "Too little data", tone: "idle" },
};

export function RightSizing({ clusters }: { clusters: Polled<readonly string[]> }): VNode {
  useTitle("Right-sizing");
  const asked = useQuery(["cluster", "namespace"]);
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
            <Field name="namespace" label="Namespace" hint="All" query={query} />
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
        <Recommendations cluster={cluster} namespace={asked.namespace} />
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

function Recommendations({ cluster, namespace }: { cluster: string; namespace: string | undefined }): VNode {
  const { value, refusal } = usePolled(
    pathWith(cluster, { namespace }),
    () => readRecommendations(cluster, { namespace }),
    () => SELDOM,
  );
  if (!value) return <Unread what="recommendations" refusal={refusal} />;
  if (value.items.length > 0) return <Containers list={value} />;
  return (
    <Empty title="No recommendations">
      {value.metadata.coveredUntil ? "No workload here has been seen in Prometheus." : "No use has been read yet."}{" "}
      <a href={pathWith("/", { cluster, kind: "RecommendationRun" })}>See the runs that read it</a>
    </Empty>
  );
}

function Containers({ list: { items, metadata } }: { list: RecommendationList }): VNode {
  const [shown, setShown] = useState(ROWS_AT_A_TIME);
  const rows = useMemo(() => {
    const all = items.flatMap((workload) =>
      workload.containers.map((container) => {
        const fits = RESOURCES.map((resource) => fitOf(container[resource] ?? {}));
        return { workload, container, fits, rank: Math.min(...fits.map((fit) => Object.keys(FITS).indexOf(fit))) };
      }),
    );
    return all.sort((a, b) => a.rank - b.rank);
  }, [items]);
  const count = (...wanted: Fit[]): number =>
    rows.flatMap(({ fits }) => fits).filter((fit) => wanted.includes(fit)).length;
  const facts = {
    "Requests too low": count("starved", "under"),
    Missing: count("unset"),
    "Too high": count("over"),
    Fitting: count("ok"),
    Mode: metadata.settings.mode ?? "report",
    "Newest data": metadata.coveredUntil && <Time at={metadata.coveredUntil} as="ago" />,
  };
  return (
    <div class="stack">
      <div class="card">
        <Facts large facts={facts} />
      </div>
      <div class="card flush">
        <Table name="sizes" columns={["Container", "CPU", "Memory"]}>
          {rows.slice(0, shown).map(({ workload: { key, namespace, kind, name }, container }) => (
            <tr key={`${key} ${container.name}`}>
              <td>
                <strong>{name}</strong> {container.name !== name && `/ ${container.name}`}
                <small>{namespace === NONE ? kind : `${kind} in ${namespace}`}</small>
              </td>
              {RESOURCES.map((resource) => (
                <Size
                  key={resource}
                  resource={resource === "cpu" ? "CPU" : "Memory"}
                  sizing={container[resource] ?? {}}
                />
              ))}
            </tr>
          ))}
        </Table>
      </div>
      {rows.length > shown && (
        <button onClick={() => setShown(shown + ROWS_AT_A_TIME)}>
          Show more of the {rows.length.toLocaleString("en")}
        </button>
      )}
    </div>
  );
}

function Size({ resource, sizing }: { resource: string; sizing: Sizing }): VNode {
  const { requested, recommended, used, oomKilled } = sizing;
  const { label, tone, icon } = FITS[fitOf(sizing)];
  const size = (text = "0"): number => Number(amountOf(text));
  const larger = Math.max(size(requested), size(recommended), 1);
  const bar = (name: string, text: string | undefined): VNode => (
    <>
      <span class="muted">{name}</span>
      <span>{text ?? "–"}</span>
      <span class={`bar ${name}`} style={{ width: `${(100 * size(text)) / larger}%` }} />
    </>
  );
  return (
    <td data-resource={resource}>
      <div class={`size ${tone}`}>
        <div class="bars">
          {bar("requested", requested)}
          {bar("recommended", recommended)}
        </div>
        <div>
          <Badge state={label} tone={tone} icon={icon} />
          <small>{[used && `uses ${used}`, oomKilled && "OOM-killed"].filter(Boolean).join(", ")}</small>
        </div>
      </div>
    </td>
  );
}
