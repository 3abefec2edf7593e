import { createInterface } from "node:readline/promises";
import { findGroup, readLease, type GroupTarget } from "../../../functions/chaos/index.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { groupName, nodeSelect, type NodeSelect } from "../../../shared/config/chaos.ts";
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
  readonly node?: string;
  readonly selector?: string;
  readonly zone?: string;
  readonly workload?: string;
}

interface PreparedDrill {
  readonly configuration: Configuration;
  /** Whether the drill is sure to touch nothing. */
  readonly harmless: boolean;
  /** What the group's drills do. Only the stack knows that of its own groups. */
  readonly target?: GroupTarget;
  /** Pins the drill to the context that the user was told of, even if the current context changes meanwhile. */
  readonly reach?: Pick<Options, "cluster" | "context">;
}

export async function runDrill(group: string, options: Options): Promise<void> {
  if (!groupName.safeParse(group).success)
    throw new InvalidInput(`${JSON.stringify(group)} cannot be a group's name. "podless chaos plan" lists the names`);
  const select = selectOf(options);
  const given = await readConfiguration(options);
  const { configuration, harmless, reach, target }: PreparedDrill = options.url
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
      note(`This ${plain(harmOf(target))} ${where}${session.url ? ", unless dryRun is on there" : ""}.`);
      if (!options.yes && !(await confirmed(group))) {
        note("Nothing was done.");
        exitWith(EXIT.inconclusive);
        return;
      }
    }
    const { apiVersion, name: kind } = drillKind;
    const manifest = {
      apiVersion,
      kind,
      metadata: { name: group },
      spec: { group, select, ...(dryRun && { dryRun }) },
    };
    const { run, exit } = await runToVerdict(
      session,
      { placement, manifest, view: drillView, timeout: options.timeout },
      options,
    );
    // Whoever asked for a dry run has had what they asked for. One that the configuration imposed has tested nothing.
    if (options.dryRun && run.status.outcome === "DryRun" && exit !== EXIT.interrupted) exitWith(EXIT.ok);
  });
}

function selectOf({ node, selector: labels, zone, workload }: Options): NodeSelect | undefined {
  if ((node ?? labels ?? zone ?? workload) === undefined) return undefined;
  const { data, error } = nodeSelect.safeParse({ node, labels, zone, workload });
  const [issue] = error?.issues ?? [];
  if (issue) throw new InvalidInput(`--${String(issue.path[0]).replace("labels", "selector")}: ${issue.message}`);
  return data;
}

/** Completes "This ... group NAME". */
function harmOf(target: GroupTarget | undefined): string {
  switch (target?.fault) {
    case "drain":
      return "drains and destroys one node of";
    case "terminate":
      return `destroys one node, with ${target.notice ? `${target.notice} of notice` : "no drain"}, of`;
    case "pods":
      return `kills ${target.count} of the pods of ${target.workload}, as`;
    case "zone":
      return `drains every node of zone ${target.zone} for ${target.hold}, as`;
    case undefined:
      return "destroys a node, kills pods or drains a zone, as is configured for";
  }
}

/** Reads first, so that a cluster out of reach is an error at once, and nobody is asked to confirm a misspelt group. */
async function prepare(group: string, given: Configuration, options: Options): Promise<PreparedDrill> {
  const { configuration, target } = await connectChosenCluster(given, options);
  await readLease(target.cluster);
  const cluster = target.cluster.name;
  const context = await contextOf(configuration.config, cluster, { env: given.env, context: options.context });
  const found = await findGroup(group, target);
  const reach = { cluster, context };
  if (Array.isArray(found)) return { configuration, harmless: true, reach };
  return { configuration, harmless: target.chaos.dryRun, reach, target: found.target };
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
