import { replayAll } from "../../cli/commands/analyze/backtest.ts";
import { localAccess } from "../../cli/session.ts";
import { MINUTE } from "../../shared/base/time.ts";
import { configSchema } from "../../shared/config/config.ts";
import { parseRunSpec } from "../../shared/kinds/analysis-run/spec.ts";
import { gate, gateSpec, iso, weekWithAnIncident } from "../cli/commands/analyze/history.ts";
import { runCli } from "../lab/cli.ts";
import { compare, timed, type Figure } from "./figure.ts";

/** Against a real Prometheus. The first two figures are of the whole command, from the start of its process. */
export async function measure(): Promise<Figure[]> {
  const { prometheus, start, end } = await weekWithAnIncident();
  const analyze = (code: number, ...flags: string[]) =>
    timed(async () => {
      const outcome = await runCli(["analyze", gate(prometheus.url), ...flags]);
      if (outcome.code !== code) throw new Error(outcome.stderr);
    });
  const spec = parseRunSpec(gateSpec(prometheus.url, { count: 5 }));
  const subject = {
    analysis: { name: "gate", placement: { cluster: "-", namespace: "-" }, spec },
    access: localAccess({ config: configSchema.parse({}), env: {} }, {}),
  };
  const startsEvery = (every: number) => Array.from({ length: (end - start) / every }, (_, at) => start + at * every);
  try {
    const hour = await analyze(0, "--at", iso(start));
    const week = await analyze(1, "--at", iso(end), "--since", "7d");
    const { ours, baseline } = await compare(
      3,
      () => replayAll(subject, startsEvery(5 * MINUTE), 5 * MINUTE),
      () => replayAll(subject, startsEvery(60 * MINUTE)),
    );
    return [
      { name: "Replay an hour of 60 measurements", value: hour / 1000, unit: "s", target: 2 },
      { name: "Backtest 168 starts of 60 measurements", value: week / 1000, unit: "s", target: 30 },
      {
        name: "Backtest a week of 5 measurements, with no gaps",
        value: ours / 1000,
        unit: "s",
        baseline: { name: "hourly starts, point by point", value: baseline / 1000 },
        target: 1,
      },
    ];
  } finally {
    await prometheus.stop();
  }
}
