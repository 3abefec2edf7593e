import type { VNode } from "preact";
import { SECOND } from "../../../shared/base/time.ts";
import type { Drill, DrillSpec } from "../../../shared/kinds/drill/kind.ts";
import {
  isNodeVictim,
  podState,
  victimTitle,
  type DrillOutcome,
  type DrillStatus,
  type TimelineEntry,
  type Victim,
} from "../../../shared/kinds/drill/status.ts";
import { keyOf, type RunId } from "../../../shared/kinds/run.ts";
import { runPath } from "../address.ts";
import { Badge } from "../parts/badge.tsx";
import { Card, Facts } from "../parts/layout.tsx";
import { LongText } from "../parts/text.tsx";
import { Duration, Time } from "../parts/time.tsx";
import { command, placeFlags } from "../rules/command.ts";
import type { Tone } from "../rules/tone.ts";
import { elapsed } from "../rules/words.ts";
import { useRun } from "../use-polled.ts";
import type { Cause, View } from "./view.ts";

const HEADLINES: Readonly<Record<DrillOutcome, string>> = {
  Recovered: "Recovered",
  NotRecovered: "The cluster did not recover in time",
  Aborted: "The drill was called off",
  Refused: "The drill was refused",
  DryRun: "A dry run: nothing was touched",
};

const TONES: Partial<Record<TimelineEntry["event"], Tone>> = {
  Killed: "busy",
  Removed: "busy",
  Recovered: "good",
  Aborted: "bad",
  Paused: "unsure",
};

export const drillView: View<DrillSpec, DrillStatus> = {
  title: "Drill",

  causes(run) {
    const { phase, outcome, recoverySeconds, progress, victim, timeline } = run.status;
    if (outcome === "Refused" && phase === "Error") return [{ headline: "The drill could not make its checks" }];
    if (outcome === "Aborted" && timeline.some(({ event }) => event === "Removed")) return [afterRemoval(run)];
    if (outcome === "Recovered") return [{ headline: `Recovered in ${seconds(recoverySeconds) ?? "time"}` }];
    if (outcome) return [{ headline: HEADLINES[outcome] }];
    return progress && victim
      ? [{ headline: `${isNodeVictim(victim) ? victim.node.name : victimTitle(victim)}: ${progress.stage}` }]
      : [];
  },

  culprits: ({ status: { outcome, guard } }) => (outcome === "Recovered" ? [] : (guard?.runs ?? [])),

  Detail({ run }) {
    const { refusals = [], victim, timeline, guard, pods = [], outcome, recoverySeconds, drainSeconds } = run.status;
    const moved = pods.filter((pod) => pod.moved).length;
    const terminating = pods.filter((pod) => pod.terminating && !pod.moved).length;
    const isKill = victim?.fault === "pods";
    const figures = {
      "Recovery time": seconds(recoverySeconds),
      "Drain time": seconds(drainSeconds),
      [isKill ? "Pods killed" : "Pods moved"]: pods.length > 0 && outcome !== "DryRun" && `${moved} of ${pods.length}`,
      [isKill ? "Still Terminating" : "Evicted, but still Terminating"]: terminating > 0 && terminating,
    };
    return (
      <>
        {refusals.length > 0 && (
          <Card title="Checks that refused it">
            <ol class="rows">
              {refusals.map(({ check, message }) => (
                <li key={check + message} class="row">
                  <strong>{check}</strong> <LongText text={message} />
                </li>
              ))}
            </ol>
          </Card>
        )}
        {victim && (
          <Card title={isNodeVictim(victim) ? "Node" : isKill ? "Workload" : "Zone"}>
            <Facts large facts={figures} />
            <Facts facts={factsOf(victim)} />
          </Card>
        )}
        {timeline.length > 0 && <Timeline run={run} />}
        {guard && guard.runs.length > 0 && (
          <Card title={`Guards, round ${guard.rounds}`}>
            <ol class="rows">
              {guard.runs.map((id) => (
                <ChildRow key={id} id={id} />
              ))}
            </ol>
          </Card>
        )}
        {pods.length > 0 && (
          <details class="card" open={moved < pods.length && pods.length <= 20}>
            <summary>
              {isKill ? "Chosen pods" : victim?.fault === "zone" ? "Pods in the zone" : "Pods on the node"}
            </summary>
            <ul class="pods">
              {pods.map((pod) => (
                <li key={pod.uid}>
                  {pod.namespace}/{pod.name} <span class="muted">{podState(run.status, pod)}</span>
                </li>
              ))}
            </ul>
          </details>
        )}
      </>
    );
  },

  repeat(run, url) {
    const { node, labels, zone, workload } = run.spec.select ?? {};
    const selector =
      typeof labels === "object"
        ? Object.entries(labels)
            .map((pair) => pair.join("="))
            .join()
        : labels;
    const select = { "--node": node, "--selector": selector, "--zone": zone, "--workload": workload };
    return command(["chaos", "run", run.spec.group], {
      ...select,
      "--dry-run": run.spec.dryRun,
      ...placeFlags(run, url),
    });
  },
};

