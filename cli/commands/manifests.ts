import { readFile } from "node:fs/promises";
import { Command, Option } from "commander";
import { DEFINITIONS } from "../../functions/registry.ts";
import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { requireCluster } from "../../shared/config/lookup.ts";
import type { Hooks } from "../cluster/manifests/manifest.ts";
import { manifestsFor, PARTS, type Part } from "../cluster/manifests/manifests.ts";
import { stackAt } from "../cluster/stack.ts";
import { chosenCluster, readConfiguration } from "../configuration.ts";
import { outputOption, urlOption, withConfigOptions, type ConfigOptions, type OutputOptions } from "../options.ts";
import { note, print, printData } from "../terminal/output.ts";

interface Options extends ConfigOptions, OutputOptions {
  readonly only?: Part;
  readonly url?: string;
  readonly hookUrl?: string;
  readonly hookCa?: string;
}

export function manifestsCommand(): Command {
  return withConfigOptions(new Command("manifests"))
    .description("Print the RBAC and webhooks that a cluster needs, for kubectl apply")
    .argument("[cluster]", "which of the configuration's clusters to use")
    .addOption(new Option("--only <part>", "rbac holds no token and needs no stack").choices(PARTS))
    .addOption(urlOption())
    .option("--hook-url <url>", "the API as the cluster reaches it, if that is not --url")
    .option("--hook-ca <file>", "the CA of that address, if it is a private one")
    .addOption(outputOption())
    .action(manifests);
}

async function manifests(named: string | undefined, options: Options): Promise<void> {
  // What is printed follows the local configuration, whatever is deployed.
  const local = { ...options, url: undefined, cluster: named ?? options.cluster };
  const configuration = await readConfiguration(local);
  const { config } = configuration;
  const cluster = chosenCluster(configuration, local);
  const hooks = options.only === "rbac" ? undefined : await hooksFor(cluster, config.instanceId, options);
  const objects = manifestsFor({ config, definitions: DEFINITIONS, cluster, hooks }, options.only && [options.only]);

  const settings = requireCluster(config, cluster);
  if (objects.length === 0) note(`Cluster "${cluster}" needs nothing: no capability that is on there asks for it.`);
  else if (!settings.namespaces) note(`Cluster "${cluster}" lists no namespaces, so this covers all of them.`);
  if (options.output === "json") return printData({ apiVersion: "v1", kind: "List", items: objects }, "json");
  for (const object of objects) {
    print("---");
    await printData(object, "yaml");
  }
}

async function hooksFor(cluster: string, instanceId: string, options: Options): Promise<Hooks | undefined> {
  const { url, hookUrl = url, hookCa, only } = options;
  if (!url || !hookUrl || (options.hookUrl === undefined && url.startsWith("http:"))) {
    const cause = url
      ? "a cluster calls webhooks only over https, so they need --hook-url"
      : "they need the stack's address, in --url or PODLESS_URL";
    if (only === "webhooks" || options.hookUrl !== undefined)
      throw new InvalidInput(`cannot print the webhooks: ${cause}`);
    note(`The webhooks are left out: ${cause}.`);
    return undefined;
  }
  if (!/^https:\/\/[^@?#\s]+$/.test(hookUrl) || !URL.canParse(hookUrl)) {
    throw new InvalidInput("a webhook's address must start with https://, and have no user, query or fragment");
  }
  const caBundle = hookCa === undefined ? undefined : await readAuthority(hookCa);
  const stack = stackAt(url);
  const deployed = await stack.describe();
  if (deployed.instanceId !== instanceId) {
    throw new InvalidInput(
      `${url} is the installation "${deployed.instanceId}", but the configuration is for "${instanceId}"`,
    );
  }
  return { url: hookUrl, token: await stack.hookToken(cluster), caBundle };
}

/** Only the certificates: the file may hold a key beside them. */
async function readAuthority(file: string): Promise<string> {
  const text = await readFile(file, "utf8").catch((error: unknown) => {
    throw new InvalidInput(`cannot read --hook-ca: ${messageOf(error)}`);
  });
  const certificates = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  if (!certificates) throw new InvalidInput(`${file} holds no certificate in PEM`);
  return Buffer.from(`${certificates.join("\n")}\n`).toString("base64");
}
