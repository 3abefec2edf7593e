import { DAY, HOUR, MINUTE } from "../../../../shared/base/time.ts";
import { runCli } from "../../../lab/cli.ts";
import { scratchFile } from "../../../lab/folders.ts";
import { EXPORTERS, incidentsOf, requestHistory, restartHistory, type Service } from "./traffic.ts";

export const END = Math.floor(Date.now() / DAY) * DAY - DAY;
/** A gate is learned from the week before this, and judged on the week after. */
const MIDDLE = END - 7 * DAY;
const START = MIDDLE - 7 * DAY;

type Convention = keyof typeof EXPORTERS;

const CHARACTERS = {
  istio: { busiest: 600, quietest: 6, errorRate: 0.002, medianMs: 60 },
  linkerd: { busiest: 400, quietest: 5, errorRate: 0.005, medianMs: 25 },
  opentelemetry: { busiest: 300, quietest: 8, errorRate: 0.001, medianMs: 40 },
  micrometer: { busiest: 300, quietest: 6, errorRate: 0.01, medianMs: 120, scrapeInterval: MINUTE / 2 },
  "ingress-nginx": { busiest: 800, quietest: 40, errorRate: 0.003, medianMs: 200 },
  "envoy-gateway": { busiest: 200, quietest: 5, errorRate: 0, medianMs: 80 },
} satisfies Record<Convention, Partial<Service>>;

export const CONVENTIONS = Object.keys(CHARACTERS) as Convention[];

/** Two weeks of deployment/checkout, in a namespace that is named after its convention. */
export function serviceOf(convention: Convention, seed = 0): Service {
  const index = CONVENTIONS.indexOf(convention);
  return {
    namespace: convention,
    name: "checkout",
    pods: ["checkout-7d9f8b6c5d-x2k4p", "checkout-7d9f8b6c5d-qm7zw"],
    from: START - HOUR,
    to: END + HOUR,
    seed: 100 * seed + 10 * index + 1,
    incidents: [...incidentsOf(START, index), ...incidentsOf(MIDDLE, index + 3)],
    ...CHARACTERS[convention],
  };
}

export function historyOf(convention: Convention, service: Service) {
  return [...requestHistory(EXPORTERS[convention], service), ...restartHistory(service)];
}

/** How a backtest's runs did against what was planted. A start is quiet if no incident was in any of its windows. */
function score(items: any[], { incidents }: Service) {
  const runs = items.map(({ status }) => ({ from: Date.parse(status.startedAt), phase: status.phase }));
  const touches = (from: number, incident: { from: number; to: number }) =>
    from < incident.to + MINUTE && from + 15 * MINUTE > incident.from;
  const quiet = runs.filter(({ from }) => !incidents.some((incident) => touches(from, incident)));
  const planted = incidents.filter(({ from }) => from >= runs[0]!.from && from < runs.at(-1)!.from);
  const share = (phase: string) => quiet.filter((run) => run.phase === phase).length / quiet.length;
  return {
    planted: planted.length,
    missed: planted.filter(
      (incident) => !runs.some(({ from, phase }) => phase === "Failed" && touches(from, incident)),
    ),
    quietStarts: quiet.length,
    falseAlarms: share("Failed"),
    passes: share("Successful"),
  };
}

/** Has a gate written from the first week of a service's history, and backtests it on the second. */
export async function suggestAndJudge(address: string, service: Service) {
  const at = (time: number) => ["--at", new Date(time).toISOString()];
  const target = ["deployment/checkout", "-n", service.namespace, "--prometheus", address];
  const startedAt = performance.now();
  const suggested = await runCli(["suggest", ...target, ...at(MIDDLE)]);
  const milliseconds = performance.now() - startedAt;
  if (suggested.code !== 0) throw new Error(suggested.stderr);
  const file = scratchFile("gate.yaml", suggested.stdout);
  const { stdout } = await runCli(["analyze", file, "--since", "7d", ...at(END), "-o", "json"]);
  return { suggested, file, milliseconds, ...score(JSON.parse(stdout).items, service) };
}
