import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { isVerdict, keyOf, NONE, type Run, type RunId } from "../../../shared/kinds/run.ts";
import { pathWith, runPath } from "../address.ts";
import { readRuns } from "../api.ts";
import { Badge } from "../parts/badge.tsx";
import { Card, Facts, useTitle } from "../parts/layout.tsx";
import { Contained, Unread } from "../parts/states.tsx";
import { breakable, Code, LongText } from "../parts/text.tsx";
import { Duration, Time } from "../parts/time.tsx";
import { command } from "../rules/command.ts";
import { toneOf } from "../rules/tone.ts";
import { OFTEN, usePolled, useRun } from "../use-polled.ts";
import { Reason } from "../views/reason.tsx";
import { stateOf, viewOf } from "../views/views.ts";

const SHOWN = 8;

export function RunPage({ id, url }: { id: RunId; url: string | undefined }): VNode {
  const { cluster, namespace, kind, name } = keyOf(id);
  const { value: run, refusal } = useRun(id);
  const { title, Detail } = viewOf(kind);
  useTitle(run ? `${stateOf(run)}: ${name}` : name);
  return (
    <>
      <nav class="crumbs" aria-label="Breadcrumb">
        <a href="/" rel={run?.parent ? undefined : "up"}>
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
          <SameName id={id} current={run} />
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

function About({ run: { owner, revision, createdAt, endedAt, deadline, startedBy, parent } }: { run: Run }): VNode {
  const facts = {
    "Part of": parent && (
      <a href={runPath(parent)} rel="up">
        {viewOf(keyOf(parent).kind).title} {keyOf(parent).name}
      </a>
    ),
    Judges: owner && `${owner.kind} ${owner.name}`,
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
    <section class={`verdict ${toneOf(state)}`} aria-label="Verdict">
      <div aria-live="polite">
        <Badge state={state} />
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

/** Whether this is the first failure or the fifth. `current` is this run, which a list may be behind on. */
function SameName({ id, current }: { id: RunId; current: Run | undefined }): VNode | null {
  const { occasion: _, ...query } = keyOf(id);
  const { value: page } = usePolled(
    id,
    () => readRuns({ ...query, limit: String(SHOWN) }),
    () => 2 * OFTEN,
  );
  if (!page?.runs.length) return null;
  return (
    <Card title="Runs of this name">
      <ol class="same-name">
        {page.runs.map((run) => (
          <li key={run.id}>
            <a class="run-link" href={runPath(run.id)} aria-current={run.id === id && "page"}>
              <Badge state={stateOf(run.id === current?.id ? current : run)} />
              <span class="revision">{run.revision}</span>
              <Time at={run.createdAt} as="ago" />
            </a>
          </li>
        ))}
      </ol>
      {page.next && <a href={pathWith("/", query)}>See them all</a>}
    </Card>
  );
}
