import { InvalidArgumentError, Option } from "commander";
import { prometheusSource, refuseSeveralClusters } from "../../../functions/recommender/index.ts";
import { InvalidInput, messageOf } from "../../../shared/base/errors.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { parse } from "../../../shared/base/validation.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { clusterConfig, namespacesOf } from "../../../shared/config/lookup.ts";
import { dnsLabel } from "../../../shared/config/names.ts";
import { podScalerConfig } from "../../../shared/config/pod-scaler.ts";
import { EgressClient } from "../../../shared/egress/client.ts";
import { recommendationRunKind, RUN_NAME } from "../../../shared/kinds/recommendation-run/kind.ts";
import { NONE } from "../../../shared/kinds/run.ts";
import { checkContext, chosenCluster, DEFAULT_CLUSTER, type Configuration } from "../../configuration.ts";
import { EXIT, exitWith } from "../../exit.ts";
import { follow } from "../../follow.ts";
import type { SessionOptions } from "../../options.ts";
import type { Session } from "../../session.ts";
import { note } from "../../terminal/output.ts";
import { plain } from "../../terminal/text.ts";
import { recommendationRunView } from "../../views/recommendation-run.ts";

export interface ScalerOptions extends SessionOptions {
  readonly prometheus?: string;
  readonly prometheusLabel?: Readonly<Record<string, string>>;
  readonly history?: string;
  readonly profile?: "ci";
}

const PROMETHEUS_CHECK_TIMEOUT = 15 * SECOND;

export function scalerOptions(): Option[] {
  return [
    new Option("--prometheus <url>", "where to read usage, in place of podScaler.prometheus.address").argParser(
      address,
    ),
    new Option("--prometheus-label <name=value>", "picks one cluster's series where there are several").argParser(
      label,
    ),
    new Option("--history <duration>", "how far back to read, such as 2d"),
    new Option("--profile <name>", "the settings for OpenShift CI and Prow").choices(["ci"]),
  ];
}

function label(text: string, earlier: ScalerOptions["prometheusLabel"]): Record<string, string> {
  const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("It must be name=value, as in cluster=prod.");
  return { ...earlier, [name]: value };
}

/** The configuration with the flags in it, and with no more namespaces than need reading. Prometheus may be all. */
export function withFlags(given: Configuration, options: ScalerOptions, namespaces?: readonly string[]): Configuration {
  const { prometheus: address, prometheusLabel: labels, history, profile, url } = options;
  if (url) {
    if (address ?? labels ?? history) {
      throw new InvalidInput("--prometheus, --prometheus-label and --history are for reading here, not with --url");
    }
    return given;
  }
  const isBare = given.file === undefined && Object.keys(given.config.clusters).length === 0;
  const config = isBare ? configSchema.parse({ clusters: { [DEFAULT_CLUSTER]: {} } }) : given.config;
  const name = chosenCluster({ ...given, config }, options);
  const cluster = clusterConfig(config, name);
  if (!cluster) return given;
  const podScaler = parse(podScalerConfig, {
    ...cluster.podScaler,
    ...((address ?? labels) !== undefined && {
      prometheus: {
        ...cluster.podScaler?.prometheus,
        ...(address !== undefined && { address }),
        ...(labels && { labels }),
      },
    }),
    ...(history !== undefined && { history }),
    ...(profile && { profile }),
  });
  // A CI job's history is in namespaces that are long gone.
  const narrowed =
    podScaler.profile === "ci" ? undefined : namespaces?.map((one) => parse(dnsLabel, one, ["namespace"]));
  const clusters = {
    ...config.clusters,
    [name]: { ...cluster, podScaler, namespaces: narrowed ?? cluster.namespaces },
  };
  return { ...given, config: { ...config, clusters } };
}

/** Reads the usage on the embedded runtime, or has the stack read what is new. Returns whether there is a result. */
export async function digestUse(session: Session, cluster: string): Promise<boolean> {
  if (!session.url) await reachPrometheus(session, cluster);
  const { apiVersion, name: kind } = recommendationRunKind;
  const { run, exit } = await follow(session, {
    placement: { cluster, namespace: NONE },
    manifest: { apiVersion, kind, metadata: { name: RUN_NAME }, spec: {} },
    view: recommendationRunView,
  });
  if (exit !== EXIT.ok) note(`podless: ${plain(run.status.message ?? run.status.phase)}`);
  if (exit === EXIT.ok || (exit === EXIT.inconclusive && !run.stop)) return true;
  exitWith(exit);
  return false;
}

/** Fails early if Prometheus is unreachable. A run would report the same only after all of the engine's retries. */
async function reachPrometheus(session: Session, cluster: string): Promise<void> {
  const { config, env } = session;
  const settings = clusterConfig(config, cluster);
  const prometheus = settings?.podScaler?.prometheus;
  if (!settings || !prometheus) {
    throw new InvalidInput(
      "there is no Prometheus to read usage from: give --prometheus URL, set podScaler.prometheus.address, or ask a stack with --url",
    );
  }
  const signal = AbortSignal.timeout(PROMETHEUS_CHECK_TIMEOUT);
  const context = checkContext(config, (name) => session.cluster(name), cluster, signal);
  try {
    const open = prometheusSource(new EgressClient({ deployed: false, env, secrets: [] }));
    const now = { from: Date.now(), to: Date.now() };
    await refuseSeveralClusters(await open(cluster, prometheus, context), now, namespacesOf(settings));
  } catch (cause) {
    if (cause instanceof InvalidInput) throw cause;
    throw new Error(`cannot query Prometheus: ${messageOf(cause)}`, { cause });
  }
}

/** After a variable that is not set, the next flag would be taken for the address. */
function address(text: string): string {
  if (/^(-|$)/.test(text))
    throw new InvalidArgumentError("It must be an address. If it comes from a variable, is that set?");
  return text;
}
