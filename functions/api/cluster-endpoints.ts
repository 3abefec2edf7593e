import { suggestion } from "../../shared/base/validation.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import { probeGroup, PROBES } from "../../shared/controller/doctor/check.ts";
import type { Records, RunClient } from "../../shared/engine/ports.ts";
import { clusterSummaries } from "../../shared/kinds/kinds.ts";
import { ApiError, type Endpoint, type WebRequest, type WebResponse } from "../../shared/server/endpoints.ts";
import { hookTokens, type HookKey } from "../../shared/server/hook-token.ts";
import { CLUSTER_ROUTES } from "./routes.ts";

/** What `manifests` and `doctor` ask a stack. `kinds` are those whose functions are deployed. */
export function clusterEndpoints(
  runClient: RunClient & { readonly records: Records },
  hookKey: HookKey,
  kinds: readonly string[],
): Endpoint[] {
  const { config, workQueue, records, newRevision } = runClient;
  const names = Object.keys(config.clusters);

  function clusterOf({ params: { cluster = "" } }: WebRequest): string {
    if (clusterConfig(config, cluster)) return cluster;
    throw new ApiError(404, `the deployed configuration has no cluster "${cluster}".${suggestion(cluster, names)}`);
  }

  async function hookToken(request: WebRequest): Promise<WebResponse> {
    const [token] = await hookTokens(config, hookKey, clusterOf(request));
    return { status: 200, body: { token } };
  }

  async function probe(request: WebRequest): Promise<WebResponse> {
    const message = { type: "probe", cluster: clusterOf(request), id: newRevision() } as const;
    await Promise.all(kinds.map((kind) => workQueue.send(kind, message)));
    return { status: 202, body: { id: message.id } };
  }

  async function reports(request: WebRequest): Promise<WebResponse> {
    const answered = new Map<string, unknown>();
    const group = probeGroup(clusterOf(request), request.params.id?.slice(0, 100) ?? "");
    for await (const { name, value } of records.list(PROBES, group)) answered.set(name, value);
    const waitingFor = kinds.filter((name) => !answered.has(name));
    return { status: 200, body: { reports: [...answered.values()], waitingFor } };
  }

  const list = {
    status: 200,
    body: {
      instanceId: config.instanceId,
      clusters: names,
      summaries: clusterSummaries(config),
      notifications: (config.notifications ?? []).map(({ name }) => name),
    },
  };
  return [
    { ...CLUSTER_ROUTES.list, answer: () => Promise.resolve(list) },
    { ...CLUSTER_ROUTES.hookToken, answer: hookToken },
    { ...CLUSTER_ROUTES.probe, maxBodyBytes: 1024, answer: probe },
    { ...CLUSTER_ROUTES.reports, answer: reports },
  ];
}
