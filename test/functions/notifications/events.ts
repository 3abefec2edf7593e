import { timestamp } from "../../../shared/base/time.ts";

export const COMMIT = "4f2a9c1e0b7d3a5f6c8e9d0a1b2c3d4e5f607182";
export const REASON = "success-rate was 0.911, and needs result[0] >= 0.99";

let count = 0;

/** An event as the bus delivers it, about a run that began a moment before `at`. */
export function event(type: string, at: number, fields: object = {}) {
  const [kind, phase] = type.split(" ") as [string, string];
  const id = `event-${++count}`;
  const detail = {
    id,
    runId: `prod/shop/${kind}/checkout/${count}`,
    cluster: "prod",
    namespace: "shop",
    kind,
    name: "checkout",
    service: "checkout",
    revision: "7",
    phase: /ealthy|Paused|Progressing/.test(phase) ? "Running" : phase,
    message: `it is ${phase}`,
    reason: phase === "Failed" ? REASON : undefined,
    time: timestamp(at),
    startedAt: timestamp(at - 1),
    labels: {},
    ...fields,
  };
  return JSON.parse(JSON.stringify({ source: "podless", "detail-type": type, detail }));
}
