import { createInterface } from "node:readline/promises";
import { findGroup, readLease } from "../../../functions/chaos/index.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { groupName } from "../../../shared/config/chaos.ts";
import { drillKind } from "../../../shared/kinds/drill/kind.ts";
import { contextOf } from "../../cluster/connect.ts";
import { readConfiguration, type Configuration } from "../../configuration.ts";
import { EXIT, exitWith } from "../../exit.ts";
import { runToVerdict } from "../../follow.ts";
import type { RunOptions } from "../../options.ts";
import { withSession } from "../../session.ts";
import { note } from "../../terminal/output.ts";
import { plain } from "../../terminal/text.ts";
import { drillView } from "../../views/drill.ts";
import { connectChosenCluster } from "./cluster.ts";

interface Options extends RunOptions {
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly timeout?: string;
}

interface PreparedDrill {
  readonly configuration: Configuration;
  /** Whether the drill is sure to touch nothing. */
  readonly harmless: boolean;
  /** Pins the drill to the context that the user was told of, even if the current context changes meanwhile. */
  readonly reach?: Pick<Options, "cluster" | "context">;
}

export async function runDrill(group: string, options: Options): Promise<void> {
  if (!groupName.safeParse(group).success)
    throw new InvalidInput(`${JSON.stringify(group)} cannot be a group's name. "podless chaos plan" lists the names`);
  const given = await readConfiguration(options);
  const { configuration, harmless, reach }: PreparedDrill = options.url
    ? { configuration: given, harmless: false }
    : await prepare(group, given, options);
  const dryRun = harmless || options.dryRun === true;

  await withSession({ ...options, ...reach }, { adjust: () => configuration }, async (session) => {
    const placement = session.place(drillKind);
    const way = session.url ? ` at ${session.url}` : reach?.context ? ` (context "${plain(reach.context)}")` : "";
    const where = `group "${group}" in cluster "${placement.cluster}"${way}`;
    if (dryRun)
      note(
        `A dry run for ${where}${given.file === undefined && !session.url ? ", since there is no podless.yaml" : ""}.`,
      );
    else {
      note(`This drains and destroys one node of ${where}${session.url ? ", unless dryRun is on there" : ""}.`);
      if (!options.yes && !(await confirmed(group))) {
        note("Nothing was done.");
        exitWith(EXIT.inconclusive);
        return;
      }
    }
    const { apiVersion, name: kind } = drillKind;
    const manifest = { apiVersion, kind, metadata: { name: group }, spec: { group, ...(dryRun && { dryRun }) } };
    const { run, exit } = await runToVerdict(
      session,
      { placement, manifest, view: drillView, timeout: options.timeout },
      options,
    );
    // Whoever asked for a dry run has had what they asked for. One that the configuration imposed has tested nothing.
    if (options.dryRun && run.status.outcome === "DryRun" && exit !== EXIT.interrupted) exitWith(EXIT.ok);
    if (run.status.outcome && run.status.progress && !session.url)
      note("The node is missing, and nothing is left to watch it. Once its group has recovered: podless chaos resume");
  });
}

/** Reads first, so that a cluster out of reach is an error at once, and nobody is asked to confirm a misspelt group. */
async function prepare(group: string, given: Configuration, options: Options): Promise<PreparedDrill> {
  const { configuration, target } = await connectChosenCluster(given, options);
  await readLease(target.cluster);
  const cluster = target.cluster.name;
  const context = await contextOf(configuration.config, cluster, { env: given.env, context: options.context });
  const harmless = target.chaos.dryRun || Array.isArray(await findGroup(group, target));
  return { configuration, harmless, reach: { cluster, context } };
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
