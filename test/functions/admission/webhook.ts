import jsonPatch from "fast-json-patch";
import { admissionEndpoints, type Admission } from "../../../functions/admission/endpoints.ts";
import { hookTokens } from "../../../shared/server/hook-token.ts";
import { configSchema } from "../../../shared/config/config.ts";
import type { Records } from "../../../shared/engine/ports.ts";
import { NO_CONSTRAINTS } from "../../../shared/right-sizing/constraints.ts";
import {
  CLUSTER_FACTS,
  NAMESPACE_CONSTRAINTS,
  RECOMMENDATIONS,
  soleKey,
} from "../../../shared/right-sizing/records.ts";
import { dispatch } from "../../../shared/server/endpoints.ts";
import { connectTo, FakeCluster } from "../../simulation/fake-cluster.ts";
import { MemoryRecords } from "../../simulation/memory-store.ts";

export const HOOK_KEY = async () => "k".repeat(32);
export const CLASS = "high-priority-nonpreempting";

/** A pod of a Deployment, as the API server sends it to a webhook. */
export function podOf(spec: object, metadata: object = {}, deployment = "web"): any {
  const owner = {
    apiVersion: "apps/v1",
    kind: "ReplicaSet",
    name: `${deployment}-5d8f7c9b6d`,
    uid: "1",
    controller: true,
  };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { generateName: `${owner.name}-`, ownerReferences: [owner], ...metadata },
    spec,
  };
}

export function reviewOf(object: unknown, request: object = {}) {
  const kind = { group: "", version: "v1", kind: "Pod" };
  return {
    apiVersion: "admission.k8s.io/v1",
    kind: "AdmissionReview",
    request: { uid: "u-1", kind, operation: "CREATE", namespace: "shop", object, oldObject: null, ...request },
  };
}

/** Stores `{container: {cpu, memory}}` for a workload, as the recommender would. */
export async function storeRecommendation(records: Records, cluster: string, key: string, amounts: object) {
  const containers = Object.entries(amounts).map(([name, { cpu, memory, killedAt }]) => ({
    name,
    cpu: { recommended: cpu },
    memory: { recommended: memory, killedAt },
  }));
  const [namespace = "", kind = "", name = ""] = key.split("/");
  const at = { group: cluster, name: key };
  const expected = (await records.get(RECOMMENDATIONS, at))?.revision;
  await records.put(RECOMMENDATIONS, at, { key, namespace, kind, name, containers }, { expected });
}

interface Setup extends Partial<Admission> {
  settings?: object;
  facts?: object;
  recommended?: object;
  key?: string;
  hasClass?: boolean;
}

/** The endpoint for the cluster prod, whose namespace shop has opted in. */
export async function webhook(setup: Setup = {}) {
  const { settings, facts, recommended = {}, key = "shop/Deployment/web", hasClass = true, ...admission } = setup;
  const config = configSchema.parse({ clusters: { prod: { podScaler: { mode: "enforce", ...settings } }, off: {} } });
  const [records, cluster, clock] = [new MemoryRecords(), new FakeCluster(), { now: 1e12 }];
  const fresh = { expected: undefined };
  await records.put(
    CLUSTER_FACTS,
    soleKey("prod"),
    { checkedAt: clock.now, ...(hasClass && { priorityClass: CLASS }) },
    fresh,
  );
  await records.put(NAMESPACE_CONSTRAINTS, { group: "prod", name: "shop" }, { ...NO_CONSTRAINTS, ...facts }, fresh);
  await storeRecommendation(records, "prod", key, recommended);

  const lines: any[] = [];
  const line = (message: string, fields?: object) => void lines.push({ message, ...fields });
  const log = { info: line, warn: line, error: line };
  const reads: string[] = [];
  const endpoints = admissionEndpoints({
    config,
    log,
    hookKey: HOOK_KEY,
    records: { get: (type, at) => (reads.push(type.name), records.get(type, at)) },
    connect: connectTo(cluster),
    now: () => clock.now,
    // Only a test of the deadline should meet it, however busy the machine is.
    deadlineMs: 60_000,
    ...admission,
  });

  async function post(body: string, name = "prod", token?: string): Promise<{ status: number; body: any }> {
    const path = `/hooks/${name}/${token ?? (await hookTokens(config, HOOK_KEY, name))[0]}/pods`;
    return dispatch(
      endpoints,
      { method: "POST", path, query: new URLSearchParams(), headers: {}, body, caller: "" },
      log,
    );
  }

  /** Throws unless the pod is allowed, with a patch that applies. */
  async function admit(pod: unknown, request?: object) {
    const { status, body } = await post(JSON.stringify(reviewOf(pod, request)));
    if (status !== 200 || !body.response.allowed) throw new Error(`not allowed: ${JSON.stringify(body)}`);
    const { warnings = [], patch: encoded } = body.response;
    const patch = encoded === undefined ? [] : JSON.parse(atob(encoded));
    const after: any = jsonPatch.applyPatch(JSON.parse(JSON.stringify(pod)), patch, true).newDocument;
    return { response: body.response, warnings, patch, after, resources: after?.spec?.containers?.[0]?.resources };
  }

  return { admit, post, lines, reads, records, cluster, clock };
}
