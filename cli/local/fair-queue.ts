import { performance } from "node:perf_hooks";

const SLOTS = 32;
/** Work that is still under way after the process has been idle for this long is only waiting for someone. */
const IDLE_MS = 20;

/** Whose work it is: a cluster, and a group inside it, such as a namespace. */
export type Tenant = readonly [cluster: string, group: string];

type Work = () => Promise<unknown>;

/**
 * Shares the process among tenants. Clusters take turns, and so do the groups of each. A few pieces of work are under
 * way at a time, which bounds memory. One that is only waiting gives up its slot, so a host that hangs holds none.
 */
export class FairQueue {
  /** Each map is in the order of turns. */
  readonly #waiting = new Map<string, Map<string, Work[]>>();
  /** Each has the process's idle time when its work began. */
  readonly #slots = new Set<{ readonly idleAt: number }>();
  #willRecheck = false;

  run<Result>([cluster, group]: Tenant, work: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const groups = this.#waiting.get(cluster) ?? new Map<string, Work[]>();
      const line = groups.get(group) ?? [];
      line.push(() => work().then(resolve, reject));
      this.#waiting.set(cluster, groups.set(group, line));
      this.#fill();
    });
  }

  #fill(): void {
    const idleAt = performance.nodeTiming.idleTime;
    for (const slot of this.#slots) if (idleAt - slot.idleAt >= IDLE_MS) this.#slots.delete(slot);
    while (this.#slots.size < SLOTS) {
      const work = this.#takeNext();
      if (!work) return;
      const slot = { idleAt };
      this.#slots.add(slot);
      void work().then(() => this.#slots.delete(slot) && this.#fill());
    }
    if (this.#willRecheck) return;
    this.#willRecheck = true;
    setTimeout(() => {
      this.#willRecheck = false;
      this.#fill();
    }, IDLE_MS);
  }

  #takeNext(): Work | undefined {
    const [[cluster, groups] = []] = this.#waiting;
    const [[group, line] = []] = groups ?? [];
    if (cluster === undefined || group === undefined || !groups || !line) return undefined;
    const work = line.shift();
    groups.delete(group);
    if (line.length > 0) groups.set(group, line);
    this.#waiting.delete(cluster);
    if (groups.size > 0) this.#waiting.set(cluster, groups);
    return work;
  }
}
