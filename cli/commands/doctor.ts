import { Command, Option } from "commander";
import pLimit from "p-limit";
import { DEFINITIONS } from "../../functions/registry.ts";
import { InvalidInput } from "../../shared/base/errors.ts";
import { SECOND } from "../../shared/base/time.ts";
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
import { checkContext, chosenCluster, connectAsUser, readWrittenConfiguration } from "../configuration.ts";
import { EXIT, exitWith } from "../exit.ts";
import { outputOption, urlOption, withConfigOptions, type ConfigOptions, type OutputOptions } from "../options.ts";
import { remoteApi } from "../session.ts";
import { isTerminal, note, print, printData } from "../terminal/output.ts";
import { section, summary } from "../views/doctor.ts";

const CLUSTER_CONCURRENCY = 8;

type Options = ConfigOptions &
  OutputOptions & { readonly url?: string; readonly only?: "stack" | "clusters"; readonly slow?: boolean };

export function doctorCommand(): Command {
  return withConfigOptions(new Command("doctor"))
    .description("Check the configuration, the stack and each cluster, and say how to mend what fails")
    .addOption(urlOption())
    .addOption(
      new Option("--only <part>", "check the stack alone, or the clusters alone").choices(["stack", "clusters"]),
    )
    .option("--slow", "also wait for EventBridge Scheduler to deliver, which takes up to two minutes")
    .addOption(outputOption())
    .action(doctor);
}

async function doctor(options: Options): Promise<void> {
  const configuration = await readWrittenConfiguration(options);
  const { config, env, file } = configuration;
  const connect = connectAsUser(configuration, options);
  const stack = options.url ? stackAt(options.url) : undefined;
  const deployed = await stack?.describe();
  const all = deployed?.clusters ?? Object.keys(config.clusters);
  const named = options.cluster === undefined ? all : [chosenCluster(configuration, options)];
  const clusters = options.only === "stack" ? [] : named;
  const wantsStack = options.only === "stack" || options.slow === true;
  if (wantsStack && !deployed?.deployed)
    throw new InvalidInput(
      "only a deployed stack of this release has a self-test. Give its address with --url or PODLESS_URL",
    );
  const testsStack = deployed?.deployed && (wantsStack || (options.only ?? options.cluster) === undefined);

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
  if (stack && testsStack) {
    const found = await tryCheck("self-test", () => stack.selfTest(options.slow === true, waitingNote()));
    results.push(...found);
    if (!options.output) print(...section("Stack", found));
  }
  // The clusters come afterwards, so that their probes do not hold up the self-test's messages.
  const limit = pLimit(CLUSTER_CONCURRENCY);
  const checks = clusters.map((name) => ({ cluster: name, checking: limit(check, name) }));
  for (const { cluster, checking } of checks) {
    const found = await checking;
    results.push(...found.map((result) => ({ cluster, ...result })));
    if (!options.output)
      print(...section(`Cluster ${cluster}, ${stack ? "as the functions find it" : "from here"}`, found));
  }

  if (options.output) await printData({ items: results }, options.output);
  else print(summary(results));
  exitWith(results.some(({ outcome }) => outcome === "failed") ? EXIT.failed : EXIT.ok);
}

/** Says once what the self-test is waiting for, if that takes long enough to look like a hang. */
function waitingNote(): (checks: readonly string[]) => void {
  let quietUntil = Date.now() + 15 * SECOND;
  return (checks) => {
    if (checks.length === 0 || Date.now() < quietUntil || !isTerminal()) return;
    note(`The self-test is waiting for: ${checks.join(", ")}. This takes three minutes at most.`);
    quietUntil = Infinity;
  };
}
