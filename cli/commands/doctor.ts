import { Command } from "commander";
import pLimit from "p-limit";
import { DEFINITIONS } from "../../functions/registry.ts";
import { tryCheck } from "../../shared/controller/doctor/check.ts";
import {
  checkConfiguration,
  checkDeployed,
  checkFromHere,
  checkFromStack,
  type FunctionCheckResult,
} from "../cluster/doctor/checks.ts";
import { checkDeliveries, checkVariables } from "../cluster/doctor/notifications.ts";
import { stackAt } from "../cluster/stack.ts";
import { checkContext, chosenCluster, connectAsUser, readConfiguration } from "../configuration.ts";
import { EXIT, exitWith } from "../exit.ts";
import { outputOption, urlOption, withConfigOptions, type ConfigOptions, type OutputOptions } from "../options.ts";
import { remoteApi } from "../session.ts";
import { print, printData } from "../terminal/output.ts";
import { section, summary } from "../views/doctor.ts";

const CLUSTER_CONCURRENCY = 8;

type Options = ConfigOptions & OutputOptions & { readonly url?: string };

export function doctorCommand(): Command {
  return withConfigOptions(new Command("doctor"))
    .description("Check the configuration and each cluster, and say how to mend what fails")
    .addOption(urlOption())
    .addOption(outputOption())
    .action(doctor);
}

async function doctor(options: Options): Promise<void> {
  const configuration = await readConfiguration(options);
  const { config, env, file } = configuration;
  const connect = connectAsUser(configuration, options);
  const stack = options.url ? stackAt(options.url) : undefined;
  const deployed = await stack?.describe();
  const all = deployed?.clusters ?? Object.keys(config.clusters);
  const clusters = options.cluster === undefined ? all : [chosenCluster(configuration, options)];

  function check(cluster: string): Promise<FunctionCheckResult[]> {
    const context = checkContext(config, connect, cluster);
    const installation = { config, definitions: DEFINITIONS, cluster };
    const environment = { deployed: false, env, secrets: [] };
    return tryCheck("cluster", () =>
      stack ? checkFromStack(stack, installation, context) : checkFromHere(installation, environment, context),
    );
  }

  const results: (FunctionCheckResult & { readonly cluster?: string })[] = [
    ...(stack && file === undefined ? [] : checkConfiguration(configuration, DEFINITIONS)),
    ...(deployed ? checkDeployed(configuration, deployed) : []),
    ...(deployed
      ? await Promise.all(deployed.notifications.map((name) => checkDeliveries(remoteApi(options), name)))
      : (config.notifications ?? []).flatMap((target) => checkVariables(target, env))),
  ];
  if (!options.output) print(...section("Configuration", results));
  const limit = pLimit(CLUSTER_CONCURRENCY);
  for (const { cluster, checking } of clusters.map((name) => ({ cluster: name, checking: limit(check, name) }))) {
    const found = await checking;
    results.push(...found.map((result) => ({ cluster, ...result })));
    if (!options.output)
      print(...section(`Cluster ${cluster}, ${stack ? "as the functions find it" : "from here"}`, found));
  }

  if (options.output) await printData({ items: results }, options.output);
  else print(summary(results));
  exitWith(results.some(({ outcome }) => outcome === "failed") ? EXIT.failed : EXIT.ok);
}
