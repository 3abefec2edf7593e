import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { Command } from "commander";
import pLimit from "p-limit";
import { errorCode, InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { counted, truncate } from "../../shared/base/text.ts";
import { configSchema } from "../../shared/config/config.ts";
import { contextIn } from "../../shared/kubernetes/kubeconfig.ts";
import { CONFIG_FILE } from "../../shared/manifests/config-file.ts";
import { connectLocal } from "../cluster/connect.ts";
import { loadKubeconfig } from "../cluster/kubeconfig.ts";
import { startingClusters, startingConfig, type StartingCluster } from "../cluster/starting-config.ts";
import { survey } from "../cluster/survey.ts";
import type { ConfigOptions } from "../options.ts";
import { note, print } from "../terminal/output.ts";
import { plain, table } from "../terminal/text.ts";

const CONCURRENCY = 8;

export function initCommand(): Command {
  return new Command("init")
    .description("Look at the clusters of your kubeconfig, and write a starting podless.yaml")
    .option("--config <file>", "the file to write, or - for standard output", CONFIG_FILE)
    .option("--context <name>", "take only this context, in place of all")
    .option("--kubeconfig <file>", "the kubeconfig to use, in place of KUBECONFIG")
    .option("--offline", "contact no cluster, and take only what the kubeconfig says")
    .option("--force", "replace the file if it exists")
    .action(init);
}

interface Options extends ConfigOptions {
  readonly config: string;
  readonly force?: boolean;
  readonly offline?: boolean;
}

async function init(options: Options): Promise<void> {
  const kubeconfig = await loadKubeconfig(process.env, options.kubeconfig);
  if (!kubeconfig) throw new InvalidInput("there is no kubeconfig to start from. Set KUBECONFIG, or pass --kubeconfig");
  if (options.context !== undefined) contextIn(kubeconfig, options.context);
  const listed = startingClusters(kubeconfig, options.context);
  if (listed.length === 0) throw new InvalidInput("the kubeconfig has no context that names a cluster");
  const exists = new InvalidInput(`${options.config} already exists. Pass --force to replace it`);
  if (options.config !== "-" && !options.force && existsSync(options.config)) throw exists;
  const clusters = options.offline ? listed : await pLimit(CONCURRENCY).map(listed, (one) => lookAt(one, options));

  const text = startingConfig(clusters, options.kubeconfig && resolve(options.kubeconfig));
  if (options.config === "-") {
    print(...text.trimEnd().split("\n"));
    return;
  }
  await writeFile(options.config, text, { flag: options.force ? "w" : "wx" }).catch((error: unknown) => {
    throw errorCode(error) === "EEXIST"
      ? exists
      : new InvalidInput(`cannot write ${options.config}: ${messageOf(error)}`);
  });
  const rows = clusters.map(({ name, eks, namespaces, found }) => {
    const pools = found?.pools.length ? [counted(found.pools.length, "node pool")] : [];
    const things = found ? [...(found.prometheus ? ["Prometheus"] : []), ...found.peers, ...pools] : ["not looked at"];
    const all = [...new Set([...namespaces, ...(found?.namespaces ?? [])])];
    return [name, eks ? "EKS" : "kubeconfig", truncate(all.join(", "), 50), things.join(", ") || "-"];
  });
  print(`Wrote ${options.config}`, "", ...table(["CLUSTER", "REACHED BY", "NAMESPACES", "FOUND"], rows));
  note("", "Keep the clusters and namespaces that podless should work in, then run: podless doctor");
}

/** A cluster that cannot be reached is still written, from what the kubeconfig says. */
async function lookAt(cluster: StartingCluster, { kubeconfig: file }: Options): Promise<StartingCluster> {
  const { name, context } = cluster;
  const config = configSchema.parse({ clusters: { [name]: { kubeconfig: { context, file } } } });
  try {
    const connect = connectLocal(config, { env: process.env });
    return { ...cluster, found: await survey(await connect(name, new AbortController().signal)) };
  } catch (error) {
    note(`Could not look at ${plain(messageOf(error))}`);
    return cluster;
  }
}
