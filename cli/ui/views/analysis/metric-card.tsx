import type { VNode } from "preact";
import { providerNames, type ProviderSpec } from "../../../../shared/kinds/analysis-run/providers.ts";
import type { Metric } from "../../../../shared/kinds/analysis-run/spec.ts";
import { inFlight, type Measurement } from "../../../../shared/kinds/analysis-run/status.ts";
import { Badge } from "../../parts/badge.tsx";
import { Table } from "../../parts/layout.tsx";
import { Code, LongText } from "../../parts/text.tsx";
import { Time } from "../../parts/time.tsx";
import { tallyOf, type ShownMetric } from "../../rules/metrics.ts";
import { briefOf, plotsOf } from "../../rules/plots.ts";
import { toneOf } from "../../rules/tone.ts";
import { Chart } from "./chart.tsx";
import { isObject } from "../../../../shared/base/json.ts";

export function MetricCard({ metric: shown, isLive }: { metric: ShownMetric; isLive: boolean }): VNode {
  const { plan, result, state, isCulprit, telling } = shown;
  const measurements = result?.measurements ?? [];
  const plots = plotsOf(plan.metric, measurements);
  const query = queryOf(plan.metric.provider);
  const remark = ((isLive && inFlight(result)) || telling)?.message;
  const taken = (result?.count ?? 0) + (result?.error ?? 0);
  return (
    <section class={isCulprit ? "card metric wide" : "card metric"} aria-label={`Metric ${plan.name}`}>
      <header>
        <div>
          <h2>{plan.name}</h2>
          <Badge state={state} />
          {plan.dryRun && <span class="tag">Dry run: does not count</span>}
        </div>
        {telling && (
          <span class={`reading ${telling.noData ? "unsure" : toneOf(telling.phase)}`}>
            {telling.noData ? "no data" : briefOf(plan.metric, telling)}
          </span>
        )}
      </header>
      {plots.map((plot) => (
        <Chart
          key={plot.subject}
          plot={plot}
          name={plan.name}
          showsSubject={plots.length > 1 || !/^result(\[0\])?$/.test(plot.subject)}
          height={isCulprit ? 230 : 160}
        />
      ))}
      <p>
        <Conditions metric={plan.metric} /> {tallyOf(shown)}
      </p>
      {remark && plots.length > 0 && (
        <p class="muted">
          <LongText text={remark} />
        </p>
      )}
      {query && <Code title={`Query: ${providerNames(plan.metric.provider).join()}`} text={query} />}
      {measurements.length > 0 && (
        <details open={plots.length === 0}>
          <summary>
            {taken > measurements.length ? `The latest ${measurements.length} measurements` : "Measurements"}
          </summary>
          <Measurements measurements={measurements} />
        </details>
      )}
    </section>
  );
}

export function Conditions({ metric: { successCondition, failureCondition } }: { metric: Metric }): VNode {
  const conditions = Object.entries({ Passes: successCondition, Fails: failureCondition });
  return (
    <>
      {conditions.map(
        ([verb, condition]) =>
          condition && (
            <span key={verb}>
              {verb} when{" "}
              <code>
                <LongText text={condition.trim()} />
              </code>
              .{" "}
            </span>
          ),
      )}
    </>
  );
}

/** Newest first, with each value as the provider gave it. */
function Measurements({ measurements }: { measurements: readonly Measurement[] }): VNode {
  return (
    <Table name="measurements" columns={["Time", "Phase", "Result"]}>
      {measurements.toReversed().map(({ startedAt, phase, value, message, reason, metadata = {} }) => (
        <tr key={startedAt}>
          <td>
            <Time at={startedAt} as="clock" />
          </td>
          <td>
            <Badge state={phase} />
          </td>
          <td>
            {value !== undefined && (
              <div class="value">
                <LongText text={value} most={80} />
              </div>
            )}
            {message && <LongText text={message} most={120} />}
            {reason && (
              <small>
                <LongText text={reason} most={120} />
              </small>
            )}
            {Object.entries(metadata).map(([name, text]) => (
              <small key={name}>
                <LongText text={`${name}: ${text}`} most={120} />
              </small>
            ))}
          </td>
        </tr>
      ))}
    </Table>
  );
}

/** The settings that say what is asked. Headers, bodies and logins are left out: a screen gets shared. */
const ASKING = ["query", "queries", "formula", "metricDataQueries", "url", "jsonPath", "canaryConfigName"];

/** What a metric asks its provider, one part to a line. */
function queryOf({ job, plugin, ...sources }: ProviderSpec): string {
  if (job) return containersOf(job.spec).join("\n");
  const { canary, baseline } = plugin?.["podless/compare"] ?? {};
  if (canary && baseline) return `canary: ${queryOf(canary)}\nbaseline: ${queryOf(baseline)}`;
  const settings = Object.values(sources).flatMap((source) => Object.entries<unknown>(source));
  return ASKING.flatMap((wanted) => settings.filter(([name]) => name === wanted))
    .map(([, value]) => (typeof value === "string" ? value.trim() : JSON.stringify(value, null, 2)))
    .join("\n");
}

function containersOf(spec: unknown): string[] {
  const field = (object: unknown, name: string): unknown => (isObject(object) ? object[name] : undefined);
  const containers = ["template", "spec", "containers"].reduce(field, spec);
  return [containers].flat().map((container) =>
    ["image", "command", "args"]
      .flatMap((name) => field(container, name) ?? [])
      .map(String)
      .join(" "),
  );
}
