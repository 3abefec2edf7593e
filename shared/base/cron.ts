import { Cron } from "croner";

const MAX_CRON_CHARS = 200;

/** A user's schedule. Throws for one that cannot be read, or whose time never comes. */
export function parseCron(text: string, timezone = "UTC"): Cron {
  // Croner would take text with a colon for one date.
  if (text.length > MAX_CRON_CHARS || text.includes(":")) throw new Error('it must be five fields, as in "0 2 * * *"');
  const cron = new Cron(text.trim(), { timezone, mode: "5-part" });
  if (!cron.nextRun(new Date(0))) throw new Error("its time never comes");
  return cron;
}
