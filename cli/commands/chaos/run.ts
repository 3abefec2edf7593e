import { createInterface } from "node:readline/promises";
import { findGroup } from "../../../functions/chaos/checks/checks.ts";
import { readLease } from "../../../functions/chaos/lease.ts";
import { InvalidInput } from "../../../shared/errors.ts";
import { drillKind } from "../../../shared/kinds/drill.ts";
import { readConfiguration, type Configuration } from "../../configuration.ts";
import { EXIT, exitWith } from "../../exit.ts";
import { runToVerdict } from "../../follow.ts";
import type { OutputOptions, SessionOptions } from "../../options.ts";
import { withSession } from "../../session.ts";
import { note } from "../../terminal/output.ts";
import { drillView } from "../../views/drill.ts";
import { chosenSite } from "./sites.ts";

interface Options extends SessionOptions, OutputOptions {
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly timeout?: string;
}

export async function runDrill(group: string, options: Options): Promise<void> {
  drillKind.accept?.({ group });
  const given = await readConfiguration(options);
  const { configuration, harmless } = options.url
    ? { configuration: given, harmless: false }
    : await prepare(group, given, options);
  const dryRun = harmless || options.dryRun === true;

  await withSession(options, { adjust: () => configuration }, async (session) => {
    const placement = session.place(drillKind);
    const where = `group "${group}" in cluster "${placement.cluster}"${session.url ? ` at ${session.url}` : ""}`;
    if (dryRun)
      note(
        `A dry run for ${where}${given.file === undefined && !session.url ? ", since there is no podless.yaml" : ""}.`,
      );
    else {
      note(`This drains and destroys one node of ${where}${session.url ? ", unless dryRun is on there" : ""}.`);
      if (!options.yes && !(await confirmed(group))) {
        note("Nothing was done.");
        return exitWith(EXIT.inconclusive);
      }
    }
    const { apiVersion, name: kind } = drillKind;
    const manifest = { apiVersion, kind, metadata: { name: group }, spec: { group, ...(dryRun && { dryRun }) } };
    const { run } = await runToVerdict(
      session,
      { placement, manifest, view: drillView, timeout: options.timeout },
      options,
    );
    if (run.status.outcome && run.status.progress && !session.url)
      note("The node is missing, and nothing is left to watch it. Once its group has recovered: podless chaos resume");
  });
}

/** Reads first, so that a cluster out of reach is an error at once, and nobody is asked to confirm a misspelt group. */
async function prepare(
  group: string,
  given: Configuration,
  options: Options,
): Promise<{ configuration: Configuration; harmless: boolean }> {
  const { configuration, site } = await chosenSite(given, options);
  await readLease(site.cluster);
  return { configuration, harmless: site.chaos.dryRun || Array.isArray(await findGroup(group, site)) };
}

async function confirmed(group: string): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new InvalidInput("there is no terminal to ask in: confirm with --yes, or try --dry-run");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    // Ctrl-C and Ctrl-D close it without an answer.
    const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
    const answer = await Promise.race([terminal.question("Type the group's name to go on: ").catch(() => ""), closed]);
    return answer.trim() === group;
  } finally {
    terminal.close();
  }
}
