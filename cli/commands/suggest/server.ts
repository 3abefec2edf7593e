// Which Prometheus to ask, and how the gate will ask it.

import * as z from "zod";
import { InvalidInput, messageOf } from "../../../shared/base/errors.ts";
import { listOf } from "../../../shared/base/validation.ts";
import { awsEndpoint } from "../../../shared/egress/destinations.ts";
import type { PrometheusServer } from "../../../shared/egress/prometheus.ts";
import { basicAuthorization, decoded, httpUrl } from "../../../shared/egress/request.ts";
import type { Cluster } from "../../../shared/kubernetes/cluster.ts";
import { SERVICES } from "../../../shared/kubernetes/resources.ts";

/** A user and password in the address become a header, so that the address can be written into a template. */
export function serverAt(address: string, given: Readonly<Record<string, string>>): PrometheusServer {
  let url: URL;
  try {
    url = httpUrl(address, "--prometheus");
  } catch (error) {
    throw new InvalidInput(messageOf(error), { cause: error });
  }
  const headers = { ...given };
  if (url.username || url.password)
    headers.authorization = basicAuthorization(decoded(url.username), decoded(url.password));
  url.username = url.password = "";
  const region = awsEndpoint(url)?.region;
  return { address: url.href.replace(/\/$/, ""), headers, authentication: region ? { sigv4: { region } } : undefined };
}

/** What the usual charts and operators call the Service that answers queries. Those that keep more history come first. */
const QUERY_SERVICES = [
  /(^|-)thanos-query(-frontend)?$/,
  /^vmsingle-|victoria-metrics-single-server$/,
  /(^|-)prometheus(-server|-k8s)?$/,
  /^prometheus-operated$/,
];
const PORT_NAMES = ["web", "http-web", "http"];
const MAX_CANDIDATES = 5;

const service = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string(), labels: z.record(z.string(), z.string()).nullish() }),
  spec: z.object({ ports: listOf(z.object({ name: z.string().optional(), port: z.number() })) }),
});

/** The addresses of the cluster's Services that look like a Prometheus, the likeliest first. */
export async function findPrometheus(cluster: Cluster): Promise<string[]> {
  const found: { address: string; rank: number }[] = [];
  for await (const object of cluster.list(SERVICES)) {
    const { metadata, spec } = service.parse(object);
    // A chart cuts a long name short, but not its label.
    const names = [metadata.name, metadata.labels?.app ?? ""];
    const rank = QUERY_SERVICES.findIndex((pattern) => names.some((name) => pattern.test(name)));
    const port = spec.ports.find(({ name = "", port }) => PORT_NAMES.includes(name) || port === 9090);
    if (rank >= 0 && port)
      found.push({ address: `http://${metadata.name}.${metadata.namespace}.svc:${port.port}`, rank });
  }
  return found
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_CANDIDATES)
    .map(({ address }) => address);
}
