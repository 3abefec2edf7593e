import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { Command } from "commander";
import { errorCode, InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { contextIn } from "../../shared/kubernetes/kubeconfig.ts";
import { CONFIG_FILE } from "../../shared/manifests/config-file.ts";
import { loadKubeconfig } from "../cluster/kubeconfig.ts";
import { startingClusters, startingConfig } from "../cluster/starting-config.ts";
import type { ConfigOptions } from "../options.ts";
import { note, print } from "../terminal/output.ts";
import { plain, table } from "../terminal/text.ts";

export function initCommand(): Command {
  return new Command("init")
    .description("Write a starting podless.yaml from your kubeconfig. No cluster is contacted")
    .option("--config <file>", "the file to write, or - for standard output", CONFIG_FILE)
    .option("--context <name>", "take only this context, in place of all")
    .option("--kubeconfig <file>", "the kubeconfig to use, in place of KUBECONFIG")
    .option("--force", "replace the file if it exists")
    .action(init);
}

async function init(options: ConfigOptions & { readonly config: string; readonly force?: boolean }): Promise<void> {
  const kubeconfig = await loadKubeconfig(process.env, options.kubeconfig);
  if (!kubeconfig) throw new InvalidInput("there is no kubeconfig to start from. Set KUBECONFIG, or pass --kubeconfig");
  if (options.context !== undefined) contextIn(kubeconfig, options.context);
  const clusters = startingClusters(kubeconfig, options.context);
  if (clusters.length === 0) throw new InvalidInput("the kubeconfig has no context that names a cluster");

  const text = startingConfig(clusters, options.kubeconfig && resolve(options.kubeconfig));
  if (options.config === "-") {
    print(...text.trimEnd().split("\n"));
    return;
  }
  await writeFile(options.config, text, { flag: options.force ? "w" : "wx" }).catch((error: unknown) => {
    throw new InvalidInput(
      errorCode(error) === "EEXIST"
        ? `${options.config} already exists. Pass --force to replace it`
        : `cannot write ${options.config}: ${messageOf(error)}`,
    );
  });
  const rows = clusters.map(({ name, eks, context, namespaces }) => [
    name,
    eks ? "EKS" : "kubeconfig",
    namespaces.join(", "),
    plain(context),
  ]);
  print(`Wrote ${options.config}`, "", ...table(["CLUSTER", "REACHED BY", "NAMESPACES", "CONTEXT"], rows));
  note("", "Keep the clusters and namespaces that podless should work in, then run: podless doctor");
}
