import type { UsageSource } from "../../../functions/recommender/prometheus/source.ts";
import { HttpError } from "../../../shared/egress/http.ts";
import { MINUTE } from "../../../shared/base/time.ts";
import type { PodHistory } from "./history.ts";

/** Answers the recommender's queries on a virtual clock. What they mean to a real Prometheus is the lab's to show. */
export class FakeSource implements UsageSource {
  readonly matchers = [];
  readonly pods: PodHistory[];
  readonly ranges: { start: number; end: number }[] = [];
  /** An answer with more series than this is refused. */
  mostSeries = Infinity;
  /** A range of more than `longest` is refused with this message. */
  refusal?: { longest: number; message: string };

  constructor(pods: PodHistory[]) {
    this.pods = pods;
  }

  async instant(query: string, at: number) {
    const since = at - Number(/\[(\d+)s\]/.exec(query)![1]) * 1000;
    const pods = this.#selected(query).filter(({ from, to }) => from <= at && to > since);
    return this.#bounded(
      pods.flatMap((history) => {
        const one = (more: object, value = 1) => ({
          labels: { ...labelsOf(history), ...more },
          samples: [{ at, value }],
        });
        const [owner_kind, owner_name] = history.owner?.split("/") ?? [];
        if (query.includes("throttled")) return history.throttled ? [one({})] : [];
        if (query.includes("kube_pod_owner")) return [one({ owner_kind, owner_name })];
        if (query.includes("kube_pod_labels")) return [one(history.labels ?? {})];
        if (query.includes("_limits"))
          return history.memoryLimit ? [one({ resource: "memory" }, history.memoryLimit)] : [];
        if (query.includes("OOMKilled")) return history.oomKilled ? [one({})] : [];
        const requests = query.includes("_requests") ? Object.entries(history.requests ?? {}) : [];
        return requests
          .filter(([resource]) => query.includes(resource))
          .map(([resource, value]) => one({ resource }, value));
      }),
    );
  }

  async range(query: string, { start, end, stepMs }: { start: number; end: number; stepMs: number }) {
    this.ranges.push({ start, end });
    if (this.refusal && end - start > this.refusal.longest) throw new HttpError(this.refusal.message);
    const instants = Array.from({ length: (end - start) / stepMs + 1 }, (_, index) => start + index * stepMs);
    return this.#bounded(
      this.#selected(query).map((history) => ({
        labels: labelsOf(history),
        samples: instants
          .filter((at) => at > history.from && at <= history.to)
          .map((at) => ({
            at,
            value: history[query.includes("cpu_usage") ? "cpu" : "memory"]((at - history.from) / MINUTE),
          })),
      })),
    );
  }

  #selected(query: string) {
    const names = /pod=~"([^"]*)"/.exec(query)?.[1]?.split("|");
    return this.pods.filter(({ pod }) => names?.includes(pod) ?? true);
  }

  #bounded<One>(series: One[]) {
    if (series.length > this.mostSeries) throw new HttpError("execution: query processing would load too many samples");
    return series;
  }
}

const labelsOf = ({ namespace = "shop", pod, container = "app" }: PodHistory) => ({ namespace, pod, container });
