import type { VNode } from "preact";
import type { HelmTestSpec } from "../../../shared/kinds/helm-test/kind.ts";
import { nothingRan, type HelmTestStatus, type HookRun } from "../../../shared/kinds/helm-test/status.ts";
import { isVerdict } from "../../../shared/kinds/run.ts";
import { counted } from "../../../shared/base/text.ts";
import { Badge } from "../parts/badge.tsx";
import { Card, Facts } from "../parts/layout.tsx";
import { Log, LongText } from "../parts/text.tsx";
import { Duration } from "../parts/time.tsx";
import { command, placeFlags } from "../rules/command.ts";
import { withoutColours } from "../rules/words.ts";
import type { Cause, View } from "./view.ts";

export const helmTestView: View<HelmTestSpec, HelmTestStatus> = {
  title: "Helm test",

  causes({ status, reason }) {
    const { phase, hooks = [] } = status;
    if (nothingRan(status))
      return [{ headline: "No test Pod or Job ran", detail: "So this says nothing about the release." }];
    if (reason !== undefined && phase === "Failed") return [];
    const failed = hooks.filter((hook) => hook.phase === "Failed");
    if (failed.length > 0) return failed.map(failureOf);
    if (phase === "Successful") return [{ headline: `${counted(hooks.length, "hook")} passed` }];
    return hooks.filter((hook) => hook.phase === "Running").map(({ name }) => ({ headline: `Waiting for ${name}` }));
  },

  Detail({ run: { status } }) {
    const { hooks = [], release, remediation } = status;
    const facts = {
      Chart: release && `${release.chart.name} ${release.chart.version}`,
      "App version": release?.chart.appVersion,
      Release: release && `revision ${release.version}, ${release.status}`,
      "Its HelmRelease calls for": remediation,
    };
    if (hooks.length === 0 && !release) return null;
    return (
      <Card title="Hooks">
        <Facts facts={facts} />
        <ol class="rows">
          {hooks.map((hook, index) => (
            <Hook key={index} hook={hook} hasEnded={isVerdict(status.phase)} />
          ))}
        </ol>
      </Card>
    );
  },

  repeat(run, url) {
    const { release, manifests, filters = [], timeout, keepGoing, driver, storageNamespace } = run.spec;
    // A rendered chart came from a file, which only its owner has.
    if (manifests) return undefined;
    return command(["test", release], {
      "--revision": run.spec.revision,
      "--filter": filters.map(({ name, exclude }) => `${exclude ? "!" : ""}name=${name}`),
      "--timeout": timeout,
      "--keep-going": keepGoing,
      "--driver": driver,
      "--storage-namespace": storageNamespace,
      ...placeFlags(run, url),
    });
  },
};

/** For a run that has no reason yet, or that release 0.1.0 stored. */
function failureOf({ name, logs: [log] = [] }: HookRun): Cause {
  const lastLine = withoutColours(log && !log.text.startsWith("(no log: ") ? log.text : "")
    .trim()
    .split("\n")
    .at(-1);
  const detail = lastLine && (
    <>
      Its log ends:{" "}
      <code>
        <LongText text={lastLine} />
      </code>
    </>
  );
  return { headline: `${name} failed`, detail };
}

function Hook({ hook, hasEnded }: { hook: HookRun; hasEnded: boolean }): VNode {
  const { name, kind, phase, lastStarted, lastCompleted, message, cause, logs = [] } = hook;
  return (
    <li>
      <div class="row">
        <Badge state={phase ?? (hasEnded ? "Not run" : "Pending")} />
        <span>
          <strong>{name}</strong> <span class="muted">{kind}</span>
        </span>
        <span class="muted">
          {lastStarted && (lastCompleted ?? phase === "Running") && <Duration from={lastStarted} to={lastCompleted} />}
        </span>
      </div>
      {message && <LongText text={cause ? `${message}: ${cause}` : message} />}
      {logs.map(({ pod, container, text }) => (
        <details key={`${pod} ${container}`} open={phase === "Failed"}>
          <summary>
            Log of {pod}
            {container && `, container ${container}`}
          </summary>
          <Log text={text} />
        </details>
      ))}
    </li>
  );
}
