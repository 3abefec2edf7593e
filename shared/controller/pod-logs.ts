import { jsonBytes } from "../base/json.ts";
import { plainLines } from "../base/plain.ts";
import { truncate } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import { isClusterError, isOutage } from "../kubernetes/errors.ts";
import { pathOf } from "../kubernetes/paths.ts";
import { PODS } from "../kubernetes/resources.ts";
import { responseError } from "../kubernetes/response.ts";

const TAIL_LINES = 100;
const MAX_LINE_CHARS = 200;
const NO_LOG = "(no log: ";

interface LogSource {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  /** The log of the container's last run, for one that is waiting to be restarted. */
  readonly previous?: boolean;
}

/** Fetches the end of a container's log. One that cannot be read gives a line that says why. */
export async function fetchLogTail(cluster: Cluster, source: LogSource, maxBytes: number): Promise<string> {
  return lastBytes(await readLog(cluster, source).catch(logError), maxBytes);
}

async function readLog(cluster: Cluster, { namespace, pod, container, previous }: LogSource): Promise<string> {
  const query = {
    container,
    tailLines: TAIL_LINES,
    limitBytes: 2 * 1024 * 1024,
    previous: previous ? "true" : undefined,
  };
  const path = pathOf(cluster.name, PODS, { namespace, name: pod, subresource: "log" }, query);
  const response = await cluster.request({ method: "GET", path, timeoutMs: 5 * SECOND });
  if (response.status < 300) return response.body;
  // A node that does not answer is a 500, which must not look like an outage of the cluster.
  return noLog(responseError(cluster.name, `get pods/log "${pod}"`, response));
}

/** Turns an error into a log's text. An outage is rethrown for a retry, since the clean-up would delete the log. */
export function logError(error: unknown): string {
  if (!isClusterError(error) || isOutage(error)) throw error;
  return noLog(error);
}

/** A sentence about a log from `fetchLogTail`, for a reason. It is empty for one that could not be read. */
export function logEnding(text: string): string {
  if (text.startsWith(NO_LOG)) return "";
  const lastLine = plainLines(text).trim().split("\n").at(-1)?.trim();
  return lastLine ? `. Its log ends: ${truncate(lastLine, MAX_LINE_CHARS)}` : ". Its log is empty (no output)";
}

function noLog({ message }: Error): string {
  return `${NO_LOG}${truncate(message, 300)})`;
}

/** The end of a text that takes at most `room` bytes as JSON. */
function lastBytes(text: string, room: number): string {
  let tail = text.slice(-Math.floor(room));
  while (jsonBytes(tail) > room) tail = tail.slice(Math.ceil(tail.length / 10));
  return tail === text ? text : `…${tail.replace(/^[\udc00-\udfff]/, "")}`;
}
