import { pause, resume } from "../../../functions/chaos/index.ts";
import { InvalidInput, messageOf } from "../../../shared/base/errors.ts";
import { truncate } from "../../../shared/base/text.ts";
import { kubernetesTimestamp } from "../../../shared/base/time.ts";
import type { Cluster } from "../../../shared/kubernetes/cluster.ts";
import { contextOf } from "../../cluster/connect.ts";
import { chosenCluster, connectAsUser } from "../../configuration.ts";
import { EXIT, exitWith } from "../../exit.ts";
import { localUser } from "../../local/user.ts";
import type { SessionOptions } from "../../options.ts";
import { note, print } from "../../terminal/output.ts";
import { plain } from "../../terminal/text.ts";
import { directConfiguration } from "./cluster.ts";

interface Options extends SessionOptions {
  readonly all?: boolean;
}

export function pauseChaos(options: Options & { readonly reason?: string }): Promise<void> {
  const why = options.reason ? `: ${truncate(options.reason, 300)}` : "";
  const reason = `by ${localUser()} at ${kubernetesTimestamp(Date.now())}${why}`;
  return inEachCluster("Pausing", options, async (cluster) => {
    const { paused, holder, holderEnded } = await pause(cluster, reason, Date.now());
    return [
      paused === reason ? "paused" : `already paused (${paused ?? ""})`,
      ...(holder && !holderEnded ? [`${holder} is called off, unless it is only watching the recovery`] : []),
    ];
  });
}

export function resumeChaos(options: Options & { readonly unlock?: boolean }): Promise<void> {
  return inEachCluster("Resuming", options, async (cluster) => {
    const { before, after, uncordoned } = await resume(cluster, { unlock: options.unlock === true }, Date.now());
    if (after.paused !== undefined)
      throw new Error(`cluster "${cluster.name}" has just been paused again (${after.paused})`);
    return [
      before.paused === undefined ? "was not paused" : `resumed, after a pause (${before.paused})`,
      ...uncordoned.map((node) => `uncordoned node ${node}`),
      ...(before.holder && before.holder !== after.holder ? [`released the lock of ${before.holder}`] : []),
      ...(after.holder ? [`${after.holder} holds the lock. If its process has died, add --unlock`] : []),
    ];
  });
}

/** All at once, and each on its own: a cluster that is down must not delay the others' pause. */
async function inEachCluster(
  verb: string,
  options: Options,
  act: (cluster: Cluster) => Promise<string[]>,
): Promise<void> {
  if (options.all && options.cluster !== undefined) throw new InvalidInput("give --all or --cluster, not both");
  const configuration = await directConfiguration(options);
  const { config, file, env } = configuration;
  const withChaos = Object.entries(config.clusters).flatMap(([name, { chaos }]) => (chaos ? name : []));
  const names =
    options.all && file !== undefined ? withChaos : [chosenCluster(configuration, { cluster: options.cluster })];
  if (names.length === 0) throw new InvalidInput(`no cluster in ${file ?? ""} has chaos on`);

  const connect = connectAsUser(configuration, options);
  await Promise.all(
    names.map(async (name) => {
      try {
        const context = await contextOf(config, name, { env, context: options.context });
        note(plain(`${verb} chaos in cluster "${name}"${context === undefined ? "" : ` (context "${context}")`}`));
        const lines = await act(await connect(name, new AbortController().signal));
        print(...lines.map((line) => plain(`${name}: ${line}`)));
      } catch (error) {
        note(plain(`podless: ${messageOf(error)}`));
        exitWith(EXIT.error);
      }
    }),
  );
}
