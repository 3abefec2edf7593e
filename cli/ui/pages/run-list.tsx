import type { VNode } from "preact";
import { keyOf, NONE, PHASES, type Run } from "../../../shared/kinds/run.ts";
import { pathWith, runPath, useQuery, type Query } from "../address.ts";
import { readRuns, type RunPage } from "../api.ts";
import { Badge } from "../parts/badge.tsx";
import { Choice, Field, plainChoices } from "../parts/filters.tsx";
import { Table, useTitle } from "../parts/layout.tsx";
import { Empty, Unread } from "../parts/states.tsx";
import { Duration, Time } from "../parts/time.tsx";
import { command } from "../rules/command.ts";
import { OFTEN, usePolled } from "../use-polled.ts";
import { stateOf, viewOf, VIEWS } from "../views/views.ts";

const ALL = ["", "All"] as const;

export function RunList({ clusters, url }: { clusters: readonly string[]; url: string | undefined }): VNode {
  useTitle("Runs");
  const query = useQuery(["kind", "cluster", "phase", "namespace", "name", "continue"]);
  const { value: page, refusal } = usePolled(
    pathWith("/", query),
    () => readRuns(query),
    () => OFTEN,
  );
  // A run can outlive its cluster, and a reader may have no permission to list the clusters.
  const seen = page?.runs.map(({ id }) => keyOf(id).cluster) ?? [];
  const names = [...clusters, ...seen].filter((name) => name !== NONE).sort();
  const kinds = [...VIEWS].map(([kind, { title }]) => [kind, title] as const);
  return (
    <>
      <div class="heading">
        <h1>Runs</h1>
        <search class="filters">
          <Field name="name" label="Name" hint="Exact name" query={query} />
          <Field name="namespace" label="Namespace" hint="All" query={query} />
          <Choice name="kind" label="Kind" query={query} choices={new Map([ALL, ...kinds])} />
          <Choice
            name="cluster"
            label="Cluster"
            query={query}
            choices={new Map([ALL, ...plainChoices(names), [NONE, "No cluster"]])}
          />
          <Choice name="phase" label="Phase" query={query} choices={new Map([ALL, ...plainChoices(PHASES)])} />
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
        <Table name="runs" columns={["Phase", "Run", "Where", "Message", "Started", "Took"]}>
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
  const { id, status, createdAt, endedAt } = run;
  const { cluster, namespace, kind, name } = keyOf(id);
  return (
    <tr>
      <td>
        <Badge state={stateOf(run)} />
      </td>
      <td>
        <a class="run-link" href={runPath(id)}>
          {name}
        </a>
        <small>{viewOf(kind).title}</small>
      </td>
      <td>
        {cluster === NONE ? <span class="muted">No cluster</span> : cluster}
        {namespace !== NONE && <small>{namespace}</small>}
      </td>
      <td>
        <div class="clamped">{status.message}</div>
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
