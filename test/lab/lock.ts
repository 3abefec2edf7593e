import { mkdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { dirname } from "node:path";
import { eventually } from "./eventually.ts";

const HEARTBEAT_MS = 1000;
const ABANDONED_AFTER_MS = 30_000;

/** Does `work` while no other process that names the same `path` does. The lock of a killed process runs out. */
export async function exclusively<T>(path: string, work: () => Promise<T>): Promise<T> {
  mkdirSync(dirname(path), { recursive: true });
  await eventually(() => take(path), { what: `the lock ${path}`, timeoutMs: 20 * 60_000 });
  const heartbeat = setInterval(() => utimesSync(path, new Date(), new Date()), HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    rmSync(path, { recursive: true, force: true });
  }
}

/** Throws while someone else has the lock. */
function take(path: string): void {
  const held = statSync(path, { throwIfNoEntry: false });
  if (held && Date.now() - held.mtimeMs > ABANDONED_AFTER_MS) {
    // Several waiters may see the same dead lock. Only one gets to leave this mark, so none removes a successor's.
    mkdirSync(`${path}.abandoned-${held.mtimeMs}`);
    rmSync(path, { recursive: true });
  }
  mkdirSync(path);
}
