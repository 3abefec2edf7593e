import { HOUR, MINUTE } from "../../../../shared/base/time.ts";
import { scratchFile } from "../../../lab/folders.ts";
import { startPrometheus } from "../../../lab/prometheus.ts";

/** A real Prometheus with a week of a service's counters, in which a fifth of the requests fail for half an hour. */
export async function weekWithAnIncident() {
  const end = Math.floor(Date.now() / HOUR) * HOUR - 2 * HOUR;
  const start = end - 168 * HOUR;
  const incident = start + 50 * HOUR + 15 * MINUTE;
  const totals = { "200": 0, "500": 0 };
  const samples = { "200": [] as [number, number][], "500": [] as [number, number][] };
  for (let time = start - HOUR; time <= end + HOUR; time += MINUTE) {
    const failed = time > incident && time <= incident + 30 * MINUTE ? 200 : 10 + 5 * Math.sin(time / HOUR);
    samples["200"].push([time, (totals["200"] += 1000 - failed)]);
    samples["500"].push([time, (totals["500"] += failed)]);
  }
  const history = Object.entries(samples).map(([code, samples]) => ({ name: "requests", labels: { code }, samples }));
  return { prometheus: await startPrometheus({ history }), start, end, incident };
}

export const QUERY = 'sum(rate(requests{code="200"}[3m])) / sum(rate(requests[3m]))';

/** By default it measures each minute for an hour. */
export function gateSpec(address: string, fields: object = {}) {
  const metric = {
    name: "success-rate",
    interval: "1m",
    count: 60,
    failureLimit: 2,
    successCondition: "len(result) > 0 && result[0] >= 0.95",
    provider: { prometheus: { address, query: QUERY } },
    ...fields,
  };
  return { metrics: [metric] };
}

export function gate(address: string, fields?: object) {
  return scratchFile("gate.json", {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "AnalysisTemplate",
    metadata: { name: "gate" },
    spec: gateSpec(address, fields),
  });
}

export const iso = (time: number) => new Date(time).toISOString();