function factsOf(victim: Victim): Record<string, string> {
  if (victim.fault === "pods") return { Name: victim.workload, Killed: victim.graceful ? "gracefully" : "at once" };
  if (victim.fault === "zone")
    return { Name: victim.zone, Nodes: victim.nodes.map(({ name }) => name).join(", "), Hold: victim.hold };
  return {
    Name: victim.node.name,
    Machine: victim.machine.name,
    Group: `${victim.pool.name}, ${victim.groupSize} nodes`,
    ...(victim.fault === "terminate" && { Notice: victim.notice ?? "none" }),
  };
}

function seconds(count: number | undefined): string | undefined {
  return count === undefined ? undefined : elapsed(count * SECOND);
}

function Timeline({ run: { createdAt, status } }: { run: Drill }): VNode {
  const { timeline, progress } = status;
  return (
    <Card title="Timeline">
      <ol class="timeline">
        {timeline.map(({ at, event, message }, index) => (
          <li key={index} class={TONES[event] ?? "idle"}>
            <span class="after">
              +<Duration from={createdAt} to={at} />
            </span>
            <span>
              <strong>{event === "GuardPassed" ? "Guard passed" : event}</strong> <LongText text={message} />
            </span>
            <Time at={at} as="clock" />
          </li>
        ))}
        {progress && (
          <li class="busy">
            <span class="after">now</span>
            <span>
              <strong>{progress.stage}</strong> for <Duration from={progress.since} />, until{" "}
              <Time at={progress.deadline} as="clock" /> at the latest
            </span>
          </li>
        )}
      </ol>
    </Card>
  );
}

/** A run that another has started, as it stands, with a link to it. */
function ChildRow({ id }: { id: RunId }): VNode {
  const { value: run, refusal } = useRun(id);
  const message = run?.status.message ?? refusal?.message;
  return (
    <li>
      <div class="row">
        <Badge state={run?.status.phase ?? "Not read"} />
        <a class="run-link" href={runPath(id)}>
          {keyOf(id).name}
        </a>
        <span class="muted">{run && <Duration from={run.createdAt} to={run.endedAt} />}</span>
      </div>
      {message && <LongText text={message} />}
    </li>
  );
}

/** Calling a drill off does not bring its machine back, and the drill goes on watching after its verdict. */
function afterRemoval({ id, status: { timeline, progress } }: Drill): Cause {
  const has = (wanted: TimelineEntry["event"]): boolean => timeline.some(({ event }) => event === wanted);
  const health = has("Recovered") ? "has healed since" : progress ? "has not healed yet" : "was not seen to heal";
  const detail = (
    <>
      The cluster {health}.{" "}
      {!has("Unlocked") && (
        <>
          The drill holds the lock, so no other can start. To release it:{" "}
          <code>{command(["chaos", "resume"], { "--cluster": keyOf(id).cluster })}</code>
        </>
      )}
    </>
  );
  return { headline: "The drill was called off after the machine was removed", detail };
}
