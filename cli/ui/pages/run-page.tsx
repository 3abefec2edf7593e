import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { timestamp } from "../../../shared/base/time.ts";
import { isVerdict, keyOf, NONE, serviceOf, type Run, type RunId } from "../../../shared/kinds/run.ts";
import { lastListPath, pathWith, runPath, type Query } from "../address.ts";
import { readRuns } from "../api.ts";
import { Card, Facts, useTitle } from "../parts/layout.tsx";
import { Contained, Unread } from "../parts/states.tsx";
import { breakable, Code, LongText } from "../parts/text.tsx";
import { Duration, Time } from "../parts/time.tsx";
import { command } from "../rules/command.ts";
import { toneOf } from "../rules/tone.ts";
import { SELDOM, usePolled, useRun } from "../use-polled.ts";
import { Reason } from "../views/reason.tsx";
import { RunBadge } from "../views/run-badge.tsx";
import { stateOf, viewOf } from "../views/views.ts";

const SHOWN = 8;
const SHOWN_AFTER = 3;

export function RunPage({ id, url }: { id: RunId; url: string | undefined }): VNode {
  const { cluster, namespace, kind, name } = keyOf(id);
  const { value: run, refusal } = useRun(id);
  const { title, Detail } = viewOf(kind);
  useTitle(run ? `${stateOf(run)}: ${name}` : name);
  return (
    <>
      <nav class="crumbs" aria-label="Breadcrumb">
        <a href={lastListPath()} rel={run?.parent ? undefined : "up"}>
          Runs
        </a>
        {cluster !== NONE && <a href={pathWith("/", { cluster })}>{cluster}</a>}
        {namespace !== NONE && <a href={pathWith("/", { cluster, namespace })}>{namespace}</a>}
      </nav>
      <h1>
        {name} <small>{title}</small>
      </h1>
      {run && <Verdict run={run} />}
      <div class="columns">
        <div class="stack">
          {run ? (
            <>
              <Contained>
                <Detail run={run} />
              </Contained>
              <Data run={run} />
            </>
          ) : (
            <Unread what="this run" refusal={refusal} />
          )}
        </div>
        <aside class="stack">
          {run && <About run={run} />}
          <Neighbours id={id} current={run} />
          {run && url && (
            <Contained instead={<></>}>
              <Commands run={run} url={url} />
            </Contained>
          )}
        </aside>
      </div>
    </>
  );
}

function About({ run }: { run: Run }): VNode {
  const { owner, revision, createdAt, endedAt, deadline, startedBy, parent } = run;
  const facts = {
    "Part of": parent && (
      <a href={runPath(parent)} rel="up">
        {viewOf(keyOf(parent).kind).title} {keyOf(parent).name}
      </a>
    ),
    Judges: owner ? `${owner.kind} ${owner.name}` : serviceOf(run),
    Revision: revision,
    Started: <Time at={createdAt} as="date" />,
    [endedAt ? "Took" : "Running for"]: <Duration from={createdAt} to={endedAt} />,
    Deadline: !endedAt && deadline && <Time at={deadline} as="date" />,
    "Started by": startedBy !== parent && breakable(startedBy),
  };
  return (
    <Card title="About">
      <Facts facts={facts} />
    </Card>
  );
}

/** The dashboard changes nothing itself. */
function Commands({ run, url }: { run: Run; url: string }): VNode {
  const repeat = viewOf(keyOf(run.id).kind).repeat(run, url);
  const line = (verb: string): string => command([verb, run.id], { "--url": url });
  return (
    <Card title="Commands">
      {!isVerdict(run.status.phase) && <Code isCommand title="Stop it without a pass" text={line("stop")} />}
      {repeat && <Code isCommand title="Run it again" text={repeat} />}
      {!repeat && <Code isCommand title="See it in a terminal" text={line("get")} />}
    </Card>
  );
}

function Data({ run: { spec, status } }: { run: Run }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="card" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Spec and status</summary>
      {isOpen && <Code title="JSON" text={JSON.stringify({ spec, status }, null, 2)} />}
    </details>
  );
}

/** The top of a run's page, with its state and the cause. */
function Verdict({ run }: { run: Run }): VNode {
  const { status, stop, fault } = run;
  const state = stateOf(run);
  return (
    <section class={`verdict ${run.noData ? "unsure" : toneOf(state)}`} aria-label="Verdict">
      <div aria-live="polite">
        <RunBadge run={run} /> {run.noData && <span class="muted">Its phase is {status.phase}.</span>}
      </div>
      <Reason run={run} />
      {stop && !isVerdict(status.phase) && (
        <p>
          <strong>Cleaning up:</strong> <LongText text={stop.message} />
        </p>
      )}
      {fault && (
        <p>
          <strong>Trying again:</strong> <LongText text={fault} />
        </p>
      )}
    </section>
  );
}

/** Whether this is the first failure or the fifth: the runs just before and after it that judge the same service. */
function Neighbours({ id, current }: { id: RunId; current: Run | undefined }): VNode | null {
  const { occasion: _, name, ...scope } = keyOf(id);
  const service = current && serviceOf(current);
  // A Rollout gives each of its runs another name.
  const isOwned = current?.owner !== undefined && scope.kind === "AnalysisRun";
  const query = {
    ...scope,
    name: isOwned ? undefined : name,
    service: isOwned || service !== name ? service : undefined,
  };
  const at = current && timestamp(current.createdAt);
  const { value: runs } = usePolled(
    pathWith(id, { ...query, at }),
    () => readAround(query, at),
    () => SELDOM / 4,
  );
  if (!runs?.length) return null;
  return (
    <Card title={`Runs of ${service ?? "this name"}`}>
      <ol class="same-name">
        {runs.map((run) => (
          <li key={run.id}>
            <a class="run-link" href={runPath(run.id)} aria-current={run.id === id && "page"}>
              {/* A list may be behind on this run. */}
              <RunBadge run={run.id === current?.id ? current : run} />
              <span class="revision">{run.revision}</span>
              <Time at={run.createdAt} as="ago" />
            </a>
          </li>
        ))}
      </ol>
      <a href={pathWith("/", query)}>See them all</a>
    </Card>
  );
}

/** Lists go newest first, so the runs just after `at` are the end of one. */
async function readAround(query: Query, at: string | undefined): Promise<readonly Run[]> {
  const [earlier, later] = await Promise.all([
    readRuns({ ...query, until: at, limit: String(SHOWN) }),
    at === undefined ? undefined : readRuns({ ...query, since: timestamp(Date.parse(at) + 1), limit: "500" }),
  ]);
  const next = later && later.next === undefined ? later.runs.slice(-SHOWN_AFTER) : [];
  return [...next, ...earlier.runs].slice(0, SHOWN);
}
