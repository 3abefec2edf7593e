import type { VNode } from "preact";
import { keyOf } from "../../../shared/kinds/run.ts";
import type { StageHealthSpec } from "../../../shared/kinds/stage-health/kind.ts";
import {
  HEALTH_STATES,
  listedState,
  type ApplicationState,
  type StageHealthStatus,
} from "../../../shared/kinds/stage-health/status.ts";
import { Badge } from "../parts/badge.tsx";
import { Card, Facts } from "../parts/layout.tsx";
import { LongText } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";
import { command, placeFlags } from "../rules/command.ts";
import type { View } from "./view.ts";

export const stageHealthView: View<StageHealthSpec, StageHealthStatus> = {
  title: "Stage health",

  // A list has no spec, so a follower is recognized by its occasion.
  state: ({ id, status }) =>
    status.phase === "Running" && keyOf(id).occasion.startsWith("follow.")
      ? HEALTH_STATES.find((state) => state === listedState(status))
      : undefined,

  Detail({ run: { status } }) {
    const { applications = [], freight, since, firstHealthyAt, health, history = [] } = status;
    const issues = health?.issues?.filter((issue) => !status.message?.includes(issue)) ?? [];
    const facts = {
      Freight: freight?.names.join(" + "),
      [`${health?.status ?? "Like this"} since`]: since && <Time at={since} as="date" />,
      "First healthy": firstHealthyAt && <Time at={firstHealthyAt} as="date" />,
    };
    return (
      <>
        <Card title="Applications">
          <Facts facts={facts} />
          {applications.length === 0 && <p class="muted">No Application has been judged.</p>}
          <ol class="rows">
            {worstFirst(applications).map((one) => (
              <Application key={`${one.namespace}/${one.name}`} application={one} />
            ))}
          </ol>
        </Card>
        {issues.length > 0 && (
          <Card title="Other issues">
            {issues.map((issue) => (
              <LongText key={issue} text={issue} />
            ))}
          </Card>
        )}
        {history.length > 1 && (
          <Card title="Changes">
            <ol class="rows">
              {history.map(({ at, status: state, freight: names, message }) => (
                <li key={at} class="row">
                  <Badge state={state} />
                  <span>
                    <LongText text={message.replace(`${state}: `, "")} most={160} />
                    {names && <small>Freight {names}</small>}
                  </span>
                  <Time at={at} as="date" />
                </li>
              ))}
            </ol>
          </Card>
        )}
      </>
    );
  },

  repeat(run, url) {
    const { stage, app = "", appNamespace, freight, revision, allowDrift, wait } = run.spec;
    return command(stage === undefined ? ["health"] : ["health", stage], {
      "--app": stage === undefined && (appNamespace ? `${appNamespace}/${app}` : app),
      "--freight": freight,
      "--revision": revision,
      "--allow-drift": allowDrift,
      "--timeout": wait,
      ...placeFlags(run, url),
    });
  },
};

function worstFirst(applications: readonly ApplicationState[]): ApplicationState[] {
  return applications.toSorted((a, b) => HEALTH_STATES.indexOf(b.status) - HEALTH_STATES.indexOf(a.status));
}

function Application({ application }: { application: ApplicationState }): VNode {
  const { namespace, name, status, health, sync, wanted, actual, deployed, unread } = application;
  const revisions = (list: readonly string[]): VNode[] =>
    list.map((revision, index) => (
      <div key={index} class="value">
        {revision || "any"}
      </div>
    ));
  const isAsWanted = wanted.every((revision, index) => revision === "" || revision === actual[index]);
  const facts = {
    Wanted: !isAsWanted && revisions(wanted),
    [isAsWanted ? "Revision" : "Actual"]: actual.some(Boolean) && revisions(actual),
    Deployed: deployed && deployed.join() !== actual.join() && revisions(deployed),
  };
  return (
    <li>
      <div class="row">
        <Badge state={status} />
        <span>
          <strong>{name}</strong> <span class="muted">in {namespace}</span>
        </span>
      </div>
      <LongText
        text={
          unread === undefined
            ? `Argo CD says ${health.status} and ${sync.status}${health.message ? `: ${health.message}` : ""}`
            : `It ${unread}`
        }
      />
      <Facts facts={facts} />
    </li>
  );
}
