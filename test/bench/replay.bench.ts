import { MINUTE } from "../../shared/base/time.ts";
import { gate, iso, QUERY, weekWithAnIncident } from "../cli/commands/analyze/history.ts";
import { runCli } from "../lab/cli.ts";
import { timed, type Figure } from "./figure.ts";

/** The whole command, from the start of its process, against a real Prometheus. */
export async function measure(): Promise<Figure[]> {
  const { prometheus, start, end } = await weekWithAnIncident();
  const analyze = (code: number, ...flags: string[]) =>
    timed(async () => {
      const outcome = await runCli(["analyze", gate(prometheus.url), ...flags]);
      if (outcome.code !== code) throw new Error(outcome.stderr);
    });
  try {
    const hour = await analyze(0, "--at", iso(start));
    const week = await analyze(1, "--at", iso(end), "--since", "7d", "--every", "1h");
    const bare = await timed(async () => {
      for (let time = start; time < end; time += MINUTE) await prometheus.query(QUERY, time);
    });
    const backtest = { name: "Backtest 168 starts of 60 measurements", value: week / 1000, unit: "s" };
    return [
      { name: "Replay an hour of 60 measurements", value: hour / 1000, unit: "s", target: 2 },
      { ...backtest, target: 30 },
      { ...backtest, baseline: { name: "its queries, one after another", value: bare / 1000 } },
    ];
  } finally {
    await prometheus.stop();
  }
}
