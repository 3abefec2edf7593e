import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { millisecondsOf, timestamp } from "../../../shared/base/time.ts";
import { keyOf, NONE, PHASES, reasonOf, serviceOf, type Run } from "../../../shared/kinds/run.ts";
import { pathWith, restorePlace, runPath, useQuery, type Query } from "../address.ts";
import { readRuns, type RunPage } from "../api.ts";
import { Choice, Field, plainChoices } from "../parts/filters.tsx";
import { Table, useTitle } from "../parts/layout.tsx";
import { Empty, Unread } from "../parts/states.tsx";
import { Duration, Time } from "../parts/time.tsx";
import { command } from "../rules/command.ts";
import { OFTEN, usePolled } from "../use-polled.ts";
import { RunBadge } from "../views/run-badge.tsx";
import { viewOf, VIEWS } from "../views/views.ts";

const ALL = ["", "All"] as const;
const AGES = new Map([
  ["", "Any time"],
  ["1h", "Last hour"],
  ["24h", "Last day"],
  ["7d", "Last week"],
]);

function listQuery({ age, ...query }: Query): Query {
  return { ...query, since: age && AGES.has(age) ? timestamp(Date.now() - millisecondsOf(age)) : undefined };
}

export function RunList({ clusters, url }: { clusters: readonly string[]; url: string | undefined }): VNode {
  useTitle("Runs");
  const query = useQuery(["kind", "cluster", "phase", "namespace", "name", "service", "search", "age", "continue"]);
  const { value: page, refusal } = usePolled(
    pathWith("/", query),
    () => readRuns(listQuery(query)),
    () => OFTEN,
  );
  useLayoutEffect(() => (page ? restorePlace() : undefined), [page === undefined]);
  // A run can outlive its cluster, and a reader may have no permission to list the clusters.
  const seen = page?.runs.map(({ id }) => keyOf(id).cluster) ?? [];
  const names = [...clusters, ...seen].filter((name) => name !== NONE).sort();
  const kinds = [...VIEWS].map(([kind, { title }]) => [kind, title] as const);
  return (
    <>
      <div class="heading">
        <h1>Runs</h1>
        <search class="filters">
          <Field name="search" label="Search" hint="Name, revision…" query={query} />
          {query.name && <Field name="name" label="Name" hint="All" query={query} />}
          {query.service && <Field name="service" label="Service" hint="All" query={query} />}
          <Field name="namespace" label="Namespace" hint="All" query={query} />
          <Choice name="kind" label="Kind" query={query} choices={new Map([ALL, ...kinds])} />
          <Choice
            name="cluster"
            label="Cluster"
            query={query}
            choices={new Map([ALL, ...plainChoices(names), [NONE, "No cluster"]])}
          />
          <Choice name="phase" label="Phase" query={query} choices={new Map([ALL, ...plainChoices(PHASES)])} />
          <Choice name="age" label="Started" query={query} choices={AGES} />
        </search>
      </div>
      {page ? <Runs page={page} query={query} url={url} /> : <Unread what="these runs" refusal={refusal} />}
      <nav class="pager" aria-label="Pages">
        {query.continue && <a href={pathWith("/", { ...query, continue: undefined })}>← Newest</a>}
        {page?.next && <a href={pathWith("/", { ...query, continue: page.next })}>Older →</a>}
      </nav>
    </>
  );
}

function Runs({ page, query, url }: { page: RunPage; query: Query; url: string | undefined }): VNode {
  if (page.runs.length > 0) {
    return (
      <div class="card flush">
        <Table name="runs" columns={["Phase", "Run", "Where", "Reason", "Started", "Took"]}>
          {page.runs.map((run) => (
            <Row key={run.id} run={run} />
          ))}
        </Table>
      </div>
    );
  }
  if (page.next)
    return <Empty title="No match so far">One page looks through thousands of runs. There are older ones.</Empty>;
  if (Object.values(query).some(Boolean)) {
    return (
      <Empty title="No run matches">
        <a href="/">Clear the filters</a>
      </Empty>
    );
  }
  return (
    <Empty title="No runs yet">
      They appear here by themselves. To start one: <code>{command(["analyze", "canary.yaml"], { "--url": url })}</code>
    </Empty>
  );
}

function Row({ run }: { run: Run }): VNode {
  const { id, createdAt, endedAt } = run;
  const service = serviceOf(run);
  const { cluster, namespace, kind, name } = keyOf(id);
  return (
    <tr>
      <td>
        <RunBadge run={run} />
      </td>
      <td>
        <a class="run-link" href={runPath(id)}>
          {name}
        </a>
        <small>
          {viewOf(kind).title}
          {service && service !== name && ` of ${service}`}
        </small>
      </td>
      <td>
        {cluster === NONE ? <span class="muted">No cluster</span> : cluster}
        {namespace !== NONE && <small>{namespace}</small>}
      </td>
      <td>
        <div class="clamped">{reasonOf(run)}</div>
      </td>
      <td>
        <Time at={createdAt} as="ago" />
      </td>
      <td>
        <Duration from={createdAt} to={endedAt} />
      </td>
    </tr>
  );
}
