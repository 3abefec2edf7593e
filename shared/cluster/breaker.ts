import { SECOND, type Instant } from "../units/time.ts";
import { ClusterError } from "./cluster.ts";

const STRIKES = 3;
const REST_MS = 30 * SECOND;

/** Makes calls to a cluster that keeps timing out fail at once, so that it cannot hold what other runs need. */
export class Breaker {
  #strikes = 0;
  #resting?: { readonly until: Instant; readonly after: ClusterError };

  /** Throws while the cluster is resting. After a rest one call goes through, and decides for the others. */
  admit(action: string): void {
    if (!this.#resting) return;
    const { until, after } = this.#resting;
    if (Date.now() < until) {
      const detail = `cannot ${action}: it keeps timing out, so calls fail at once for up to ${REST_MS / SECOND}s`;
      throw new ClusterError(after.cluster, after.reason, `${detail}. The last was: ${after.message}`, {
        cause: after,
      });
    }
    this.#resting = { until: Date.now() + REST_MS, after };
  }

  timedOut(error: ClusterError): void {
    if (++this.#strikes >= STRIKES) this.#resting = { until: Date.now() + REST_MS, after: error };
  }

  /** The call ended promptly, whether well or not. */
  ended(): void {
    this.#strikes = 0;
    this.#resting = undefined;
  }
}
