import { truncate } from "../base/text.ts";
import type { Subject } from "./run.ts";

/** The names under which shared templates take the service, the most telling first. */
const SERVICE_ARGUMENTS = ["service", "service-name", "serviceName", "workload", "app", "name"];
const MAX_CHARS = 253;

/** The service and the commit that a run's arguments name. A value that comes from a Secret is never among them. */
export function subjectOfArguments(args: readonly { name: string; value?: string }[] = []): Subject {
  const valueOf = (wanted: string): string | undefined => {
    const value = args.find(({ name }) => name === wanted)?.value;
    return value ? truncate(value, MAX_CHARS) : undefined;
  };
  return { service: SERVICE_ARGUMENTS.map(valueOf).find(Boolean), commit: valueOf("commit") };
}
