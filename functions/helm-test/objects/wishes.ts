import type { KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { digest } from "../../../shared/digest.ts";
import { messageOf } from "../../../shared/errors.ts";
import { truncate } from "../../../shared/text.ts";
import { parseCron } from "../../../shared/units/cron.ts";
import type { Instant } from "../../../shared/units/time.ts";
import { SETTINGS } from "./annotations.ts";

/** What the annotations of a HelmRelease or a namespace ask for. */
export interface TestSettings {
  /** A digest, since the value may be long. */
  readonly request: string;
  readonly keepGoing?: boolean;
  /** The schedule's first time after another. */
  readonly nextAfter?: (since: Instant) => Instant | undefined;
  /** What is wrong with the schedule. New revisions are tested all the same. */
  readonly mistake?: string;
}

export function testSettingsOf({ metadata: { annotations = {} } }: KubernetesObject): TestSettings {
  const settings = {
    request: digest([annotations[SETTINGS.request] ?? ""], 16),
    keepGoing: annotations[SETTINGS.keepGoing] === "true" || undefined,
  };
  const schedule = annotations[SETTINGS.schedule];
  if (schedule === undefined) return settings;
  try {
    const cron = parseCron(schedule, annotations[SETTINGS.timeZone]);
    return { ...settings, nextAfter: (since) => cron.nextRun(new Date(since))?.getTime() };
  } catch (error) {
    return { ...settings, mistake: `${SETTINGS.schedule} is ignored: ${truncate(messageOf(error), 300)}` };
  }
}
