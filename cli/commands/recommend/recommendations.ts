import { Option } from "commander";
import { prometheusSource } from "../../../functions/recommender/prometheus/source.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import { dnsLabel } from "../../../shared/config/names.ts";
import { podScalerConfig } from "../../../shared/config/pod-scaler.ts";
import { SILENT_LOG } from "../../../shared/engine/log.ts";
import { InvalidInput, messageOf } from "../../../shared/errors.ts";
import { EgressClient } from "../../../shared/http/network.ts";
import { isObject } from "../../../shared/json.ts";
import { recommendationRunKind, RUN_NAME } from "../../../shared/kinds/recommendation-run.ts";
import { NONE } from "../../../shared/kinds/run-id.ts";
import { parse } from "../../../shared/parse.ts";
import type { RecommendationList } from "../../../shared/scaling/records.ts";
import { SECOND } from "../../../shared/units/time.ts";
import { notOurs } from "../../api-client.ts";
import { chosenCluster, DEFAULT_CLUSTER, type Configuration } from "../../configuration.ts";
import { EXIT, exitWith } from "../../exit.ts";
import { follow } from "../../follow.ts";
import type { SessionOptions } from "../../options.ts";
import type { Session } from "../../session.ts";
import { note } from "../../terminal/output.ts";
import { plain } from "../../terminal/text.ts";
import { recommendationRunView } from "../../views/recommendation-run.ts";

export interface ScalerOptions extends SessionOptions {
  readonly prometheus?: string;
  readonly history?: string;
  readonly profile?: "ci";
}

const PROMETHEUS_CHECK_TIMEOUT = 15 * SECOND;

export function scalerOptions(): Option[] {
  return [
    new Option("--prometheus <url>", "where to read use, in place of podScaler.prometheus.address"),
    new Option("--history <duration>", "how far back to read, such as 2d"),
    new Option("--profile <name>", "the settings for OpenShift CI and Prow").choices(["ci"]),
  ];
}

/** The configuration with the flags in it, and with no more namespaces than need reading. Prometheus may be all. */
export function withFlags(given: Configuration, options: ScalerOptions, namespaces?: readonly string[]): Configuration {
  const { prometheus: address, history, profile, url } = options;
  if (url) {
    if (address ?? history) throw new InvalidInput("--prometheus and --history are for reading here, not with --url");
    return given;
  }
  const isBare = given.file === undefined && Object.keys(given.config.clusters).length === 0;
  const config = isBare ? configSchema.parse({ clusters: { [DEFAULT_CLUSTER]: {} } }) : given.config;
  const name = chosenCluster({ ...given, config }, options);
  const cluster = clusterConfig(config, name);
  if (!cluster) return given;
  const podScaler = parse(podScalerConfig, {
    ...cluster.podScaler,
    ...(address !== undefined && { prometheus: { ...cluster.podScaler?.prometheus, address } }),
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

/** Reads the use on the embedded platform, or has the stack read what is new. Says whether there is a result. */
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

/** A run would sit through the engine's retries before it said the same. */
async function reachPrometheus(session: Session, cluster: string): Promise<void> {
  const { config, env } = session;
  const prometheus = clusterConfig(config, cluster)?.podScaler?.prometheus;
  if (!prometheus) {
    throw new InvalidInput(
      "there is no Prometheus to read use from: give --prometheus URL, set podScaler.prometheus.address, or ask a stack with --url",
    );
  }
  const signal = AbortSignal.timeout(PROMETHEUS_CHECK_TIMEOUT);
  const context = { config, signal, now: Date.now, log: SILENT_LOG, cluster: () => session.cluster(cluster) };
  try {
    const open = prometheusSource(new EgressClient({ deployed: false, env, secrets: [] }));
    await (await open(cluster, prometheus, context)).instant("vector(1)", Date.now());
  } catch (cause) {
    throw new Error(`cannot query Prometheus: ${messageOf(cause)}`, { cause });
  }
}

/** All the pages, as one. */
export async function readRecommendations(
  { api }: Session,
  cluster: string,
  filter: { readonly namespace?: string; readonly workload?: string },
): Promise<RecommendationList> {
  const path = `/v1/clusters/${parse(dnsLabel, cluster, ["--cluster"])}/recommendations`;
  const items: RecommendationList["items"][number][] = [];
  for (let next: string | undefined; ;) {
    const fields = Object.entries({ ...filter, continue: next });
    const query = Object.fromEntries(fields.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])));
    const body = await api.request({ method: "GET", path, query });
    if (!isObject(body) || !Array.isArray(body.items) || !isObject(body.metadata)) throw notOurs();
    // Past that check, we trust our own API for the shape.
    const page = body as unknown as RecommendationList;
    items.push(...page.items);
    next = page.metadata.continue;
    if (next === undefined) return { items, metadata: page.metadata };
  }
}
