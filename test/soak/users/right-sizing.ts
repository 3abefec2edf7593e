import assert from "node:assert/strict";
import { USAGE } from "../../../functions/recommender/records.ts";
import { RECOMMENDATIONS } from "../../../shared/right-sizing/records.ts";
import { HOUR, MINUTE } from "../../../shared/base/time.ts";
import type { Series } from "../../lab/prometheus.ts";
import { assertPhase } from "../snapshot.ts";
import type { User } from "../soak.ts";

const WORKLOADS = 40;
const MINUTES = 180;

export const podScaler = (address: string) => ({
  prometheus: { address },
  history: "6h",
  resolution: "1m",
  minimumData: "1h",
});

function seriesOf(index: number, from: number): Series[] {
  const labels = { namespace: "shop", pod: `db${index}-0`, container: "app" };
  const owner = { ...labels, owner_kind: "StatefulSet", owner_name: `db${index}`, owner_is_controller: "true" };
  const each = (value: (minute: number) => number) =>
    Array.from({ length: MINUTES }, (_, minute) => [from + minute * MINUTE, value(minute)] as const);
  return [
    { name: "container_cpu_usage_seconds_total", labels, samples: each((minute) => 30 * minute) },
    { name: "container_memory_working_set_bytes", labels, samples: each(() => 2 ** 28) },
    { name: "kube_pod_owner", labels: owner, samples: each(() => 1) },
  ];
}

/** Asks for use to be read again and again, so that runs race over the same samples. */
export const sizer: User = {
  async prepare({ prometheus }) {
    const from = Math.floor(Date.now() / MINUTE) * MINUTE - 4 * HOUR;
    await prometheus.load(Array.from({ length: WORKLOADS }, (_, index) => seriesOf(index, from)).flat());
  },
  everySeconds: 15,
  async errand({ served }, name) {
    await served.request("prod/-", "RecommendationRun", name, {});
    return ({ only }) => assertPhase(only("RecommendationRun", name), "Successful");
  },
  async check({ records, prometheus }) {
    // Whether a range holds its first instant depends on Prometheus's version, so it is asked.
    const peaks = 'max_over_time(container_memory_working_set_bytes{pod="db0-0"}[1m])';
    const [{ value }] = await prometheus.query(`count_over_time(${peaks}[6h:1m])`);
    const counted = records(USAGE.name).map(({ containers: [{ periods }] }) =>
      periods.flatMap(({ memory = [] }: any) => memory.slice(1)).reduce((sum: number, count: number) => sum + count, 0),
    );
    assert.deepEqual(counted, Array(WORKLOADS).fill(Number(value[1])));
    const advice = records(RECOMMENDATIONS.name).map(
      ({ containers: [{ cpu }] }) => Math.abs(Number.parseInt(cpu.used) - 500) < 10,
    );
    assert.deepEqual(advice, Array(WORKLOADS).fill(true));
  },
};
